"""Slow, obvious versions of the linear methods, and random problems to try them on."""

from functools import cache
from itertools import combinations, permutations
from math import comb, prod

import numpy as np

from varimp.methods.linear import classic
from varimp.methods.linear.pmvd import pmvd_scores
from varimp.methods.linear.relative_weights import relative_weights_scores
from varimp.methods.linear.shapley import shapley_scores

METHODS = {
    "shapley": shapley_scores,
    "relative_weights": relative_weights_scores,
    "squared_correlation": classic.squared_correlation_scores,
    "squared_beta": classic.squared_beta_scores,
    "product": classic.product_scores,
    "drop_one": classic.drop_one_scores,
    "car": classic.car_scores,
    "pmvd": pmvd_scores,
}


def random_tables(count, predictors):
    """Correlated columns with the outcome last, as (table, row, column)."""
    random = np.random.default_rng([count, predictors])
    rows = 3 * predictors + 10
    return random.normal(size=(count, rows, predictors + 1)) + random.normal(size=(count, rows, 1))


def problems_of(tables):
    joint = np.array([np.corrcoef(table.T) for table in tables])
    return joint[:, :-1, :-1].copy(), joint[:, -1, :-1].copy()


def random_problems(count, predictors):
    return problems_of(random_tables(count, predictors))


def game_of(table, players):
    """R² by least squares on the rows, for a sorted tuple of players' places."""
    centred = table - table.mean(axis=0)
    scaled = centred / np.linalg.norm(centred, axis=0)

    @cache
    def r_squared(places):
        design = scaled[:, [column for place in places for column in players[place]]]
        return np.sum((design @ np.linalg.lstsq(design, scaled[:, -1], rcond=1e-9)[0]) ** 2)

    return r_squared


def slow_shapley(game, count):
    return [
        sum(
            (game(tuple(sorted((*subset, player)))) - game(subset)) / (count * comb(count - 1, size))
            for size in range(count)
            for subset in combinations([other for other in range(count) if other != player], size)
        )
        for player in range(count)
    ]


def slow_drop_one(game, count):
    everyone = tuple(range(count))
    return [game(everyone) - game(everyone[:player] + everyone[player + 1 :]) for player in everyone]


def slow_pmvd(game, count):
    """Gains averaged over all orders of entry, each weighted by 1 / Π (R² still to come)."""
    values, total = np.zeros(count), 0
    for order in permutations(range(count)):
        fits = np.array([game(tuple(sorted(order[:size]))) for size in range(count + 1)])
        weight = 1 / prod(fits[-1] - fits[1:-1])
        values[list(order)] += weight * np.diff(fits)
        total += weight
    return values / total


def slow_relative_weights(table):
    """Johnson's own route, through the singular value decomposition of the rows."""
    centred = table - table.mean(axis=0)
    scaled = centred / np.linalg.norm(centred, axis=0)
    left, values, right = np.linalg.svd(scaled[:, :-1], full_matrices=False)
    orthogonal = left[:, values > 1e-9] @ right[values > 1e-9]
    return (scaled[:, :-1].T @ orthogonal) ** 2 @ (orthogonal.T @ scaled[:, -1]) ** 2
