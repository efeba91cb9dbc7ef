"""All methods take the same columns for dependent, however near the limit they lie."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import varimp
from tests.paths import TESTS

TABLES = TESTS / "tables"
SPLITS = ["shapley", "relative_weights", "car"]


def test_one_area_in_two_units_is_one_area():
    found = varimp.explain(TABLES / "two_units.csv", "y", SPLITS)
    alone = varimp.explain(TABLES / "two_units.csv", "y", exclude="sqm")
    assert found.r2 == pytest.approx(alone.r2, abs=1e-5)
    assert_allclose(found.importance.sum(), found.r2, atol=1e-9)
    assert [note.split(".")[0] for note in found.notes] == ["Exactly dependent: sqft and sqm"]
    assert found.direction["age"] == "-"


@pytest.mark.parametrize("noise", np.geomspace(1e-7, 3e-4, 12))
@pytest.mark.parametrize("options", [{}, {"controls": "a"}, {"groups": {"ab": ["a", "b"]}}])
def test_methods_agree_at_any_distance_from_dependence(noise, options):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(40, 5)) + 2 * rng.normal(size=(40, 1)), columns=list("abcdy"))
    table["total"] = table.a + 2 * table.b + noise * rng.normal(size=40)
    found = varimp.explain(table, "y", SPLITS, dominance=True, **options)
    gain = found.r2 - (found.controls_r2 or 0)
    assert_allclose(found.importance.sum(), gain, atol=1e-6)
    assert varimp.interplay(table, "y", "linear", **options).shapley.sum() == pytest.approx(gain, abs=1e-6)
    named = [note.split(".")[0].removeprefix("Exactly dependent: ") for note in found.notes]
    assert not {"c", "d"} & {word.strip(",") for note in named for word in note.split()}

    joint = table[[*"abcd", "total", "y"]].corr().to_numpy()
    totals = [
        each(joint[:-1, :-1], joint[-1, :-1]).sum() for each in (varimp.shapley, varimp.relative_weights)
    ]
    assert_allclose(totals, found.plain_r2, atol=1e-6)
