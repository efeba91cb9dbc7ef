"""Relative Weights and CAR scores for groups and categories."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.linear_oracles import game_of, problems_of, random_tables
from varimp.methods.registry import METHODS
from varimp.methods.samples import Samples, single_players

PLAYERS = ((0, 1, 2), (3,), (4, 5), (6,))
each_method = pytest.mark.parametrize("method", ["relative_weights", "car"])


def scores(method, tables, players):
    return (
        METHODS[method]
        .score(Samples(*problems_of(tables), players), METHODS[method].options(), None)
        .importance
    )


@each_method
def test_scores_do_not_depend_on_how_a_player_is_coded(method):
    tables, rng = random_tables(4, 7), np.random.default_rng(0)
    recoded = tables.copy()
    for player in map(list, PLAYERS):
        recoded[:, :, player] = tables[:, :, player] @ rng.normal(size=(len(player), len(player)))
    found = scores(method, tables, PLAYERS)
    assert_allclose(scores(method, recoded, PLAYERS), found, rtol=0, atol=1e-10)
    assert_allclose(found.sum(axis=1), [game_of(table, PLAYERS)((0, 1, 2, 3)) for table in tables])


@each_method
def test_a_redundant_column_in_a_player_changes_nothing(method):
    tables = random_tables(4, 8)
    tables[:, :, 7] = -tables[:, :, :3].sum(axis=2)
    padded = ((0, 1, 2, 7), *PLAYERS[1:])
    assert_allclose(scores(method, tables, padded), scores(method, tables, PLAYERS), rtol=0, atol=1e-10)


@each_method
def test_a_player_of_copies_scores_as_its_one_column(method):
    tables = random_tables(4, 5)
    tables[:, :, 4] = 5 * tables[:, :, 0]
    found = scores(method, tables, ((0, 4), (1,), (2,), (3,)))
    assert_allclose(found, scores(method, tables, single_players(4)), rtol=0, atol=1e-10)


@each_method
def test_players_that_span_the_same_space_share_equally(method):
    tables = random_tables(4, 5)
    tables[:, :, 2:4] = tables[:, :, :2] @ [[1, 2], [-1, 3]]
    found = scores(method, tables, ((0, 1), (2, 3), (4,)))
    assert_allclose(found[:, 0], found[:, 1], rtol=0, atol=1e-10)
