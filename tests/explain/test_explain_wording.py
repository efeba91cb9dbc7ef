"""Shares, totals and refusals say what is so, in the caller's own spelling."""

import numpy as np
import pandas as pd
import pytest

from tests.paths import TESTS
from tests.studies import cli, run, small
from varimp import InputError, explain, interplay

SWISS = TESTS / "reference" / "swiss.csv"


def test_scores_that_add_up_to_r2_are_shares_of_it():
    found = explain(SWISS, "Fertility", ["product", "drop_one"], bootstrap=50)
    assert found.shares.loc["Education", "product"] == pytest.approx(0.63, abs=0.005)
    assert found.shares["product"].to_numpy() == pytest.approx(found.importance["product"] / found.r2)
    assert found.shares.sum().to_numpy() == pytest.approx(1)
    shown = found.intervals.pivot(index="predictor", columns="method", values="share")
    assert shown.loc[found.shares.index, found.methods].to_numpy() == pytest.approx(found.shares.to_numpy())


@pytest.mark.parametrize(("game", "shuffled"), [("forest", True), ("raw_forest", False)])
def test_the_output_says_what_forest_shapley_adds_up_to(game, shuffled):
    found = explain(SWISS, "Fertility", "forest_shapley", ["Education", "Catholic"], trees=20, game=game)
    assert f"add up to {found.importance['forest_shapley'].sum():.4f}" in repr(found)
    assert ("shuffled" in found.basis) == shuffled
    assert found.measure is None


@pytest.mark.parametrize(
    ("options", "own"),
    [
        ({"methods": "LMG"}, "'shapley'"),
        ({"methods": "loco"}, "'drop_one' or 'forest_drop_one'"),
        ({"methods": "forest_permutation", "mtry": 2}, "'features_per_split'"),
        ({"n_jobs": 2}, "'workers'"),
    ],
)
def test_other_tools_names_are_answered_with_varimps(options, own):
    with pytest.raises(InputError, match=f"In varimp it is {own}"):
        explain(SWISS, "Fertility", **options)


def test_they_are_in_studies_interplay_and_the_command_too(tmp_path):
    with pytest.raises(InputError, match="it is 'shapley'"):
        run(small(methods={"lmg": {}}), tmp_path / "store")
    with pytest.raises(InputError, match="it is 'features_per_split'"):
        run(small(methods={"forest_permutation": {"mtry": 2}}), tmp_path / "store")
    with pytest.raises(InputError, match="it is 'trees'"):
        interplay(SWISS, "Fertility", ntree=5)
    assert "--features-per-split" in cli("explain", SWISS, "--target", "Fertility", "--mtry", 2).stderr


def test_too_many_predictors_for_exact_values_are_offered_sampling(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 51))).add_prefix("x")
    table.to_csv(tmp_path / "wide.csv", index=False)
    with pytest.raises(InputError, match="Leave exact=True out, and they are sampled"):
        explain(table, "x0", exact=True)
    assert "Leave --exact out" in cli("explain", tmp_path / "wide.csv", "--target", "x0", "--exact").stderr


def test_each_front_end_spells_the_remedy_its_way():
    with pytest.raises(InputError, match=r"confidence=0\.9 .* Add bootstrap=1000"):
        explain(SWISS, "Fertility", confidence=0.9)
    assert (
        "Add --bootstrap 1000" in cli("explain", SWISS, "--target", "Fertility", "--confidence", 0.9).stderr
    )


def test_a_dict_gives_each_method_its_own_options():
    found = explain(SWISS, "Fertility", {"shapley": {"exact": False}, "drop_one": None}, exact=True)
    alike = explain(SWISS, "Fertility", ["shapley", "drop_one"], exact=False)
    assert found.importance.equals(alike.importance)
    assert (found.standard_error["shapley"] > 0).all()
    for own, words in ({"trees": 5}, "not of shapley"), ({"measure": "r2"}, "all methods"), (3, "a dict"):
        with pytest.raises(InputError, match=words):
            explain(SWISS, "Fertility", {"shapley": own})


def test_a_row_that_is_extreme_in_two_columns_is_named_once_for_a_predictor():
    cells = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "y"])
    cells.loc[50] = 60.5
    assert ["in plain R²" in note for note in explain(cells, "y").notes if "score of a" in note] == [True]
