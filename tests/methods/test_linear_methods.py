"""The linear methods against slow, obvious versions, and the promises that studies rely on."""

import _thread
import threading
import time
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.linear_oracles import (
    METHODS,
    game_of,
    problems_of,
    random_problems,
    random_tables,
    slow_drop_one,
    slow_pmvd,
    slow_relative_weights,
    slow_shapley,
)
from varimp.base.errors import InputError
from varimp.methods.linear.pmvd import PMVD_MAX_PREDICTORS
from varimp.methods.linear.relative_weights import relative_weights
from varimp.methods.linear.shapley import shapley
from varimp.methods.samples import Samples, single_players

SLOW = {"shapley": slow_shapley, "drop_one": slow_drop_one, "pmvd": slow_pmvd}
GROUPINGS = [
    ((0, 1, 2, 3),),
    ((4, 0), (1, 2, 3)),
    ((5,), (0, 3), (1,), (2, 6, 7, 8), (4,)),
    ((1,), (3,)),
    ((0, 1), (2,), (3,), (4, 5), (6,), (7,)),
    ((0, 1), (2,), (3,), (4,), (5,), (6,), (7,)),
]


def scores(method, tables, players=None):
    return METHODS[method](Samples(*problems_of(tables), players or single_players(tables.shape[2] - 1)))


def assert_matches_slow_version(method, tables, players=None, tolerance=1e-12):
    players = players or single_players(tables.shape[2] - 1)
    expected = [SLOW[method](game_of(table, players), len(players)) for table in tables]
    assert_allclose(scores(method, tables, players).importance, expected, rtol=0, atol=tolerance)


def dependent_tables(count, predictors, noise=0.0):
    """The first predictor copies the last, and the second is a sum of two others."""
    tables = random_tables(count, predictors)
    tables[..., 0] = noise * tables[..., 0] - 3 * tables[..., -2]
    tables[..., 1] = noise * tables[..., 1] + tables[..., 2] + 0.3 * tables[..., 3]
    return tables


def independent_blocks(*sizes):
    """A large problem whose Shapley values are those of its small, uncorrelated parts."""
    correlations, validities, values = np.zeros((sum(sizes), sum(sizes))), [], []
    for size in sizes:
        (matrix,), (vector,) = random_problems(1, size)
        span = slice(len(validities), len(validities) + size)
        correlations[span, span] = matrix
        validities.extend(vector / np.sqrt(len(sizes)))
        values.extend(shapley(matrix, validities[span]))
    order = np.random.default_rng(0).permutation(sum(sizes))
    return correlations[order][:, order], np.array(validities)[order], np.array(values)[order]


@pytest.mark.parametrize("method", SLOW)
@pytest.mark.parametrize("predictors", range(1, 7))
def test_games_match_a_solve_per_subset(method, predictors):
    assert_matches_slow_version(method, random_tables(3, predictors))


@pytest.mark.parametrize("method", SLOW)
@pytest.mark.parametrize("players", GROUPINGS)
def test_a_group_is_one_player_and_other_columns_are_ignored(method, players):
    assert_matches_slow_version(method, random_tables(2, 9), players)


def test_shapley_matches_a_solve_per_subset_when_lanes_share_a_sample():
    players = ((14, 2), (0, 15, 16), *((column,) for column in (1, *range(3, 14))))
    assert_matches_slow_version("shapley", dependent_tables(1, 17), players)


@pytest.mark.parametrize("method", ["shapley", "drop_one"])
@pytest.mark.parametrize(("noise", "tolerance"), [(0, 1e-12), (1e-2, 1e-10), (1e-4, 1e-6)])
def test_dependent_predictors_get_the_rank_aware_game(method, noise, tolerance):
    assert_matches_slow_version(method, dependent_tables(5, 8, noise), tolerance=tolerance)


@pytest.mark.parametrize(
    "tables",
    [
        random_tables(3, 1),
        random_tables(3, 7),
        random_tables(3, 30),
        random_tables(1, 70),
        dependent_tables(3, 8),
    ],
)
def test_relative_weights_match_johnsons_route(tables):
    expected = [slow_relative_weights(table) for table in tables]
    assert_allclose(relative_weights(*problems_of(tables)), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("method", [shapley, relative_weights])
def test_copies_share_equally(method):
    assert_allclose(method(np.ones((3, 3)), [0.6] * 3), [0.12] * 3)


def test_a_groups_product_is_the_sum_of_its_columns():
    method, tables, players = "product", random_tables(2, 9), GROUPINGS[2]
    columns = scores(method, tables).importance
    expected = np.transpose([columns[:, player].sum(axis=1) for player in players])
    assert_allclose(scores(method, tables, players).importance, expected, rtol=0, atol=1e-13)


def test_squared_beta_refuses_groups():
    with pytest.raises(InputError, match="group or a category"):
        scores("squared_beta", random_tables(1, 4), GROUPINGS[0])


@pytest.mark.parametrize("method", ["squared_beta", "product", "pmvd"])
def test_methods_that_need_coefficients_fail_on_singular_samples_only(method):
    result = scores(method, np.concatenate([random_tables(2, 6), dependent_tables(1, 6)]))
    assert list(result.failures) == [2]
    assert "linearly dependent" in result.failures[2]
    assert np.isfinite(result.importance[:2]).all()
    assert np.isnan(result.importance[2]).all()


@pytest.mark.parametrize("small", [0, 1e-9])
@pytest.mark.parametrize("correlated", [False, True])
def test_pmvd_treats_predictors_with_zero_coefficients_as_absent(small, correlated):
    correlations = random_problems(1, 16)[0] if correlated else np.eye(16)[None]
    useful = [2, 7, 11]
    coefficients = np.full(16, float(small))
    coefficients[useful] = 0.3, -0.2, 0.4
    validities = correlations @ coefficients
    expected = np.zeros((1, 16))
    expected[:, useful] = METHODS["pmvd"](Samples(correlations, validities, ((2,), (7,), (11,)))).importance
    values = METHODS["pmvd"](Samples(correlations, validities, single_players(16))).importance
    assert_allclose(values, expected, rtol=0, atol=1e-13)


def test_pmvd_states_its_limit():
    with pytest.raises(InputError, match=f"at most {PMVD_MAX_PREDICTORS} predictors"):
        scores("pmvd", random_tables(1, PMVD_MAX_PREDICTORS + 1))


@pytest.mark.parametrize("method", METHODS)
def test_an_unrelated_outcome_gives_zeros(method):
    samples = Samples(random_problems(2, 6)[0], np.zeros((2, 6)), single_players(6))
    assert_array_equal(METHODS[method](samples).importance, np.zeros((2, 6)))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "players", [single_players(5), single_players(14), GROUPINGS[2], ((0,), tuple(range(1, 27)))]
)
def test_scores_do_not_depend_on_how_a_batch_is_split(method, players):
    columns = sum(map(len, players))
    players = single_players(min(columns, 9)) if method == "squared_beta" else players
    tables = np.concatenate([random_tables(66, columns), dependent_tables(4, columns)])
    whole = scores(method, tables, players).importance
    parts = [scores(method, part, players).importance for part in np.split(tables, [1, 2, 7, 67, 69])]
    assert whole.tobytes() == np.concatenate(parts).tobytes()


def test_shapley_in_blocks_is_right_and_identical_for_any_worker_count():
    correlations, validities, expected = independent_blocks(8, 9, 10)
    values = shapley(correlations, validities, workers=1)
    assert_allclose(values, expected, rtol=0, atol=1e-12)
    assert_array_equal(shapley(correlations, validities, workers=3), values)


def test_a_long_stack_is_spread_over_threads_in_order():
    correlations, validities = random_problems(9, 23)
    expected = [shapley(*problem) for problem in zip(correlations, validities, strict=True)]
    assert_array_equal(shapley(correlations, validities, workers=2), expected)


def test_relative_weights_of_a_long_stack_are_identical_for_any_worker_count():
    correlations, validities = random_problems(700, 50)
    values = relative_weights(correlations, validities, workers=3)
    assert_array_equal(values, relative_weights(correlations, validities, workers=1))
    assert_array_equal(values[-1], relative_weights(correlations[-1], validities[-1]))


def test_shapley_memory_does_not_grow_with_the_number_of_subsets():
    def peak_bytes(predictors):
        problem = random_problems(1, predictors)
        tracemalloc.start()
        shapley(*problem, workers=1)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    shapley([[1]], [0.5])
    assert peak_bytes(28) < 4 * peak_bytes(21) < 20e6


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_a_long_shapley_run(workers):
    shapley([[1]], [0.5])
    problem, start = random_problems(1, 37), time.monotonic()
    interrupt = threading.Timer(0.1, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        interrupt.start()
        shapley(*problem, workers=workers)
    assert time.monotonic() - start < 5
