"""Each method's ranks and shares, paired predictor by predictor with the reference's."""

import numpy as np

from varimp.analysis.places_kernel import count_places
from varimp.analysis.tiles import Tile
from varimp.base.arrays import Floats
from varimp.jit.vectors import LANES

_MOST_RANKS = 12
_POINTS, _POINTS_IN_ALL = 1500, 9000


class RankTables:
    """Counts as (method, its rank, the reference's rank), in the conditions with one predictor count.

    Tied predictors all take the best of their places. The last rank holds all later ones.
    """

    def __init__(self, methods: int, reference: int, predictors: int) -> None:
        self._reference, self.predictors = reference, predictors
        ranks = min(predictors, _MOST_RANKS)
        self.counts = np.zeros((methods, ranks, ranks), np.int64)

    def add(self, tile: Tile) -> None:
        if tile.predictors != self.predictors:
            return
        places, tied = (each.reshape(len(each), -1) for each in (tile.ranking.ranks, tile.ranking.tied))
        for method, counts in enumerate(self.counts):
            if method != self._reference:
                count_places(places, tied, method, self._reference, counts)


class ShareSample:
    """A seeded random sample of predictors from all replications, with their shares under each method."""

    def __init__(self, methods: int, available: int) -> None:
        self.fraction = min(1.0, min(_POINTS, _POINTS_IN_ALL / methods) / max(available, 1))
        self._random = np.random.default_rng(0)
        self._parts = [np.empty((methods, 0))]

    def add(self, tile: Tile) -> None:
        shape, size = tile.scores.shape[1:], tile.scores[0].size
        chosen = self._random.choice(size, self._random.binomial(size, self.fraction), replace=False)
        conditions, replications, predictors = np.unravel_index(chosen, shape)
        picked = tile.ranking.shares[:, conditions, replications // LANES, predictors, replications % LANES]
        self._parts.append(picked[:, np.count_nonzero(~np.isnan(picked), axis=0) > 1])

    @property
    def shares(self) -> Floats:
        """(method, point)"""
        return np.concatenate(self._parts, axis=1)
