"""Vectors check no bounds, so this checks that kernels stay in their rooms and read only what they wrote."""

import sys

import numpy as np
import pytest

import varimp
from tests.analysis.test_analysis import dataset
from tests.linear_oracles import random_problems
from tests.population_cases import mean_sd, population, streams, validities
from varimp.jit.memory import empty_vectors as empty_vectors_of_varimp
from varimp.jit.vectors import LANES
from varimp.methods.linear.chance import Chance
from varimp.methods.linear.dominance import dominance
from varimp.methods.linear.shapley import shapley_scores
from varimp.methods.registry import METHODS
from varimp.methods.samples import Samples, single_players
from varimp.populations.normal.sample import draw_samples

COUNT = LANES + 1
MARGIN = 8 * LANES


def in_rooms_that_hold(number, compute):
    """Every room starts full of the number, and so do margins around it, which must stay so."""
    usual, memories = empty_vectors_of_varimp, []

    def empty_vectors(count):
        memories.append(np.full(count * LANES + 2 * MARGIN, number))
        return memories[-1][MARGIN:-MARGIN]

    with pytest.MonkeyPatch.context() as patch:
        for name, module in list(sys.modules.items()):
            if name.startswith("varimp.") and vars(module).get("empty_vectors") is usual:
                patch.setattr(module, "empty_vectors", empty_vectors)
        results = [np.asarray(each).tobytes() for each in compute()]
    assert memories
    for memory in memories:
        np.testing.assert_array_equal([memory[:MARGIN], memory[-MARGIN:]], number)
    return results


def assert_keeps_to_its_rooms(compute):
    list(compute())  # imports what is imported on first use
    assert in_rooms_that_hold(np.nan, compute) == in_rooms_that_hold(0.37, compute)


@pytest.mark.parametrize(
    "settings",
    [
        {"predictors": 2},
        {"predictors": 3, "outcome": validities(0.3, 0.2), "measurement": {"reliability": 0.8, "points": 3}},
        {"predictors": 4, "correlations": mean_sd(0.2, 0.3), "nonlinear": {"products": 0.2, "squares": 0.1}},
        {"predictors": 7, "correlations": mean_sd(0.1, 0.5), "measurement": {"outcome_reliability": 0.5}},
    ],
)
def test_draws_keep_to_their_rooms(settings):
    def compute():
        chosen = population(**settings)
        drawn = chosen.draw(streams(COUNT))
        samples, r2, _ = draw_samples(chosen, drawn, 12, streams(COUNT, "2"))
        return (
            drawn.correlations,
            drawn.r2,
            samples.correlations,
            samples.validities,
            r2,
            samples.rows(0).outcome,
        )

    assert_keeps_to_its_rooms(compute)


@pytest.mark.parametrize(
    ("columns", "players"),
    [
        *((size, tuple((column,) for column in range(size))) for size in (1, 2, 3, 6, 14)),
        (3, ((0, 1, 2),)),
        (9, ((4,),)),
        (9, ((0, 8), (2,), (3, 4, 5), (6,), (7,))),
    ],
)
def test_linear_methods_keep_to_their_rooms(columns, players):
    correlations, validities = random_problems(COUNT, columns)[:2]

    def compute():
        yield varimp.relative_weights(correlations, validities)
        for name in "shapley", "car":
            yield METHODS[name].truth(Samples(correlations, validities, players)).importance
        yield from vars(dominance(Samples(correlations[:1], validities[:1], players))).values()

    assert_keeps_to_its_rooms(compute)


@pytest.mark.parametrize("size", [1, 3, 6, 14])
def test_adjusted_r2_keeps_to_its_rooms(size):
    samples = Samples(*random_problems(COUNT, size), single_players(size))
    chance = Chance.among_rows(100, COUNT, size)

    def compute():
        yield shapley_scores(samples, chance).importance
        yield from vars(dominance(samples, chance)).values()

    assert_keeps_to_its_rooms(compute)


@pytest.mark.parametrize("predictors", [1, 2, 9])
def test_tables_keep_to_their_rooms(predictors):
    scores, truth = np.random.default_rng(0).integers(3, size=(2, 2, 3, COUNT, predictors)).astype(float)
    scores[1, 0, 5] = np.nan
    results = dataset(scores, truth)
    tables = varimp.agreement, varimp.accuracy, varimp.summary
    assert_keeps_to_its_rooms(lambda: [table(results).select_dtypes("number") for table in tables])
