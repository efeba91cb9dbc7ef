"""Figures of several methods that rest on the same replications, so that they can be compared."""

from itertools import combinations

import numpy as np
import xarray as xr

from varimp.analysis.lanes import Lanes, empty_lanes
from varimp.analysis.pooling import Estimates, Pool
from varimp.analysis.pooling_kernel import add_common
from varimp.analysis.ranks import TrueScores
from varimp.analysis.ranks_kernel import ORDER, TAU, TOP
from varimp.analysis.tiles import Tile
from varimp.analysis.truth_kernel import TRUE_TOP
from varimp.base.arrays import Floats, Integers
from varimp.study.spec.design import METHOD

COMMON_AGREEMENT = (TAU, TOP, ORDER)

_LEAST_PART = 0.1
_MOST_PAIRED = 10
_ROUNDING, _ERRORS_APART = 1e-9, 5


def well_covered(done: Integers) -> Integers:
    """The places of the counts that are not so small that they would leave the others little in common."""
    return np.flatnonzero((done > 0) & (done >= _LEAST_PART * done.max(initial=0)))


class CommonSums:
    """Some methods' sums in each condition, over the replications in which all of them have values."""

    def __init__(self, results: xr.Dataset, methods: Integers, items: int) -> None:
        self.methods = methods
        self.counts = np.zeros(results.sizes["condition"])
        self.sums = np.zeros((len(self.counts), len(methods), items))

    def add(self, tile: Tile, values: Lanes) -> None:
        """(method, condition, replication, item)"""
        if len(self.methods):
            room = empty_lanes(len(self.methods), values.shape[-2])
            add_common(values, self.methods, tile.conditions, room, self.sums, self.counts)


class CommonAgreement:
    """COMMON_AGREEMENT of some pairs of methods, each statistic where all of those pairs have it."""

    def __init__(self, results: xr.Dataset, pairs: Integers) -> None:
        self.pairs = pairs
        self._pool = Pool(results, [None], len(pairs), len(COMMON_AGREEMENT))

    def add(self, tile: Tile, measured: Lanes) -> None:
        values = empty_lanes(len(self.pairs), *measured.shape[1:3], len(COMMON_AGREEMENT))
        for own, pair in zip(values, self.pairs, strict=True):
            measured[pair].take(COMMON_AGREEMENT, axis=2, out=own, mode="clip")
        values += 0 * values.sum(axis=0)
        status = tile.status.min(axis=0)
        self._pool.add(tile, values, np.broadcast_to(status, (len(values), *status.shape)))

    def estimates(self) -> Estimates:
        return self._pool.estimates()


class SharedTruths:
    """The pairs of methods that have one truth wherever both have any, and how often each finds its top."""

    def __init__(self, results: xr.Dataset) -> None:
        methods = range(min(results.sizes[METHOD], _MOST_PAIRED))
        # The replications in which both have a true top to find, and in how many each does.
        self.counts = {pair: np.zeros(3, np.int64) for pair in combinations(methods, 2)}

    def add(self, truth: TrueScores, recovered: Lanes) -> None:
        for pair in list(self.counts):
            # Most pairs differ in their very first replication.
            if any(_differ(truth, pair, span) for span in (slice(1), slice(None))):
                del self.counts[pair]
            else:
                first, second = recovered[list(pair), :, :, TRUE_TOP]
                both = ~np.isnan(first + second)
                self.counts[pair] += [np.count_nonzero(each) for each in (both, first[both], second[both])]


def _differ(truth: TrueScores, pair: tuple[int, int], replications: slice) -> bool:
    first, second = (truth.values[method, :, replications] for method in pair)
    allowed: Floats | float = _ROUNDING
    if truth.errors is not None:
        errors = np.nan_to_num(truth.errors[list(pair), :, replications])
        allowed = allowed + _ERRORS_APART * np.hypot(*errors)
    return bool((np.abs(first - second) > allowed).any())
