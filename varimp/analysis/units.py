"""Units: the conditions of one group that share their populations, and so are not independent."""

import numpy as np

from varimp.analysis.lanes import Lanes
from varimp.analysis.pooling_kernel import add_moments
from varimp.base.arrays import Flags, Floats, Integers

ROUNDING = 1e-13


def unit_leaders(groups: Integers, populations: Integers) -> Integers:
    """For each condition, the first one of its unit."""
    _, first, units = np.unique(populations * len(groups) + groups, return_index=True, return_inverse=True)
    return first[units]


class UnitSums:
    """The moments of the units of some conditions, gathered over runs of their replications."""

    def __init__(self, leaders: Integers, series: int, statistics: int) -> None:
        self._members = np.argsort(leaders, kind="stable")
        self.leaders, starts = np.unique(leaders[self._members], return_index=True)
        self._starts = np.append(starts, len(leaders))
        self._moments = np.zeros((len(starts), series, statistics, 5))
        self._tried = np.zeros((len(starts), series))

    def add(self, values: Lanes, weighed_by: Integers, tried: Flags) -> None:
        """`tried` is (series, condition, replication)."""
        add_moments(values, weighed_by, self._members, self._starts, self._moments)
        if tried.all():
            self._tried += tried.shape[2]
        else:
            self._tried += np.logical_or.reduceat(tried[:, self._members], self._starts[:-1], axis=1).sum(2).T

    def closed(self) -> Floats:
        """(unit, series, statistic, 6): Σt, Σw; n / (n − 1) times the centred Σt², Σtw and Σw²; and Σw²."""
        tried = self._tried[..., None]
        total, weight, *squares = np.moveaxis(self._moments, -1, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            # With one replication a unit's variance is unknown, and stays NaN.
            centred = [
                np.where(weight > 0, (square * tried - product) / (tried - 1), 0.0)
                for square, product in zip(
                    squares, (total * total, total * weight, weight * weight), strict=True
                )
            ]
        centred[0][np.abs(centred[0]) < ROUNDING * squares[0]] = 0.0
        return np.stack([total, weight, *centred, squares[2]], axis=-1)
