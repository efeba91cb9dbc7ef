"""Agreement and accuracy with ties in the population, truths that have errors, and rates of none or all."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import varimp
from tests.analysis.test_analysis import dataset
from tests.studies import CONFIGS, run
from varimp.analysis import tiles
from varimp.cli.terminal import with_error
from varimp.report.tables import bounded, estimate


def plain_agreement(a, b, truth_a, truth_b, top=2):
    """Same top, overlap, same order and reversed pairs of one replication, from the definitions."""
    size, truths = len(a), [each for each in (truth_a, truth_b) if not np.isnan(each).any()]
    alike = np.eye(size, dtype=bool)
    if truths:
        alike = np.all([each[:, None] == each for each in truths], axis=0)
    if alike.all() and np.ptp(a) and np.ptp(b):
        return [np.nan] * 4
    classes = np.unique(alike, axis=0)
    tops = [(classes & (each == each.max())).any(axis=1) for each in (a, b)]
    parts = [
        np.clip((top + 1 - stats.rankdata(-each, "min")) / (each[:, None] == each).sum(axis=1), 0, 1)
        for each in (a, b)
    ]
    signs = [
        (np.sign(a[j] - a[k]), np.sign(b[j] - b[k]))
        for j, k in combinations(range(size), 2)
        if not alike[j, k]
    ]
    return [
        np.array_equal(*tops),
        np.minimum(classes @ parts[0], classes @ parts[1]).sum() / top,
        all(own == other for own, other in signs),
        sum(own * other < 0 for own, other in signs) / (size * (size - 1) / 2),
    ]


@pytest.mark.parametrize("seed", range(4))
def test_agreement_with_ties_in_the_population_equals_its_definition(seed):
    rng = np.random.default_rng(seed)
    shape = 3, 70, 1, 2 + seed
    scores, truth = rng.integers(1, 5, shape).astype(float), rng.integers(2, size=shape).astype(float)
    truth[rng.random(shape[:3]) < 0.3] = np.nan
    table = varimp.agreement(dataset(scores, truth), "condition", reference="all", top_k=2)
    expected = [
        plain_agreement(scores[a, each, 0], scores[b, each, 0], truth[a, each, 0], truth[b, each, 0])
        for a, b in ((1, 0), (2, 0), (2, 1))
        for each in range(70)
    ]
    assert_allclose(table[["same_top", "top_k_overlap", "same_order", "reversed_pairs"]], expected)
    assert table.undefined_top.tolist() == np.isnan(expected)[:, 0].tolist()


def test_a_method_that_returns_the_tied_population_values_has_the_same_top():
    truth = np.array([0.4, 0.4, 0.1])
    sampled = truth + np.random.default_rng(0).normal(0, 0.01, (1, 50, 3))
    row = varimp.agreement(dataset([sampled, np.broadcast_to(truth, sampled.shape)], truth)).iloc[0]
    assert (row.same_top, row.same_order, row.reversed_pairs) == (1, 1, 0)


def test_a_tie_late_in_a_long_study_is_seen(monkeypatch):
    monkeypatch.setattr(tiles, "_TILE_VALUES", 600)
    scores, truth = np.tile([3.0, 2, 1], (2, 2, 1, 200, 1))
    scores[1, 0, 150], truth[:, 0, 150] = [2, 3, 1], [3, 3, 1]
    assert varimp.agreement(dataset(scores, truth)).same_top.item() == 1


def test_the_search_for_ties_goes_on_where_it_has_found_any(monkeypatch):
    monkeypatch.setattr(tiles, "_TILE_VALUES", 600)
    monkeypatch.setattr(tiles, "_SEARCHED_FOR_TIES", 64)
    scores, truth = np.tile([3.0, 2, 1], (2, 2, 1, 400, 1))
    scores[1, 0, [90, 390]], truth[:, 0, [90, 390]] = [2, 3, 1], [3, 3, 1]
    scores[:, 0, :80] = np.nan
    assert varimp.agreement(dataset(scores, truth)).same_top.item() == 1


@pytest.mark.parametrize("copies", [1, 3])
def test_a_count_of_0_has_a_bound_that_copies_of_a_condition_do_not_narrow(copies):
    scores = np.broadcast_to(np.array([[1.0, 2], [2, 1]])[:, None, None], (2, copies, 100, 2))
    row = varimp.agreement(dataset(scores, populations=[0] * copies)).iloc[0]
    assert row.same_top == 0
    assert 1.96 * row.same_top_se == pytest.approx(stats.beta.ppf(0.95, 1, 100))
    assert with_error(row.same_top, row.same_top_se, 1, percent=True) == "0% (< 3.0%)"
    assert bounded(1 - row.same_top, row.same_top_se).split() == ["100%", "(>", "97.0%)"]


@pytest.mark.parametrize("error", [4e-4, 4.9e-5, 1e-7, 0.0009999])
@pytest.mark.parametrize("percent", [False, True])
def test_an_error_never_rounds_to_0(error, percent):
    for write in estimate, with_error:
        shown = float(write(0.949, error, 1, percent).split("±")[1].strip("\u00a0 %"))
        assert shown == pytest.approx(error * (100 if percent else 1), rel=0.5)
        assert "±" not in write(0.949, 0.0, 3, percent)


def test_mean_absolute_bias_lets_no_predictor_or_condition_cancel_another(monkeypatch):
    monkeypatch.setattr(tiles, "_TILE_VALUES", 600)
    rng = np.random.default_rng(0)
    biases = np.array([[0.15, -0.2, 0.05], [-0.15, 0.2, -0.05], [0, 0, 0]])[:, None]
    scores = 1 + biases + rng.normal(0, 0.05, (2, 3, 90, 3))
    scores[rng.random(scores.shape[:3]) < [[0.1], [0.5], [0.2]]] = np.nan
    table = varimp.accuracy(dataset(scores, 1.0))
    sizes, counts = abs(np.nanmean(scores - 1, axis=2)).mean(axis=-1), np.isfinite(scores[..., 0]).sum(axis=2)
    assert_allclose(table.mean_absolute_bias, np.average(sizes, axis=1, weights=counts))
    assert (abs(table.bias) < 0.01).all() and (table.mean_absolute_bias > 0.07).all()


@pytest.mark.parametrize("bias", [0, 0.1, 1])
def test_error_of_the_mean_absolute_bias_is_its_spread_and_chance_is_what_no_bias_gives(bias):
    rng = np.random.default_rng(1)
    noise = rng.normal(size=(1, 600, 100, 4)) + rng.normal(size=(1, 600, 100, 1))
    table = varimp.accuracy(dataset(noise + bias * np.array([1, 1, -1, 2]), 0.0), "condition")
    assert 0.85 < table.mean_absolute_bias_se.mean() / table.mean_absolute_bias.std() < 1.25
    assert table.absolute_bias_by_chance.mean() == pytest.approx(np.sqrt(2 / 100 * 2 / np.pi), rel=0.05)


def with_truth_error(scores, truth, error):
    results = dataset(scores, truth)
    return results.assign(truth_error=results.truth * 0 + error)


def test_errors_of_accuracy_count_the_truths_own():
    """600 studies, each with one noisy truth that all its replications share."""
    rng = np.random.default_rng(2)
    scores = np.array([0.5, -0.3, 0.4]) + rng.normal(0, 0.1, (1, 600, 64, 3))
    results = with_truth_error(scores, rng.normal(0, 0.05, (1, 600, 1, 3)), 0.05)
    pooled, each = varimp.accuracy(results, "condition"), varimp.accuracy(results, ["condition", "predictor"])
    for table, names in (pooled, ["bias", "rmse", "mean_absolute_bias"]), (each[::3], ["bias", "rmse"]):
        for name in names:
            assert table[f"{name}_se"].mean() == pytest.approx(table[name].std(), rel=0.12), name


def test_truths_within_their_error_of_each_other_are_tied():
    scores = np.broadcast_to([0.2, 0.3, 0.1], (1, 1, 5, 3))
    for error, found in (0.001, 1), (0.0001, 0):
        row = varimp.accuracy(with_truth_error(scores, [0.301, 0.3, 0.1], error)).iloc[0]
        assert row.true_top == row.true_order == found


def test_a_missing_error_free_truth_is_not_replaced_by_the_measured_one():
    results = dataset(np.full((2, 2, 4, 2), 0.5), 0.4).assign_coords(
        has_measurement=("condition", [True, False])
    )
    alone = varimp.accuracy(results, "condition", truth="error_free")
    assert_allclose(alone.bias, [np.nan, 0.1, np.nan, 0.1])
    own = results.truth.where((results.method_name == "a") & results.has_measurement) + 0.3
    table = varimp.accuracy(results.assign(error_free_truth=own), "condition", truth="error_free")
    assert_allclose(table.bias, [-0.2, 0.1, np.nan, 0.1])
    assert table.no_truth.tolist() == [0, 0, 4, 0]


@pytest.mark.parametrize(("study", "has_ties"), [("nonlinear", True), ("quickstart", False)])
def test_findings_say_where_ties_in_the_population_do_not_count(folder, study, has_ties):
    overrides = ["replications=5", "methods=[shapley, squared_beta]"]
    run(CONFIGS / f"{study}.yaml", "store", overrides=overrides)
    page = varimp.write_report("store").read_text(encoding="utf-8")
    assert ("apart from ties in the population" in page) == has_ties
