"""Which pairs and triples are drawn, and whether another run would draw the same."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, stdtrit

from varimp.core.arrays import Flags, Floats, Integers
from varimp.games.indices import Estimates

FALSE_EDGE_CHANCE = 0.05  # of any false edge in a graph
USUAL_THRESHOLD = 0.003
SETTLED_OVERLAP = 0.95

_NOISE_COLUMN_REACH, _CHANCE_DEVIATIONS = 0.6, 3.5
_ROUNDING = 1e-12


def threshold_above_noise(rows: int, players: int) -> float:
    """The usual threshold, raised to what a column of noise can reach with a forest by chance."""
    return max(USUAL_THRESHOLD, float(f"{_NOISE_COLUMN_REACH / math.sqrt(rows * players):.2g}"))


@dataclass(frozen=True)
class ChanceCorrelation:
    """Independent predictors worth a and b correlate by about 1/√n, which makes a strength of √(ab/n)."""

    rows: int
    correlations: Floats  # (player, player), absolute

    def reach(self, pairs: Integers, shapley: Floats) -> Floats:
        """The most that chance gives each pair, or 0 where the two clearly do correlate."""
        limit = _CHANCE_DEVIATIONS / math.sqrt(self.rows)
        unrelated = self.correlations[pairs[:, 0], pairs[:, 1]] < limit
        reach: Floats = unrelated * limit * np.sqrt(shapley.clip(0)[pairs].prod(axis=1))
        return reach


@dataclass(frozen=True)
class EdgeRule:
    threshold: float  # the least strength that matters, in units of R²
    chance: ChanceCorrelation | None = None  # if given, a pair must also exceed what it makes

    def distinct(self, estimates: Estimates, shapley: Floats) -> Flags:
        bars = np.maximum(_margins(estimates, len(shapley)), self._chance(estimates, shapley))
        distinct: Flags = np.abs(estimates.value) > bars
        return distinct

    def within_chance(self, pairs: Estimates, shapley: Floats) -> Flags:
        """The pairs that are clear in these rows, but that chance correlation could explain."""
        return replace(self, chance=None).distinct(pairs, shapley) & ~self.distinct(pairs, shapley)

    def has_settled(self, pairs: Estimates, shapley: Floats) -> bool:
        """Whether size and not precision decides on the edges, and two such runs would share nearly all."""
        cuts = np.maximum(self.threshold, self._chance(pairs, shapley))
        precise = np.median(_margins(pairs, len(shapley))) <= self.threshold / 2
        chances = ndtr((np.abs(pairs.value) - cuts) / pairs.error.clip(_ROUNDING))
        # One edge is added to both counts, so that an empty graph can settle.
        overlap = (1 + (chances**2).sum()) / (1 + (chances * (2 - chances)).sum())
        return bool(precise and overlap >= SETTLED_OVERLAP)

    def _chance(self, estimates: Estimates, shapley: Floats) -> Floats:
        if self.chance is None or estimates.members.shape[1] != 2:
            return np.full(len(estimates.value), _ROUNDING)
        return self.chance.reach(estimates.members, shapley) + _ROUNDING


def _margins(estimates: Estimates, players: int) -> Floats:
    """The strength from which each set is distinguishable from zero, by Bonferroni's rule."""
    tests = max(math.comb(players, estimates.members.shape[1]), 1)
    margins: Floats = (
        -stdtrit(estimates.degrees.clip(max=1e6), FALSE_EDGE_CHANCE / 2 / tests) * estimates.error
    )
    return margins
