"""forest_permutation on a user's arrays."""

import numpy as np
import pandas as pd
import pytest

from varimp.base.errors import InputError
from varimp.methods.forest.public import forest_permutation

_random = np.random.default_rng(0)
X = np.round(_random.normal(size=(300, 4)) * [1000, 30, 3, 1])
y = X @ [0.001, 0.02, 0.1, 0] + _random.normal(size=300)


def importance(predictors=X, outcome=y, **options):
    return forest_permutation(predictors, outcome, **{"trees": 40, **options}).importance


def test_result_is_identical_for_any_number_of_workers():
    first, *others = (forest_permutation(X, y, 1000, workers=workers) for workers in (1, 2, 5, None))
    for other in others:
        assert np.array_equal(first.importance, other.importance)
        assert np.array_equal(first.standard_error, other.standard_error)
        assert first.oob_r2 == other.oob_r2


def test_seed_decides_the_result():
    assert np.array_equal(importance(seed=1), importance(seed=np.int64(1)))
    assert not np.array_equal(importance(seed=1), importance(seed=2))


@pytest.mark.parametrize(
    ("scale", "offset"),
    [(1e-8, 0), (1e8, 0), (1, 1e9), (0.1, 1e9), (0.1, 0.7), (1e200, 0), (1e-200, 0), (4e304, 0)],
)
def test_units_change_nothing_but_rounding(scale, offset):
    assert np.array_equal(importance(X * scale + offset), importance())
    assert importance(X, y * scale + offset) == pytest.approx(importance(), abs=1e-5)


def test_neighbouring_doubles_are_told_apart():
    step = X[:, 3] > 0
    assert forest_permutation(1 + step[:, None] * np.finfo(float).eps, step, 10).oob_r2 == pytest.approx(1)


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        lambda values: pd.DataFrame(values).convert_dtypes(),
        lambda values: values.astype(np.int16),
        lambda values: values.astype(">f4"),
        lambda values: values.repeat(2, axis=0)[::2],
        lambda values: np.broadcast_to(values, values.shape),
    ],
)
def test_any_container_type_or_layout_gives_the_same_result(form):
    whole = np.round(10 * y)
    assert np.array_equal(importance(form(X), form(whole)), importance(X, whole))


def test_input_is_left_unchanged():
    predictors, outcome = np.asfortranarray(X), y.copy()
    importance(predictors, outcome)
    assert np.array_equal(predictors, X)
    assert np.array_equal(outcome, y)


def test_constant_predictor_scores_zero():
    assert importance(X * [1, 1, 0, 1])[2] == 0


def test_single_tree_has_no_standard_error():
    assert np.isnan(forest_permutation(X, y, 1).standard_error).all()


def test_result_prints_a_line_for_each_named_predictor():
    result = forest_permutation(pd.DataFrame(X, columns=["price", "size", "age", "floor"]), y, 10)
    title, _, first, *rest = repr(result).splitlines()
    assert f"{result.oob_r2:.4f}" in title
    assert first.split() == ["price", f"{result.importance[0]:.4f}", f"{result.standard_error[0]:.4f}"]
    assert len(rest) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"predictors": X * [1, np.nan, 1, 1]}, "column x2: row 0"),
        ({"predictors": np.ma.masked_equal(X, X[0, 0])}, "column x1: row 0"),
        ({"outcome": np.r_[y[:-1], np.inf]}, "y: row 299"),
        ({"predictors": X[:, 0]}, "X has shape"),
        ({"predictors": X[:, :0]}, "X has shape"),
        ({"outcome": y[1:]}, "300 rows"),
        ({"predictors": [[1, 2], [3]]}, "real numbers"),
        ({"predictors": pd.DataFrame({"town": ["Ayr"] * 300})}, "Ayr"),
        ({"predictors": X + 1j}, "real numbers"),
        ({"outcome": np.full(300, 0.1)}, "constant"),
        ({"predictors": X[:9], "outcome": y[:9]}, "9 rows are too few"),
        ({"predictors": X[:0], "outcome": y[:0]}, "0 rows are too few"),
        ({"trees": 0}, "trees=0"),
        ({"trees": 2.5}, "trees=2.5"),
        ({"min_leaf": True}, "min_leaf=True"),
        ({"max_depth": 0}, "max_depth=0"),
        ({"features_per_split": 5}, "features_per_split: 5 is more"),
        ({"features_per_split": 1.5}, "a fraction"),
        ({"features_per_split": "log2"}, "'sqrt' or 'all'"),
        ({"seed": -1}, "seed=-1"),
        ({"workers": 0}, "workers is 0"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        importance(**arguments)
