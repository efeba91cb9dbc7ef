"""A smooth stand-in for a game, whose indices are known exactly.

Half the sum of a complementary pair's values holds the game's even terms, and half the difference its odd
ones, so the two are fitted apart. A product of many players is expected to matter as far as the pairs among
them do, which picks a few hundred from the 2^p. Terms that change with the subset's size stand for what the
many weak players do together.
"""

from dataclasses import dataclass

import numpy as np

from varimp.base.arrays import Flags, Floats
from varimp.games.indices import as_flags, as_matrix, sets_of
from varimp.games.pair_design import first_of_each
from varimp.games.ridge import Ridge, fit_ridge
from varimp.games.terms import Terms

_MOST_PAIRS, _MOST_SIZED_PAIRS, _MOST_PRODUCTS, _MOST_FACTORS = 800, 160, 250, 8
_LEADING_PLAYERS = 24  # only these enter products of three or more
_HEREDITY, _DECAY = 0.6, 0.3  # how a product's prior variance follows its pairs, and falls with each factor
_PREDICTED_AT_ONCE = 2048


@dataclass(frozen=True)
class Surrogate:
    even: Ridge
    odd: Ridge
    affinity: Floats  # (player, player): the log of each pair's strength, at most 0

    def predict(self, subsets: Flags) -> Floats:
        blocks = np.array_split(subsets, 1 + len(subsets) // _PREDICTED_AT_ONCE)
        return np.concatenate([self.even.predict(block) + self.odd.predict(block) for block in blocks])


def fit_surrogate(subsets: Flags, even: Floats, odd: Floats, weights: Floats) -> Surrogate:
    """From the half sums and half differences of complementary pairs, weighted by their batches."""
    players = subsets.shape[1]
    fullness = np.linspace(-1, 1, players + 1)[None]
    flat, each_size = np.ones_like(fullness), np.eye(players + 1)[: players // 2 + 1]
    nobody, everyone = np.zeros((1, players), np.bool_), np.eye(players, dtype=np.bool_)

    singles = Terms(everyone, flat, np.ones(players))
    linear = fit_ridge(subsets, odd, weights, [singles])
    standing = np.abs(linear.coefficients) + 2 * linear.resolution

    members = sets_of(2, players)
    members = members[np.argsort(-standing[members].prod(axis=1), kind="stable")[:_MOST_PAIRS]]
    pairs = Terms(as_flags(members, players), flat, standing[members].prod(axis=1))
    plain = [pairs, Terms(nobody, flat, np.ones(1))]

    def affinity_with(more: list[Terms]) -> Floats:
        fit = fit_ridge(subsets, even, weights, plain + more)
        squares = as_matrix(members, fit.coefficients[: len(pairs)] ** 2, players) + fit.resolution**2
        logs: Floats = np.log(squares / squares.max()) / 2 * ~everyone
        return logs

    def higher_terms(affinity: Floats, is_odd: bool) -> list[Terms]:
        sized = slice(_MOST_SIZED_PAIRS)
        return [
            Terms(nobody, each_size + (-1) ** is_odd * each_size[:, ::-1], np.ones(1)),
            Terms(everyone, fullness ** np.array([[1 + is_odd], [3 + is_odd]]), np.ones(players)),
            Terms(pairs.factors[sized], fullness ** (2 - is_odd), pairs.prior[sized]),
            *_likely_products(affinity, standing, is_odd, min(_MOST_PRODUCTS, 2 * len(subsets))),
        ]

    affinity = affinity_with(higher_terms(affinity_with([]), is_odd=False))
    return Surrogate(
        fit_ridge(subsets, even, weights, plain + higher_terms(affinity, is_odd=False)),
        fit_ridge(subsets, odd, weights, [singles, *higher_terms(affinity, is_odd=True)]),
        affinity,
    )


def most_promising(products: Flags, affinity: Floats, most: int) -> Flags:
    return products[np.argsort(-_promise(products, affinity), kind="stable")[:most]]


def _promise(products: Flags, affinity: Floats) -> Floats:
    """The prior variance of each product, from the geometric mean of the strengths of its pairs."""
    factors = products.sum(axis=1)
    inherited = ((products @ affinity) * products).sum(axis=1) / (factors - 1)
    variances: Floats = np.exp(_HEREDITY * inherited) * _DECAY**factors
    return variances


def _likely_products(affinity: Floats, standing: Floats, is_odd: bool, most: int) -> list[Terms]:
    """The most promising even or odd products of three or more, grown one factor at a time."""
    players = len(standing)
    singles = as_flags(np.argsort(-standing, kind="stable")[:_LEADING_PLAYERS, None], players)
    level, found = singles, [singles[:0]]
    for factors in range(2, min(_MOST_FACTORS, len(singles)) + 1):
        grown = (level[:, None] | singles).reshape(-1, players)
        grown = grown[grown.sum(axis=1) == factors]
        level = most_promising(grown[first_of_each(grown)], affinity, most)
        if factors > 2 and factors % 2 == is_odd:
            found.append(level)
    chosen = most_promising(np.concatenate(found), affinity, most)
    families = [chosen[chosen.sum(axis=1) == factors] for factors in range(3, _MOST_FACTORS + 1)]
    return [Terms(each, np.ones((1, players + 1)), _promise(each, affinity)) for each in families]
