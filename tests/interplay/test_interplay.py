"""`varimp.interplay` and the refitted-forest methods, on data whose answers are known."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t as student
from sklearn.linear_model import LinearRegression

import varimp
from tests.paths import TESTS
from varimp.games.enumerated import enumerated_indices
from varimp.methods.forest.model import Forest, _shuffled_ranks
from varimp.methods.forest.ranked_rows import rank_rows
from varimp.methods.learners.held_out import _shuffled_rows
from varimp.methods.refit.game import RefitGame, RefitOptions
from varimp.methods.samples import Rows, single_players
from varimp.numerics.streams import stage_streams

REFERENCE = TESTS / "reference"
SWISS = REFERENCE / "swiss.csv"


def table_of(outcome, names, rows=400, noise=0.3, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, len(names))), columns=list(names))
    return table.assign(y=outcome(table) + noise * random.normal(size=rows))


def edges_of(found):
    return {"".join(sorted(row.a + row.b)): row.strength for row in found.edges.itertuples()}


@pytest.mark.parametrize("options", [{}, {"estimator": "permutations", "orders": 120}])
def test_linear_game_matches_the_regressions_over_all_orders(options):
    expected = json.loads((REFERENCE / "interplay.json").read_text())
    found = varimp.interplay(SWISS, "Fertility", game="linear", **options)
    assert found.shapley.to_dict() == pytest.approx(expected["shapley"], abs=1e-10)
    assert found.explained.to_dict() == pytest.approx(expected["fit"], abs=1e-10)
    for name, slopes in expected["edges"].items():
        assert found.strength.loc[name].drop(name).to_dict() == pytest.approx(slopes, abs=1e-10)
    assert found.fits == 32
    assert not found.standard_error.to_numpy().any()


def test_linear_game_honours_groups_controls_and_dependent_columns():
    table = table_of(lambda x: x.a + x.b * x.c + x.d - x.e, "abcdef").assign(g=lambda x: x.a + x.b)
    options = {"groups": {"bc": ["b", "c"]}, "controls": ["e"]}
    expected = varimp.explain(table, "y", **options).importance["shapley"].to_dict()
    for more in ({}, {"estimator": "permutations", "orders": 120}):
        found = varimp.interplay(table, "y", "linear", **options, **more)
        assert found.shapley.to_dict() == pytest.approx(expected, abs=1e-9)


def test_sampled_linear_game_is_within_its_errors_of_the_exact_one():
    exact = varimp.interplay(REFERENCE / "mtcars.csv", "mpg", "linear")
    sampled = varimp.interplay(REFERENCE / "mtcars.csv", "mpg", "linear", fits=400)
    assert (exact.fits, sampled.fits <= 400) == (1024, True)
    assert ((sampled.strength - exact.strength).abs() <= 4 * sampled.standard_error).all(axis=None)


def test_copies_share_their_value_and_are_substitutes():
    table = table_of(lambda x: x.a + 0.5 * x.c, "acn").assign(b=lambda x: x.a)
    found = varimp.interplay(table, "y", trees=20, fits=200)
    assert found.shapley["a"] == pytest.approx(found.shapley["b"], abs=4 * found.shapley_error["a"])
    assert list(edges_of(found)) == ["ab"]
    assert edges_of(found)["ab"] < -0.25


def test_inputs_of_an_xor_are_complements():
    found = varimp.interplay(
        table_of(lambda x: np.sign(x.a * x.b), "abmn", rows=800), "y", trees=20, fits=100
    )
    assert list(edges_of(found)) == ["ab"]
    assert edges_of(found)["ab"] > 0.15


def test_a_majority_vote_is_the_strongest_triple():
    table = table_of(lambda x: np.sign(np.sign(x.a) + np.sign(x.b) + np.sign(x.c)), "mabcn", rows=600)
    found = varimp.interplay(table, "y", trees=20, fits=200)
    assert found.triples[["a", "b", "c"]].to_numpy().tolist() == [["a", "b", "c"]]
    assert found.triples["strength"][0] > 0


@pytest.mark.parametrize("seed", range(3))
def test_additive_data_have_no_edge_or_triple_and_worthless_noise(seed):
    table = table_of(lambda x: x.a + 0.8 * x.b + 0.6 * x.c, "abcmn", rows=800, noise=0.7, seed=seed)
    found = varimp.interplay(table, "y", trees=20, fits=300)
    assert found.shapley[["m", "n"]].abs().max() < 0.01
    assert found.edges.empty and found.triples.empty


def test_raw_game_has_the_bias_that_the_default_game_removes():
    table = table_of(lambda x: x.a, "amn", rows=800, noise=1)
    raw = varimp.interplay(table, "y", "raw_forest", trees=20, fits=100)
    assert raw.shapley[["m", "n"]].mean() < -0.02
    assert edges_of(raw)["mn"] > 0.02


def test_forest_errors_cover_the_enumeration_of_many_batches():
    table = table_of(lambda x: x.a + x.b * x.c + np.abs(x.d), "abcdefg", rows=80)
    rows, options = Rows(table.to_numpy()[:, :-1], table["y"].to_numpy()), RefitOptions(trees=5)
    game = RefitGame(rows, single_players(7), options, Forest(options))
    subsets = np.tile(np.arange(128)[:, None] >> np.arange(7) & 1, (30, 1)).astype(bool)
    values = game.values(subsets, stage_streams("1", range(len(subsets))))
    exact = enumerated_indices(values.reshape(30, 128).mean(axis=0)).pairs
    ratios = []
    for seed in range(10):
        found = varimp.interplay(table, "y", trees=5, fits=120, seed=seed, workers=1)
        places = tuple(exact.members.T)
        ratios.append(
            (found.strength.to_numpy()[places] - exact.value) / found.standard_error.to_numpy()[places]
        )
    assert 0.9 <= np.mean(np.abs(ratios) < student.ppf(0.975, 20)) <= 0.99


def test_shuffling_ranks_equals_ranking_shuffled_rows():
    random = np.random.default_rng(0)
    rows = Rows(random.normal(size=(50, 3)), random.normal(size=50))
    shuffles = [([0, 2], random.permutation(50))]
    found, expected = _shuffled_ranks(rank_rows(rows), shuffles), rank_rows(_shuffled_rows(rows, shuffles))
    assert (found.table.order == expected.table.order).all()
    assert (found.table.ranks == expected.table.ranks).all()
    assert (found.table.small_ranks == expected.table.small_ranks).all()


def test_noise_that_belongs_to_respondents_is_worthless_too():
    values = []
    for seed in range(6):
        people = table_of(lambda x: x.a, "an", rows=100, noise=1, seed=seed).rename_axis("who").reset_index()
        table = people.loc[people.index.repeat(6)].reset_index(drop=True)
        found = varimp.explain(table, "y", ["forest_shapley"], respondent="who", trees=20, fits=40)
        values.append(found.importance.loc["n", "forest_shapley"])
    assert abs(np.mean(values)) < 0.04


def test_the_original_experiment_regresses_each_predictors_gains():
    table = table_of(lambda x: x.a + x.c, "acn", rows=200).assign(b=lambda x: x.a)
    found = varimp.interplay(table, "y", "raw_forest", "permutations", trees=10, threshold=0.1)
    assert found.gains.shape == (100, 4)
    assert found.shapley.to_numpy() == pytest.approx(found.gains.mean().to_numpy())
    assert list(found.regressions) == ["intercept", "r2"]
    assert found.regressions.loc["a", "r2"] > 0.8
    assert found.strength.loc["a", "b"] != found.strength.loc["b", "a"]
    assert sorted(found.edges["a"] + found.edges["b"]) == ["ab", "ba"]


def test_the_lasso_keeps_the_slopes_that_matter():
    found = varimp.interplay(SWISS, "Fertility", "linear", "permutations", lasso=True)
    kept = set(zip(found.edges["a"], found.edges["b"], strict=True))
    assert {("Education", "Examination"), ("Examination", "Education")} <= kept
    assert len(kept) < 20


def test_a_linear_learner_finds_the_linear_game():
    table = table_of(lambda x: x.a + x.b, "abc", rows=2000).assign(c=lambda x: x.a + 0.5 * x.c)
    found = varimp.interplay(table, "y", LinearRegression(), fits=16, workers=1)
    expected = varimp.interplay(table, "y", "linear")
    assert found.strength.to_numpy() == pytest.approx(expected.strength.to_numpy(), abs=0.003)


def test_without_a_budget_fits_stop_when_the_edges_settle():
    table = table_of(lambda x: x.a, "an").assign(b=lambda x: x.a)
    found = varimp.interplay(table, "y", trees=20)
    assert "settled" in found.method
    assert found.fits == 8 and found.batches < 1000


def test_resampled_errors_match_the_spread_over_new_data():
    def run(seed, **options):
        table = table_of(lambda x: x.a + x.b, "abc", noise=1, seed=seed).assign(c=lambda x: x.a + x.c)
        return varimp.interplay(table, "y", "linear", **options)

    spread = np.std([run(seed).strength.loc["a", "c"] for seed in range(40)])
    assert run(0, bootstrap=200).standard_error.loc["a", "c"] == pytest.approx(spread, rel=0.3)
    assert "this data set" in run(0).coverage


@pytest.mark.parametrize("estimator", ["paired", "permutations"])
def test_resampling_widens_a_forests_errors_and_keeps_its_estimates(estimator):
    table = table_of(lambda x: x.a, "an", rows=150, noise=1).assign(b=lambda x: x.a)
    options = {"estimator": estimator, "trees": 10, "fits": 100}
    plain, resampled = (varimp.interplay(table, "y", bootstrap=count, **options) for count in (0, 6))
    assert resampled.strength.equals(plain.strength)
    assert resampled.standard_error.loc["a", "b"] > plain.standard_error.loc["a", "b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"game": "forrest"}, "Did you mean 'forest'"),
        ({"estimator": "pairs"}, "Did you mean 'paired'"),
        ({"fits": 5}, "at least 12"),
        ({"fits": 1.5}, "whole number"),
        ({"estimator": "permutations", "fits": 30}, "at least 14 orders"),
        ({"lasso": True}, "estimator='permutations'"),
        ({"game": "linear", "trees": 5}, "no effect"),
        ({"tres": 5}, "Did you mean 'trees'"),
        ({"trees": 0}, "trees=0"),
        ({"threshold": -1}, "threshold"),
        ({"predictors": ["Education"]}, "2 to 60 predictors"),
        ({"learner": "KNeighborsRegressor", "learner_options": {"n_neighbors": 99}}, "failed"),
    ],
)
def test_bad_input_is_refused_before_a_store_is_made(options, message, tmp_path):
    with pytest.raises(varimp.InputError, match=message):
        varimp.interplay(SWISS, "Fertility", store=tmp_path / "fits.zarr", **options)
    assert not (tmp_path / "fits.zarr").exists()


def test_explain_gives_both_refitted_methods_whatever_the_workers():
    table = table_of(lambda x: x.a + x.c, "acn").assign(b=lambda x: x.a)
    methods = ["forest_shapley", "forest_drop_one"]
    found, other = (
        varimp.explain(table, "y", methods, trees=20, features_per_split="all", workers=count)
        for count in (1, 2)
    )
    assert found.importance.equals(other.importance)
    shapley, drop_one = (found.importance[name] for name in methods)
    assert shapley["a"] == pytest.approx(shapley["b"], abs=0.03)
    assert shapley["c"] > shapley["a"] > 0.2 > 0.02 > abs(shapley["n"])
    assert drop_one["c"] > 0.35 and drop_one[["a", "b", "n"]].abs().max() < 0.06
    assert found.standard_error.gt(0).all(axis=None) and found.standard_error.lt(0.02).all(axis=None)


def test_a_study_finds_the_refitted_methods_near_their_linear_benchmarks(tmp_path):
    study = {
        "name": "refits",
        "seed": 1,
        "replications": 4,
        "population": {
            "predictors": 3,
            "correlations": {"kind": "equal", "rho": 0.3},
            "outcome": {"kind": "coefficients", "values": [2, 1, 0], "r2": 0.7},
        },
        "sample": {"n": 400},
        "methods": {"forest_shapley": {"trees": 20}, "forest_drop_one": {"trees": 20, "batches": 2}},
    }
    results = varimp.run(study, tmp_path / "refits.zarr", progress=False)
    assert abs((results["importance"] - results["truth"]).mean("replication")).max() < 0.08
