"""Games with known indices: a product of some players' ±1 indicators, times a function of size."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial.polynomial import polypow

from varimp.base.arrays import Flags, Floats
from varimp.games.indices import overlaps, value_weights


@dataclass(frozen=True)
class Terms:
    """A family of terms with equally many factors. Each set of factors comes with each profile."""

    factors: Flags  # (set, player)
    profiles: Floats  # (profile, size of the subset)
    prior: Floats  # by set: the variance expected of a coefficient, up to a factor for the family

    def __len__(self) -> int:
        return len(self.factors) * len(self.profiles)

    def values(self, subsets: Flags) -> Floats:
        """(subset, term)"""
        signs = 1.0 - 2 * (overlaps(~subsets, self.factors) & 1)
        values: Floats = signs[:, :, None] * self.profiles.T[subsets.sum(axis=1), None]
        return values.reshape(len(subsets), -1)

    def indices(self, sets: Flags) -> Floats:
        """(set, term), for sets of one size."""
        by_size = _weights_by_size(int(sets[0].sum()), int(self.factors[0].sum()), sets.shape[1])
        return (by_size @ self.profiles.T)[overlaps(sets, self.factors)].reshape(len(sets), -1)


@cache
def _weights_by_size(order: int, factors: int, players: int) -> Floats:
    """What the subsets of each size add to an index of a product, as (factors within the set, size)."""
    weights, by_value = np.zeros((order + 1, players + 1)), value_weights(order, players)
    for shared in range(max(order + factors - players, 0), min(order, factors) + 1):
        outside = _signed_counts(players - order, factors - shared)
        for members, count in enumerate(_signed_counts(order, shared)):
            sizes = slice(members, members + len(outside))
            weights[shared, sizes] += count * outside * by_value[sizes, members]
    return weights


def _signed_counts(players: int, factors: int) -> Floats:
    """A product's sum over the subsets of each size: the coefficients of (z - 1)^factors (z + 1)^others."""
    return np.convolve(polypow([-1.0, 1.0], factors), polypow([1.0, 1.0], players - factors)).astype(
        np.float64
    )
