"""Noise earns nothing, however many levels it has, and intervals and edges allow for chance."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.chance import Setting, simulate
from tests.paths import TESTS
from varimp import explain, interplay
from varimp.data.options import data_options
from varimp.data.prepare import prepare
from varimp.methods.registry import METHODS

TABLES = TESTS / "tables"
FAIR = ["shapley", "relative_weights", "car", "product", "drop_one", "squared_correlation"]


def test_a_category_of_noise_comes_last_and_inside_its_interval():
    found = explain(TABLES / "noise_category.csv", "nps", bootstrap=200)
    right = {"service": 0.1044, "price": 0.0580, "state": -0.0003}
    assert found.importance["shapley"].to_dict() == pytest.approx(right, abs=5e-5)
    assert found.importance["relative_weights"].to_dict() == pytest.approx(right, abs=1e-3)
    state = found.intervals.query("predictor == 'state'")
    assert (state["score_low"] < state["score"]).all()
    assert state["score_high"].between(0.04, 0.11).all()
    assert "state" not in set(found.differences.query("clear")["a"])


def test_under_plain_r2_noise_leads_but_is_clearly_above_nothing():
    found = explain(TABLES / "noise_category.csv", "nps", measure="r2", bootstrap=200)
    assert found.importance["shapley"].iloc[0] == pytest.approx(0.149, abs=5e-4)
    assert found.intervals["score"].between(found.intervals["score_low"], found.intervals["score_high"]).all()
    assert "state" not in set(found.differences.query("clear")["a"])
    assert any("Plain R² favours state" in note for note in found.notes)


@pytest.mark.parametrize(
    "setting",
    [
        Setting(120, 20, 0.8, twist="eight drivers"),
        Setting(120, 20, 0.5, twist="weights"),
        Setting(120, 20, 0.5, twist="controls"),
        Setting(160, 10, 0.5, twist="respondents"),
        Setting(160, 20, 0.8, twist="pairwise"),
    ],
    ids=lambda setting: setting.twist,
)
def test_noise_scores_nothing_on_average(setting):
    rng, scores = np.random.default_rng(0), []
    for _ in range(80):
        table, options = setting.draw(rng)
        sample = prepare(table, data_options("y", predictors=setting.names, **options)).as_sample()
        chosen = [(METHODS[name], METHODS[name].options(measure="adjusted_r2")) for name in FAIR]
        scores.append([method.score(sample, own, None).importance[0, -1] for method, own in chosen])
    errors = np.std(scores, axis=0) / np.sqrt(len(scores))
    assert errors.max() < 0.012  # plain R² gives these categories 0.03 to 0.15
    assert (np.abs(np.mean(scores, axis=0)) < 0.002 + 3.5 * errors).all()


def test_intervals_hold_the_truth_and_noise_is_not_clearly_above_a_driver():
    figures = simulate(Setting(120, 20, 0.4), tables=130, resamples=100)
    assert figures.filter(like="held").to_numpy().mean() == pytest.approx(0.945, abs=0.045)
    assert (figures["noise held"] > 0.84).all()
    assert (figures["noise above"] < 0.06).all()


def test_the_interval_of_a_two_level_noise_holds_0_as_often_as_it_claims():
    rng, held = np.random.default_rng(0), []
    for _ in range(20):
        table = pd.DataFrame(rng.random((300, 25)) < 0.5).add_prefix("flag").assign(x=rng.normal(size=300))
        found = explain(table.assign(y=table.x + rng.normal(size=300)), "y", "relative_weights", bootstrap=20)
        lows = found.intervals.set_index("predictor")["score_low"]
        assert lows["x"] > 0.2
        held += list(lows.drop("x") == 0)
    assert 0.91 < np.mean(held) < 0.99


def test_one_rare_tick_costs_nobody_their_intervals():
    methods = ["shapley", "relative_weights", "pmvd", "squared_beta"]
    found = explain(TABLES / "rare_flag.csv", "overall", methods, bootstrap=300)
    assert not any(found.bootstrap.failed.values())
    assert found.intervals.notna().all(axis=None)
    assert (found.intervals.query("predictor == 'other'")["score_low"] == 0).all()


def test_levels_of_one_row_cost_nobody_their_intervals():
    table = Setting(100, 4, 0.5).draw(np.random.default_rng(0))[0]
    table.loc[:5, "noise"] = list("abcdef")
    found = explain(table.assign(flag=table.index == 7), "y", [*FAIR, "pmvd"], bootstrap=100)
    assert not any(found.bootstrap.failed.values())
    assert found.intervals.filter(like="score").notna().all(axis=None)


def test_where_nothing_is_explained_there_are_no_shares():
    table = pd.DataFrame(
        {"y": [1, 2, 3, 4] * 12, "shop": np.repeat(list("abcdef"), 8), "x": [1, 0, 0, 1] * 12}
    )
    found = explain(table, "y", bootstrap=50)
    assert found.r2 < 0
    assert found.shares.isna().all(axis=None)
    assert found.intervals.filter(like="share").isna().all(axis=None)


@pytest.mark.parametrize(
    "options", [{}, {"estimator": "permutations"}, {"game": "raw_forest", "trees": 20, "fits": 256}]
)
def test_independent_predictors_have_no_edges_in_any_game(options):
    found = interplay(TABLES / "independent.csv", "y", **{"game": "linear", "workers": 1, **options})
    assert found.edges.empty
    assert "chance correlation cannot explain it" in found.rule
    assert "differs from zero" not in found.rule


def test_chance_seldom_draws_an_edge_or_a_triple_among_categories():
    rng, drawn = np.random.default_rng(0), 0
    for _ in range(25):
        codes = {f"c{levels}": rng.integers(levels, size=240) for levels in (2, 5, 12, 40)}
        table = pd.DataFrame(rng.normal(size=(240, 2)), columns=["a", "b"]).assign(**codes)
        table["y"] = table.a + table.b + np.sin(table.c12) + table.c2 + rng.normal(size=240)
        found = interplay(table, "y", "linear", categorical=list(codes))
        drawn += bool(len(found.edges) + len(found.triples))
    assert drawn <= 3


def test_a_category_and_a_number_that_follows_it_are_substitutes():
    rng = np.random.default_rng(0)
    town = rng.integers(30, size=300)
    income = rng.normal(size=30)[town] + rng.normal(size=300)
    table = pd.DataFrame({"town": town, "income": income, "other": rng.normal(size=300)})
    found = interplay(
        table.assign(y=income + table.other + rng.normal(size=300)), "y", "linear", categorical="town"
    )
    assert found.edges[["a", "b"]].to_numpy().tolist() == [["town", "income"]]
    assert found.edges["strength"].item() < 0


def test_without_a_test_of_chance_the_rule_says_so():
    found = interplay(pd.read_csv(TABLES / "independent.csv").corr(), "y", "linear", matrix=True)
    assert "Chance correlation is not ruled out" in found.rule
