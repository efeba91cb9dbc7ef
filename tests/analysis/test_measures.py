"""One function is a measure: its column, error, groups and export follow."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import varimp
from tests.analysis.test_analysis import dataset
from tests.studies import run, small
from varimp.analysis import tiles
from varimp.analysis.measures.registry import MEASURES, measure
from varimp.analysis.ranking_kernel import AGREEMENT
from varimp.analysis.truth_kernel import ACCURACY
from varimp.api.export import table_parts


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    for table, measures in MEASURES.items():
        monkeypatch.setitem(MEASURES, table, dict(measures))


def scores_with_failures(shape):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=shape)
    scores[rng.random(shape[:3]) < 0.2] = np.nan
    return scores


def coverage(importance, standard_error, truth):
    return np.abs(importance - truth) <= 1.96 * standard_error


def test_a_measure_without_a_function_is_one_that_a_kernel_computes():
    for table, compiled in ("accuracy", ACCURACY), ("agreement", AGREEMENT):
        assert {name for name, each in MEASURES[table].items() if not each.function} <= set(compiled)


def test_a_rate_of_each_predictor_leaves_out_what_is_missing_however_it_is_grouped(monkeypatch):
    monkeypatch.setattr(tiles, "_TILE_VALUES", 600)
    measure("accuracy", is_rate=True)(coverage)
    scores = scores_with_failures((2, 2, 90, 3))
    results = dataset(scores, 0.0, n=[10, 20])
    results["standard_error"] = (results.truth + 0.5).where(results.predictor != "x3")
    covered = np.where(np.isnan(scores), np.nan, abs(scores) <= 0.98)[..., :2]
    table = varimp.accuracy(results, "n")
    assert_allclose(table.coverage, np.nanmean(covered, axis=(2, 3)).ravel())
    errors = stats.sem(covered.mean(axis=3), axis=2, nan_policy="omit")
    assert_allclose(table.coverage_se, errors.ravel(), rtol=0.01)
    each = varimp.accuracy(results, "predictor").coverage.to_numpy().reshape(2, 3)
    assert_allclose(each[:, :2], np.nanmean(covered, axis=(1, 2)))
    assert np.isnan(each[:, 2]).all()


def test_a_measure_is_undefined_without_its_variable_and_a_rate_that_never_varied_has_a_bound():
    measure("accuracy", is_rate=True)(coverage)
    results = dataset(np.ones((1, 1, 100, 2)))
    assert np.isnan(varimp.accuracy(results).coverage.item())
    row = varimp.accuracy(results.assign(standard_error=results.truth)).iloc[0]
    assert (row.coverage, 1.96 * row.coverage_se) == pytest.approx((1, stats.beta.ppf(0.95, 1, 100)))


def test_a_measure_of_agreement_gets_both_methods_of_each_pair():
    @measure("agreement")
    def first_rises(ranks, reference_ranks):
        return ranks[..., 0] < reference_ranks[..., 0]

    scores = scores_with_failures((3, 1, 50, 4))
    first = dict(zip("abc", stats.rankdata(-scores[:, 0], axis=-1)[..., 0], strict=True))
    for row in varimp.agreement(dataset(scores), reference="all").itertuples():
        gaps = first[row.method] - first[row.reference]
        assert row.first_rises == pytest.approx(np.mean(gaps[~np.isnan(gaps)] < 0))


def test_a_measure_of_whole_replications_is_exported_and_held_to_the_chosen_truth(folder):
    @measure("accuracy")
    def share_of_r2(truth, population_r2):
        return (truth / population_r2).sum(axis=-1)

    results = run(small(), "store")
    table = pd.concat(table_parts("store", "accuracy", by=["n"]))
    assert_allclose(table.query("method == 'shapley'").share_of_r2, [1, 1])
    doubled = varimp.accuracy(results.assign(error_free_truth=2 * results.truth), truth="error_free")
    assert doubled.query("method == 'shapley'").share_of_r2.item() == pytest.approx(2)
    assert "share_of_r2" not in varimp.accuracy(results, "predictor")


def test_a_taken_name_and_a_wrong_shape_are_refused():
    @measure("accuracy")
    def total(importance):
        return importance.sum()

    with pytest.raises(ValueError, match="already has a measure 'total'"):
        measure("accuracy")(total)
    with pytest.raises(ValueError, match=r"total returns the shape \(\)"):
        varimp.accuracy(dataset(np.ones((1, 1, 4, 2))))
