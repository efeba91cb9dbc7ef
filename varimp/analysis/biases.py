"""Each predictor's bias in each condition, where no bias can cancel another, and the errors of truths."""

import numpy as np
import xarray as xr

from varimp.analysis.lanes import Lanes, empty_lanes, flat_blocks
from varimp.analysis.pooling import Groups
from varimp.analysis.tiles import Tile
from varimp.analysis.truth_kernel import close_biases
from varimp.analysis.units import unit_leaders
from varimp.base.arrays import Floats, Integers
from varimp.jit.vectors import LANES
from varimp.study.spec.design import METHOD


def _summed(values: Floats, groups: Integers) -> Floats:
    """From (condition, ...) to (group, ...), for groups that are numbered without a gap."""
    order = groups.argsort(kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(groups[order], prepend=-1)))


class Biases:
    """A truth's errors are taken as independent between predictors, and as shared by all that is pooled."""

    def __init__(self, results: xr.Dataset) -> None:
        shape = results.sizes["condition"], results.sizes[METHOD]
        self._populations = results["population_id"].values
        self._counts, self._figures = np.zeros(shape), np.zeros((*shape, 4))
        self._deviations = np.zeros((*shape, LANES))
        self._sums: Lanes | None = None

    def sums(self, tile: Tile) -> Lanes:
        """Where `recovers` adds up the errors of the tile's scores."""
        if self._sums is None:
            self._sums = empty_lanes(*tile.status.shape[:2], tile.predictors + 1)
            self._sums.fill(0.0)
            self._squares = np.zeros((*tile.status.shape[:2], tile.predictors))
        return self._sums

    def add(self, tile: Tile, truth_errors: Floats | None) -> None:
        sums = self.sums(tile)
        if truth_errors is not None:
            self._squares += np.nansum(truth_errors**2, axis=2)
        if not tile.is_last:
            return
        counts = sums[:, :, -1].sum(axis=-1)
        biases, chance = np.zeros_like(self._squares), np.empty(counts.shape)
        deviations = empty_lanes(*counts.shape)
        close_biases(flat_blocks(sums), biases.reshape(counts.size, -1), chance.ravel(), deviations)
        variances = self._squares / np.maximum(counts, 1)[..., None]
        of_bias = np.sqrt(variances.sum(axis=-1)) / tile.predictors
        of_squares = 2 * np.sqrt((variances * biases**2).sum(axis=-1)) / tile.predictors
        figures = np.abs(biases).mean(axis=-1), chance, of_bias, np.hypot(of_squares, variances.mean(axis=-1))
        self._counts[tile.conditions] = counts.T
        self._figures[tile.conditions] = (np.array(figures) * counts).T
        self._deviations[tile.conditions] = deviations.swapaxes(0, 1)
        self._sums = None

    def pooled(self, groups: Groups) -> tuple[Floats, ...]:
        """For each method and group: the mean absolute bias; its Monte Carlo error; what chance alone gives
        it; and the errors that the truth brings into a mean bias and into a mean squared error.
        """
        leaders, units = np.unique(unit_leaders(groups.of_condition, self._populations), return_inverse=True)
        variances = (_summed(self._deviations, units) ** 2).sum(axis=-1)
        error = np.sqrt(_summed(variances, groups.of_condition[leaders]))
        size, *others = np.moveaxis(_summed(self._figures, groups.of_condition), -1, 0)
        counts = _summed(self._counts, groups.of_condition)
        with np.errstate(divide="ignore", invalid="ignore"):
            return tuple((each / counts).T.ravel() for each in (size, error, *others))
