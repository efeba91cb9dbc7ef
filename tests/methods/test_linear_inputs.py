"""What the public array functions accept, and how they refuse the rest."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.linear_oracles import random_problems
from varimp.base.errors import InputError
from varimp.methods.linear.relative_weights import relative_weights
from varimp.methods.linear.shapley import shapley

both_methods = pytest.mark.parametrize("method", [shapley, relative_weights])
PAIR = [[1, 0.5], [0.5, 1]]


@both_methods
def test_stacks_broadcast(method):
    correlations, validities = random_problems(3, 4)[0], np.array([[[0.1, 0.2, 0.1, 0]], [[0.1] * 4]])
    expected = [[method(matrix, vector) for matrix in correlations] for (vector,) in validities]
    assert_array_equal(method(correlations, validities), expected)


@both_methods
def test_edge_cases_are_accepted(method):
    assert_allclose(method([[1]], [-0.5]), [0.25])
    assert_allclose(method(np.eye(2, dtype=int), [0.6, 0.8]), [0.36, 0.64])
    assert method(np.empty((2, 0, 3, 3)), [0, 0, 0]).shape == (2, 0, 3)
    frozen = np.asfortranarray(PAIR, np.float32)
    frozen.flags.writeable = False
    assert_array_equal(method(frozen, (0.1, 0.2)), method(PAIR, [0.1, 0.2]))


@both_methods
@pytest.mark.parametrize(
    ("correlations", "validities", "message"),
    [
        ([1, 0.5], [0.1, 0.1], "square matrix"),
        (np.empty((0, 0)), [], "at least one predictor"),
        (PAIR, [0.1], "has 2 predictors"),
        (PAIR, 0.1, "has 2 predictors"),
        ([PAIR] * 2, [[0.1, 0.1]] * 3, "does not match"),
        ([[1, 0.5], [1]], [0.1, 0.1], "real numbers"),
        (PAIR, ["high", "low"], "real numbers"),
        (PAIR, np.array([0.1j, 0]), "real numbers"),
        ([[1, np.nan], [0.5, 1]], [0.1, 0.1], r"^correlations\[0, 1\] is nan"),
        (PAIR, [0.1, np.inf], r"validities\[1\] is inf"),
        (PAIR, [np.nan, 0.1], r"validities\[0\] is nan"),
        ([[1, 0.4], [0.5, 1]], [0.1, 0.1], r"differs from correlations\[1, 0\]"),
        ([[1, 0.5], [0.5, 2]], [0.1, 0.1], "diagonal must be 1"),
        (1.6 * np.eye(3) - 0.6, [0, 0, 0], "not positive semi-definite"),
        (PAIR, [0.7, -0.7], "R² > 1"),
        (np.ones((2, 2)), [0.3, 0.4], "R² > 1"),
        (np.eye(50), [0.2] * 50, "R² > 1"),
    ],
)
def test_bad_input_is_refused_with_its_cause(method, correlations, validities, message):
    with pytest.raises(InputError, match=message):
        method(correlations, validities)


@both_methods
def test_a_refusal_names_the_place_in_the_stack(method):
    validities = np.zeros((3, 50, 2))
    validities[2, 41] = 0.9, -0.9
    with pytest.raises(InputError, match=r"At \[2, 41\] in the stack"):
        method(PAIR, validities)


def test_shapley_refuses_work_that_would_never_finish():
    with pytest.raises(InputError, match="limit is 40"):
        shapley(np.eye(41), np.zeros(41))


@pytest.mark.parametrize("workers", [0, -1, 1.5])
def test_shapley_refuses_an_impossible_worker_count(workers):
    with pytest.raises(InputError, match="workers"):
        shapley(PAIR, [0.1, 0.1], workers=workers)


def test_the_array_functions_import_no_heavy_library():
    script = (
        "import sys, varimp.methods.linear.shapley, varimp.methods.linear.relative_weights;"
        "print(sorted({'pandas', 'pydantic', 'scipy.linalg', 'scipy.stats'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize("predictors", [2, 5, 12])
@pytest.mark.parametrize("place", [0, 15, 16, 36])
def test_singular_samples_pass_and_one_just_beyond_them_is_found_in_a_stack(predictors, place):
    factors = np.random.default_rng(place).normal(size=(37, predictors + 1, max(1, predictors - 2)))
    factors /= np.linalg.norm(factors, axis=2, keepdims=True)
    joint = factors @ factors.mT
    assert shapley(joint[:, :-1, :-1], joint[:, -1, :-1]).sum(axis=1) == pytest.approx(1, abs=1e-7)
    joint[place] += 1e-9 * (joint[place] - np.eye(predictors + 1))
    with pytest.raises(InputError, match=rf"At \[{place}\] in the stack"):
        shapley(joint[:, :-1, :-1], joint[:, -1, :-1])
