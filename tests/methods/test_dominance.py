"""Dominance against R's domir and against a least-squares fit of every subset."""

from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.linear_oracles import game_of, problems_of, random_problems, random_tables
from tests.methods.test_linear_reference import CASES, case_samples
from varimp.base.errors import InputError
from varimp.methods.linear.dominance import dominance
from varimp.methods.linear.shapley import shapley_scores
from varimp.methods.samples import Samples, single_players


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "conditional_dominance" in case])
def test_dominance_matches_r(name):
    case = CASES[name]
    found, names = dominance(case_samples(case)), np.array(list(case["importance"]["shapley"]))
    for place, player in enumerate(names):
        assert_allclose(
            found.conditional[0, place], case["conditional_dominance"][player], rtol=0, atol=1e-10
        )
        assert_allclose(found.importance[0, place], case["importance"]["shapley"][player], rtol=0, atol=1e-10)
        assert set(names[found.complete[0, place]]) == set(case["completely_dominates"][player])


PAIRS = ((0, 7), (1, 2), (3, 8), (4, 6), (5, 9), (10, 11))


@pytest.mark.parametrize(
    "players", [single_players(7), ((4, 1, 3), (0,), (2, 5), (6,), (7, 8)), ((0, 1),), PAIRS]
)
def test_dominance_equals_a_fit_of_every_subset_where_columns_are_dependent(players):
    tables = random_tables(3, 12)
    tables[:, :, 6] = 3 * tables[:, :, 0]
    tables[:, :, 3] = tables[:, :, 1] - tables[:, :, 2]
    found, everyone = dominance(Samples(*problems_of(tables), players)), set(range(len(players)))
    for place, table in enumerate(tables):
        game = game_of(table, players)

        def gains(player, others, size, game=game):
            subsets = combinations(sorted(others), size)
            return np.array([game(tuple(sorted((*each, player)))) - game(each) for each in subsets])

        for player in everyone:
            means = [gains(player, everyone - {player}, size).mean() for size in range(len(players))]
            assert_allclose(found.conditional[place, player], means, rtol=0, atol=1e-10)
        for a, b in permutations(everyone, 2):
            others, sizes = everyone - {a, b}, range(len(players) - 1)
            leads = np.concatenate([gains(a, others, size) - gains(b, others, size) for size in sizes])
            assert found.complete[place, a, b] == (leads.min() > -1e-11 and leads.max() > 1e-11)


def test_many_blocks_give_shapley_values_whatever_the_workers():
    samples = Samples(*random_problems(1, 22), (*single_players(20), (20, 21)))
    alone, together = dominance(samples), dominance(replace(samples, workers=3))
    assert_allclose(alone.importance, shapley_scores(samples).importance, rtol=0, atol=1e-12)
    assert_array_equal(alone.conditional, together.conditional)
    assert_array_equal(alone.complete, together.complete)


def test_too_many_predictors_are_refused():
    with pytest.raises(InputError, match="at most 30 predictors, not 31"):
        dominance(Samples(np.eye(31)[None], np.zeros((1, 31)), single_players(31)))
