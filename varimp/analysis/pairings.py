"""Each method's ranks and shares, paired predictor by predictor with the reference's."""

import numpy as np

from varimp.analysis.tiles import Tile
from varimp.core.arrays import Floats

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
        size = self.counts.shape[1]
        places = np.minimum(tile.ranking.ranks - (tile.ranking.tied + 1) / 2, size - 1)
        for method, counts in enumerate(self.counts):
            if method != self._reference:
                # `fmin` sends the NaN of a missing result to a cell past the table.
                cells = np.fmin(places[method] * size + places[self._reference], counts.size).astype(np.intp)
                counts += np.bincount(cells.ravel(), minlength=counts.size)[: counts.size].reshape(size, size)


class ShareSample:
    """A seeded random sample of predictors from all replications, with their shares under each method."""

    def __init__(self, methods: int, available: int) -> None:
        self.fraction = min(1.0, min(_POINTS, _POINTS_IN_ALL / methods) / max(available, 1))
        self._random = np.random.default_rng(0)
        self._parts = [np.empty((methods, 0))]

    def add(self, tile: Tile) -> None:
        shares = tile.ranking.shares.reshape(len(tile.status), -1)
        count = self._random.binomial(shares.shape[1], self.fraction)
        picked = shares[:, self._random.choice(shares.shape[1], count, replace=False)]
        self._parts.append(picked[:, np.count_nonzero(~np.isnan(picked), axis=0) > 1])

    @property
    def shares(self) -> Floats:
        """(method, point)"""
        return np.concatenate(self._parts, axis=1)
