"""Adjusted R² as a game: against R, and against a fit of every subset."""

import json
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.linear_oracles import slow_drop_one, slow_shapley
from tests.paths import TESTS
from tests.studies import run, small
from varimp import InputError, explain, interplay
from varimp.data.options import data_options
from varimp.data.prepare import prepare
from varimp.methods.linear.game import LinearGame
from varimp.methods.linear.shapley import shapley_scores

REFERENCE = TESTS / "reference"
CASES = json.loads((REFERENCE / "adjusted_r2.json").read_text(encoding="utf-8"))
SPLITS = ["shapley", "relative_weights", "car"]


def mixed_table(numbers=2, rows=120, seed=0):
    """A region is a set of towns, `rich` is one region, and `copy` repeats a number."""
    rng = np.random.default_rng(seed)
    town = rng.integers(12, size=rows)
    table = pd.DataFrame(rng.normal(size=(rows, numbers)) + rng.normal(size=(rows, 1))).add_prefix("x")
    return table.assign(
        y=table.x0 + np.sin(town) + rng.normal(size=rows),
        copy=-2 * table.x1,
        town=[f"t{each}" for each in town],
        region=[f"r{each // 3}" for each in town],
        rich=1.0 * (town < 3),
        brand=rng.choice(list("abcde"), rows),
    )


def slow_game(table, names, controls=()):
    @cache
    def adjusted(places):
        chosen = table[[*controls, *(names[place] for place in places)]].assign(one=1.0)
        design = pd.get_dummies(chosen).to_numpy(float)
        slopes, _, rank, _ = np.linalg.lstsq(design, table.y, rcond=1e-9)
        return 1 - np.square(table.y - design @ slopes).sum() / (len(table) - rank) / table.y.var()

    return lambda places: adjusted(tuple(places)) - adjusted(())


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("measure", [None, "adjusted_r2", "r2"])
def test_values_match_r(name, measure):
    case = CASES[name]
    right = case["other_measures"]["r2"] if measure == "r2" else case
    for dominance in False, True:
        found = explain(
            REFERENCE / case["file"], case["target"], measure=measure, dominance=dominance, **case["options"]
        )
        assert found.measure == (measure or "adjusted_r2")
        assert found.r2 == pytest.approx(right["r2"], abs=1e-12)
        assert found.importance["shapley"].to_dict() == pytest.approx(
            right["importance"]["shapley"], abs=1e-12
        )
    for predictor, gains in right["conditional_dominance"].items():
        assert list(found.conditional_dominance.loc[predictor]) == pytest.approx(gains, abs=1e-12)
    for predictor, beaten in right.get("completely_dominates", {}).items():
        assert set(found.completely_dominates[predictor]) == set(beaten)


@pytest.mark.parametrize(("numbers", "controls"), [(2, []), (2, ["region"]), (3, ["brand", "x1"]), (4, [])])
def test_every_method_of_subsets_equals_a_fit_of_every_subset(numbers, controls):
    table = mixed_table(numbers)
    names = [name for name in table if name not in ("y", *controls)]
    game, count = slow_game(table, names, controls), len(names)
    methods = [*SPLITS, "drop_one", "squared_correlation"]
    found = explain(table, "y", methods, controls=controls)
    scores, shapley = found.importance.loc[names], slow_shapley(game, count)
    assert_allclose(scores["shapley"], shapley, atol=1e-10)
    assert_allclose(scores["drop_one"], slow_drop_one(game, count), atol=1e-10)
    assert_allclose(scores["squared_correlation"], [game([each]) for each in range(count)], atol=1e-10)
    assert_allclose(scores[SPLITS].sum(), game(range(count)), atol=1e-10)
    assert found.r2 - (found.controls_r2 or 0) == pytest.approx(game(range(count)), abs=1e-10)

    gains = explain(table, "y", controls=controls, dominance=True).conditional_dominance.loc[names]
    for size in 0, 3, count - 1:
        subsets = list(combinations(range(count), size))
        means = [
            np.mean([game(sorted((*each, own))) - game(each) for each in subsets if own not in each])
            for own in range(count)
        ]
        assert_allclose(gains[size], means, atol=1e-10)

    sampled = explain(table, "y", "shapley", controls=controls, exact=False, error=0.002)
    misses = (sampled.importance.loc[names, "shapley"] - shapley).abs()
    assert (misses <= 5 * sampled.standard_error.loc[names, "shapley"] + 1e-10).all()
    assert sampled.importance["shapley"].sum() == pytest.approx(game(range(count)), abs=1e-10)


def surveyed(table):
    rng = np.random.default_rng(1)
    who = np.arange(len(table)) // 3
    return table.assign(
        w=rng.lognormal(0, 0.5, len(table)), who=who, y=table.y + rng.normal(size=len(who))[who]
    )


@pytest.mark.parametrize("numbers", [2, 10])
def test_all_routes_play_one_game_with_weights_respondents_and_dependence(numbers):
    table, options = surveyed(mixed_table(numbers, 240)), {"weights": "w", "respondent": "who"}
    sample = prepare(table, data_options("y", **options)).as_sample()
    exact = shapley_scores(sample, sample.chance()).importance[0]
    found = explain(table, "y", SPLITS, dominance=True, **options)
    graph = interplay(table, "y", "linear", **options)
    assert_allclose(graph.shapley, exact, atol=1e-10)
    assert_allclose(found.importance.loc[graph.shapley.index, "shapley"], exact, atol=1e-10)
    assert_allclose(found.importance.sum(), found.r2, atol=1e-10)
    game, places = LinearGame(sample, sample.chance()), np.arange(0, 1 << len(exact), 37)
    subsets = (places[:, None] >> np.arange(len(exact)) & 1).astype(bool)
    assert_allclose(game.values(subsets, None), game.table()[places], atol=1e-10)


@pytest.mark.parametrize("options", [{"weights": "same"}, {"respondent": "own"}])
def test_equal_weights_and_single_rows_give_the_textbook_values(options):
    table = mixed_table()
    more = table.assign(same=3.5, own=np.arange(len(table)))
    found = explain(more, "y", predictors=list(table.drop(columns="y")), **options)
    assert_allclose(found.importance, explain(table, "y").importance.loc[found.importance.index], atol=1e-10)


def test_product_and_pmvd_add_up_to_adjusted_r2():
    found = explain(mixed_table(), "y", ["product", "pmvd"], ["x0", "x1", "town", "brand"])
    assert found.r2 < found.plain_r2
    assert_allclose(found.importance.sum(), found.r2, atol=1e-12)


def test_the_default_is_adjusted_only_where_a_predictor_has_several_columns():
    table = mixed_table()
    plain = explain(table, "y", predictors=["x0", "rich"], controls=["brand"])
    grouped = explain(table, "y", predictors=["x0", "x1", "rich"], groups={"x": ["x0", "x1"]})
    assert (plain.measure, grouped.measure) == ("r2", "adjusted_r2")
    assert "measure plain R²" in repr(plain)
    assert "measure adjusted R²" in repr(grouped)
    assert grouped.to_dict()["measure"] == "adjusted_r2"


def test_a_matrix_has_no_adjusted_measure():
    matrix = mixed_table()[["x0", "x1", "rich", "y"]].corr()
    found = explain(matrix, "y", matrix=True, groups={"x": ["x0", "x1"]})
    assert found.measure == "r2"
    assert any("Plain R² favours x," in note for note in found.notes)
    with pytest.raises(InputError, match="needs the rows"):
        explain(matrix, "y", matrix=True, measure="adjusted_r2")


def test_a_measure_that_cannot_apply_is_refused():
    with pytest.raises(InputError, match="Did you mean 'adjusted_r2'"):
        explain(mixed_table(), "y", measure="adjusted")
    with pytest.raises(InputError, match="not of forest_permutation"):
        explain(mixed_table(), "y", "forest_permutation", measure="r2")
    with pytest.raises(InputError, match="is for the linear game"):
        interplay(mixed_table(), "y", measure="r2")


def test_a_store_of_one_measure_is_refused_for_the_other(tmp_path):
    options = {"game": "linear", "fits": 100, "store": tmp_path / "fits.zarr", "workers": 1}
    assert "adjusted R²" in interplay(mixed_table(), "y", **options).method
    with pytest.raises(InputError, match="measure"):
        interplay(mixed_table(), "y", measure="r2", **options)


def test_in_a_study_adjusted_scores_lose_their_bias_and_keep_their_truth(tmp_path):
    kinds = ["shapley", "relative_weights", "squared_beta", "drop_one"]
    methods = {kind: {"measure": "adjusted_r2"} for kind in kinds} | {"plain": {"kind": "shapley"}}
    outcome = {"kind": "coefficients", "values": [1, 0, 0], "r2": 0.1}
    population = {"predictors": 3, "correlations": {"kind": "equal", "rho": 0.3}, "outcome": outcome}
    study = small(factors={}, population=population, sample={"n": 30}, methods=methods, replications=4000)
    results = run(study, tmp_path / "study.zarr")
    bias = (results.importance - results.truth).mean("replication").isel(predictor=2).squeeze()
    assert abs(bias.sel(method_name=kinds)).max() < 0.005
    assert bias.sel(method_name="plain") > 0.025


@pytest.mark.parametrize("predictors", [["shop", "age", "size"], ["shop", "age"], ["shop"]])
def test_a_frequency_table_gives_what_its_cases_give(predictors):
    rng = np.random.default_rng(0)
    cases = pd.DataFrame({"shop": rng.choice(list("abcde"), 2000), "age": rng.integers(3, size=2000)})
    cases["size"] = rng.choice(["S", "L"], 2000)
    cases["y"] = 1 * (cases.age + (cases.shop == "a") + rng.normal(size=2000) > 2)
    table = cases.value_counts().reset_index()
    found = explain(table, "y", predictors=predictors, weights="count", bootstrap=400)
    right = explain(cases, "y", predictors=predictors, bootstrap=400)
    assert_allclose(found.importance, right.importance, atol=1e-12)
    assert_allclose(found.intervals.filter(like="score"), right.intervals.filter(like="score"), atol=0.012)
    assert any("count is taken to count cases, 2,000" in note for note in found.notes)


@pytest.mark.parametrize("predictors", [["brand", "x0"], ["brand", "region"]])
def test_whole_numbers_as_sampling_weights_count_no_cases(predictors):
    table = mixed_table(rows=300).assign(w=np.random.default_rng(0).integers(100, 900, 300))
    table["y"] = table.y.round().clip(-1, 1)
    whole, scaled = (
        explain(table.assign(w=table.w / scale), "y", predictors=predictors, weights="w") for scale in (1, 77)
    )
    assert_allclose(whole.importance, scaled.importance, atol=1e-12)


@pytest.mark.parametrize("options", [{}, {"weights": "w", "respondent": "who", "controls": "x1"}])
def test_samples_of_a_table_are_adjusted_towards_its_plain_values(options, tmp_path):
    table = surveyed(mixed_table(rows=3000)).assign(
        shop=np.random.default_rng(2).choice(list("abcdefghijklmno"), 3000)
    )
    table.to_csv(tmp_path / "table.csv", index=False)
    population = {"data": str(tmp_path / "table.csv"), "target": "y", "predictors": ["x0", "shop"], **options}
    methods = {"fair": {"kind": "shapley", "measure": "adjusted_r2"}, "plain": {"kind": "shapley"}}
    study = small(factors={}, population=population, sample={"n": 120}, methods=methods, replications=200)
    results = run(study, tmp_path / "study.zarr").sel(predictor="shop")
    assert_allclose(results.truth.sel(method_name="fair"), results.truth.sel(method_name="plain"))
    bias = (results.importance - results.truth).mean("replication")
    assert abs(bias.sel(method_name="fair").item()) < 0.013
    assert bias.sel(method_name="plain").item() > 0.06
