"""`explain` agrees with R and with plain regressions, and is right by default."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.paths import BESIDE, TESTS
from varimp import InputError, explain
from varimp.data.options import data_options
from varimp.data.prepare import prepare
from varimp.explain.disputes import disputed_ranks

REFERENCE = TESTS / "reference"
SHARED = BESIDE / "shared" / "data"
CASES = json.loads((REFERENCE / "cases.json").read_text())
SWISS, IRIS = pd.read_csv(REFERENCE / "swiss.csv"), pd.read_csv(REFERENCE / "iris.csv")
WITH_FOREST = {"methods": ["shapley", "relative_weights", "drop_one", "forest_permutation"], "trees": 30}


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip("the real tables are not here")
    return SHARED / name


def made_up(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)) + rng.normal(size=(rows, 1)), columns=list("abc"))
    return table.assign(y=table.a + 0.5 * table.b + rng.normal(size=rows))


def assert_same(first, second, tolerance=1e-10):
    expected = second.importance.loc[first.importance.index]
    np.testing.assert_allclose(first.importance, expected, atol=tolerance, rtol=0)


def noted(found, *words):
    return any(all(word in note for word in words) for note in found.notes)


@pytest.mark.parametrize("name", CASES)
def test_results_match_r(name):
    case = CASES[name]
    path = shared(Path(case["file"]).name) if "/" in case["file"] else REFERENCE / case["file"]
    dominance = "conditional_dominance" in case
    found = explain(
        path, case["target"], list(case["importance"]), measure="r2", dominance=dominance, **case["options"]
    )
    assert found.rows_used == case["rows_used"]
    assert found.r2 == pytest.approx(case["r2"], abs=1e-10)
    for method, scores in case["importance"].items():
        assert found.importance[method].to_dict() == pytest.approx(scores, abs=1e-10)
    if dominance:
        for predictor, gains in case["conditional_dominance"].items():
            assert list(found.conditional_dominance.loc[predictor]) == pytest.approx(gains, abs=1e-10)
            assert set(found.completely_dominates[predictor]) == set(case["completely_dominates"][predictor])


@pytest.mark.parametrize("column", ["a", "y"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e8, 0), (1e200, 0), (1, 1e9)])
def test_units_change_nothing(column, scale, shift):
    table = (made_up() * 64).round() / 64
    changed = table.assign(**{column: table[column] * scale + shift})
    assert_same(explain(changed, "y"), explain(table, "y"))


def test_the_spelling_and_order_of_levels_change_nothing():
    renamed = IRIS.assign(Species=IRIS.Species.map({"setosa": "z", "versicolor": "None", "virginica": "a"}))
    coded = IRIS.assign(Species=IRIS.Species.map({"setosa": 7, "versicolor": 2, "virginica": 4}))
    expected = explain(IRIS, "Sepal.Length", **WITH_FOREST)
    assert_same(explain(renamed, "Sepal.Length", **WITH_FOREST), expected)
    assert_same(explain(coded, "Sepal.Length", categorical="Species", **WITH_FOREST), expected)


@pytest.mark.parametrize("missing", ["listwise", "pairwise"])
def test_the_reference_level_changes_no_linear_score(missing):
    table = made_up().assign(kind=np.tile(list("pqrs"), 50))
    table = table.assign(y=table.y + (table.kind == "q"), a=table.a.mask(np.arange(200) < 20))
    options = {"methods": ["shapley", "relative_weights", "car", "product"], "missing": missing}
    assert_same(explain(table[::-1], "y", **options), explain(table, "y", **options))


def test_scores_with_controls_add_up_to_the_gain_over_them():
    found = explain(IRIS, "Sepal.Length", controls=["Species"])
    within = IRIS["Sepal.Length"] - IRIS.groupby("Species")["Sepal.Length"].transform("mean")
    assert found.controls_r2 == pytest.approx(1 - within.var() / IRIS["Sepal.Length"].var())
    np.testing.assert_allclose(found.importance.sum(), found.r2 - found.controls_r2)


def test_whole_weights_act_as_repeated_rows():
    table = made_up().assign(w=np.arange(200) % 4)
    repeated = table.loc[table.index.repeat(table.w)].drop(columns="w")
    assert_same(explain(table, "y", weights="w"), explain(repeated, "y"))


def test_pairwise_deletion_gives_the_result_of_pandas_matrix():
    table = made_up().mask(np.random.default_rng(1).random((200, 4)) < 0.2)
    assert_same(explain(table, "y", missing="pairwise"), explain(table.corr(), "y", matrix=True))


def test_an_impossible_pairwise_matrix_is_refused_with_the_cause():
    x, gap = np.random.default_rng(0).normal(size=30), np.full(30, np.nan)
    near = x + np.sin(np.arange(30)) / 3
    table = pd.DataFrame({"a": [*x, *x, *gap], "b": [*-near, *gap, *x], "y": [*gap, *near, *near]})
    with pytest.raises(InputError, match=r"R² above 1. Pairwise deletion.*exclude="):
        explain(table, "y", missing="pairwise")


def test_missing_codes_apply_to_their_own_column():
    table = made_up().round()
    found = explain(table, "y", missing_codes={"a": [1, -2]})
    assert_same(found, explain(table[~table.a.isin([1, -2])], "y"))
    assert found.rows_lost == table.a.isin([1, -2]).sum()


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]"])
def test_a_missing_code_is_found_in_single_precision(dtype):
    table = made_up()
    table.loc[:6, "a"] = 99.9
    assert explain(table.astype({"a": dtype}), "y", missing_codes={"a": [99.9]}).rows_lost == 7


def test_missing_can_be_a_level():
    gaps = IRIS.assign(Species=IRIS.Species.mask(IRIS.Species == "setosa"))
    assert_same(explain(gaps, "Sepal.Length", missing="level"), explain(IRIS, "Sepal.Length"))


def test_copies_of_a_predictor_are_named_and_share_equally():
    found = explain(SWISS.assign(Copy=3 * SWISS.Education + 1e9), "Fertility")
    np.testing.assert_allclose(found.importance.loc["Copy"], found.importance.loc["Education"], atol=1e-10)
    np.testing.assert_allclose(found.importance.sum(), CASES["swiss"]["r2"])
    assert noted(found, "Exactly dependent: Education and Copy")
    assert found.ranks.loc["Copy", "shapley"] == found.ranks.loc["Education", "shapley"]


def test_constants_row_numbers_and_ids_are_not_ranked_unless_named():
    rng = np.random.default_rng(0)
    table = made_up().assign(
        same=0.1,
        n=range(1, 201),
        customerId=rng.integers(10**6, size=200),
        who=[f"p{row}" for row in range(200)],
        paid=rng.integers(100, size=200),
    )
    found = explain(table, "y")
    assert set(found.importance.index) == {"a", "b", "c", "paid"}
    assert all(noted(found, f"Left out {name}:") for name in ("same", "n", "customerId", "who"))
    assert set(explain(table, "y", predictors=["a", "n"]).importance.index) == {"a", "n"}


@pytest.mark.parametrize("column", ["a", "y"])
def test_a_row_that_decides_a_score_is_named(column):
    table = made_up()
    assert not explain(table, "y").notes
    table.loc[17, column] = 1e7
    assert noted(explain(table, "y"), f"Row 17, where {column} is extreme")


def test_codes_that_fit_better_as_categories_are_named():
    table = made_up().assign(zone=np.arange(200) % 5, steps=np.arange(200) // 40)
    found = explain(table.assign(y=table.y + 4 * (table.zone == 2) + table.steps), "y")
    assert noted(found, "categorical=['zone']")
    assert not noted(found, "steps")


def test_directions_show_where_a_sign_turns():
    table = made_up(1000).assign(member=np.tile(["no", "yes"], 500))
    table["y"] += -0.3 * table.c - (table.member == "yes")
    assert explain(table, "y").direction.to_dict() == {
        "a": "+",
        "b": "+",
        "c": "- (+ alone)",
        "member": "+ no",
    }


def test_a_forest_finds_nothing_in_repeated_noise():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 3)), columns=list("aby"))
    copies = pd.concat([noise] * 4)
    jittered = copies.assign(who=copies.index, a=copies.a + np.linspace(0, 1e-6, 600))
    forest = {"methods": "forest_permutation", "trees": 100}
    assert explain(copies, "y", **forest).importance.max().item() < 0.15
    assert explain(jittered, "y", respondent="who", **forest).importance.max().item() < 0.15
    assert explain(jittered, "y", exclude="who", **forest).importance.max().item() > 0.3


def test_equal_rows_of_coarse_data_are_not_copies():
    coarse = pd.DataFrame(np.random.default_rng(0).integers(3, size=(500, 3)), columns=list("aby"))
    assert prepare(coarse, data_options("y")).rows().clusters is None


def test_disputes_are_the_runs_of_ranks_that_differ():
    scores = pd.DataFrame({"m": [6.0, 5, 4, 3, 2, 1], "n": [6.0, 3, 5, 4, 2, 1]}, list("abcdef"))
    assert disputed_ranks(scores) == {(2, 4): ["c", "b", "d"]}
    assert disputed_ranks(scores[["m", "m"]]) == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "shaply"}, "Did you mean 'shapley'"),
        ({"trees": 10}, "option of forest_permutation"),
        ({"tress": 10}, "Did you mean 'trees'"),
        ({"methods": "forest_permutation", "trees": 0}, "trees=0"),
        ({"methods": "forest_permutation", "missing": "pairwise"}, "needs complete rows"),
        ({"methods": "squared_beta", "groups": {"g": ["a", "b"]}}, "squared_beta"),
        ({"groups": {"g": ["a", "b"]}, "controls": "a"}, "both a control and in the group g"),
        ({"log_target": True}, r"row \d+: y is -.*no log"),
        ({"weights": "b"}, "cannot be negative"),
        ({"exclude": ["a", "b", "c"]}, "no column that can be a predictor"),
        ({"bootstrap": -1}, "bootstrap is -1"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, message):
    table = made_up()
    table.loc[0, "c"] = np.nan
    with pytest.raises(InputError, match=message):
        explain(table, "y", **options)


def test_sampled_shapley_values_come_with_errors_that_hold():
    cars = REFERENCE / "mtcars.csv"
    found = explain(cars, "mpg", "shapley", exact=False, error=0.002)
    errors, exact = found.standard_error["shapley"], pd.Series(CASES["mtcars"]["importance"]["shapley"])
    assert 0 < errors.max() <= 0.002 * found.r2
    assert ((found.importance["shapley"] - exact) / errors).abs().max() < 4


def test_a_linear_learner_gives_twice_the_squared_coefficients():
    from sklearn.linear_model import Ridge

    table, methods = made_up(4000), ["forest_permutation", "squared_beta"]
    found = explain(table, "y", methods, learner="Ridge", learner_options={"alpha": 2})
    np.testing.assert_allclose(found.importance[methods[0]], 2 * found.importance[methods[1]], atol=0.04)
    assert_same(explain(table, "y", methods, learner=Ridge(alpha=2)), found)
    assert explain(table, "y", methods[0], learner=Ridge(alpha=1e9)).importance.max().item() < 0.01


def test_the_callers_frame_is_left_alone():
    table = made_up().assign(w=2.0)
    before = table.copy(deep=True)
    explain(table, "y", weights="w", missing_codes={"a": 0}, bootstrap=10)
    pd.testing.assert_frame_equal(table, before)


def test_real_tables_without_complete_rows_are_shown_the_way_out():
    with pytest.raises(InputError, match=r"Pool QC \(2,917\).*missing='level'"):
        explain(shared("ames.csv"), "SalePrice")
    with pytest.raises(InputError, match="missing='pairwise'"):
        explain(shared("consultant.csv"), "Lowest price")
    assert len(explain(shared("consultant.csv"), "Lowest price", missing="pairwise").importance) == 24


def test_beijings_traps_are_named():
    found = explain(shared("beijing.csv"), "totalPrice", "relative_weights", log_target=True)
    assert noted(found, "Line 25918", "ladderRatio")
    assert noted(found, "categorical=['district']")
    assert "Cid" not in found.importance.index


def test_a_forests_out_of_bag_r2_is_scikit_learns():
    from sklearn.ensemble import RandomForestRegressor

    table = made_up()
    twin = RandomForestRegressor(200, min_samples_leaf=5, max_features=1, oob_score=True, random_state=0)
    expected = twin.fit(table[list("abc")], table.y).oob_score_
    forests = ["forest_permutation", "forest_conditional", "forest_drop_one"]
    found = explain(table, "y", ["shapley", *forests], trees=200)
    assert found.oob_r2 == pytest.approx(dict.fromkeys(forests, expected), abs=0.02)


def test_a_learners_r2_is_that_of_held_out_rows():
    found = explain(made_up(), "y", "forest_permutation", learner="LinearRegression")
    assert found.r2 - 0.03 < found.oob_r2["forest_permutation"] < found.r2
    assert "Held-out R²" in found.fit


def test_wines_repeats_do_not_lift_the_out_of_bag_r2():
    found = explain(shared("wine.csv"), "quality", "forest_permutation", trees=100)
    assert found.oob_r2["forest_permutation"] == pytest.approx(0.38, abs=0.02)


def test_a_forest_that_predicts_nothing_says_so():
    assert noted(explain(made_up().assign(y=made_up(seed=1).y), "y", **WITH_FOREST), "may be noise")
    assert not noted(explain(made_up(), "y", **WITH_FOREST), "may be noise")


def test_an_option_without_effect_is_not_passed_over():
    assert noted(explain(SWISS, "Fertility", error=0.001), "error=0.001 has no effect")
    with pytest.raises(InputError, match="Add bootstrap=1000"):
        explain(SWISS, "Fertility", confidence=0.9)
