"""The indices of a game: Shapley values of players, and strengths of pairs and triples.

The index of a set T of k players is its top-order Faith-Shap index, divided by 2^(k-1) so that it is a
coefficient of ±1 indicators in one player's gain:

    index(T) = Σ over subsets S of (-1)^|T - S| · B(t + k, p - t) / (2^(k-1) B(k, k)) · v(S),   t = |S - T|

Subsets and sets of players are rows of flags.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from varimp.base.arrays import Flags, Floats, Integers


@dataclass(frozen=True)
class SetIndices:
    """The indices of some sets of players, all of one size."""

    members: Integers  # (set, member)
    value: Floats
    error: Floats  # standard errors
    degrees: Floats  # of freedom, of each standard error

    @classmethod
    def exact(cls, members: Integers, value: Floats) -> "SetIndices":
        return cls(members, value, np.zeros(len(value)), np.full(len(value), np.inf))


@dataclass(frozen=True)
class Indices:
    shapley: SetIndices
    pairs: SetIndices
    triples: SetIndices
    explained: Floats  # by player: the share of the variance of its gain that its pairs explain

    @property
    def by_order(self) -> tuple[SetIndices, SetIndices, SetIndices]:
        return self.shapley, self.pairs, self.triples


def sets_of(size: int, players: int) -> Integers:
    """All sets of that many players, as (set, member)."""
    return np.array([*combinations(range(players), size)], np.int64).reshape(-1, size)


def as_flags(members: Integers, players: int) -> Flags:
    flags = np.zeros((len(members), players), np.bool_)
    np.put_along_axis(flags, members, True, axis=1)
    return flags


def as_matrix(members: Integers, values: Floats, players: int) -> Floats:
    """The symmetric matrix of the pairs' values, with zeros on its diagonal."""
    matrix = np.zeros((players, players))
    matrix[members[:, 0], members[:, 1]] = values
    return matrix + matrix.T


def first_of_each(sets: Flags) -> Integers:
    """Where each distinct row first appears."""
    packed = np.ascontiguousarray(np.packbits(sets, axis=1))
    return np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True)[1]


def overlaps(first: Flags, second: Flags) -> Integers:
    """How many players each of the first sets shares with each of the second."""
    return (first.astype(np.float32) @ second.T.astype(np.float32)).astype(np.int64)


def value_weights(order: int, players: int) -> Floats:
    """The weight of a subset's value in an index, by the subset's size and its overlap with the set."""
    from scipy.special import betaln  # slow to load, and most runs refit no forests

    shared = np.arange(order + 1)
    others = np.arange(players + 1)[:, None] - shared
    possible = (others >= 0) & (others <= players - order)
    others = others * possible
    chance = np.exp(betaln(others + order, players - others) - betaln(order, order))
    weights: Floats = possible * (-1.0) ** (order - shared) * chance / 2 ** (order - 1)
    return weights
