"""What each method scored, and what was drawn."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from varimp.analysis.pooling import STATUSES, By, Pool
from varimp.analysis.tiles import Tile, checked, tiles
from varimp.base.arrays import Floats
from varimp.study.spec.design import DONE, DRAW_VARIABLES, FAILED, METHOD, PENDING

QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}

_QUANTILE_VALUES = 6_000_000  # of one group, over all its methods and predictors


def quantiles(scores: Floats) -> Floats:
    """For (..., replication) with NaN where not done: (..., quantile, value or standard error).

    The error is a quarter of the distance between the quantiles two binomial standard errors to each side.
    """
    ordered = np.sort(scores, axis=-1)
    count = np.count_nonzero(~np.isnan(ordered), axis=-1)[..., None]
    levels = np.array(list(QUANTILES.values()))

    def at(level: Floats) -> Floats:
        place = np.clip(level, 0, 1) * np.maximum(count - 1, 0)
        low, high = (
            np.take_along_axis(ordered, end(place).astype(int), axis=-1) for end in (np.floor, np.ceil)
        )
        return np.asarray(low + (high - low) * (place % 1))

    step = 2 * np.sqrt(levels * (1 - levels) / np.maximum(count, 1))
    return np.stack(
        [at(levels), np.where(count > 1, (at(levels + step) - at(levels - step)) / 4, np.nan)], axis=-1
    )


class _Spreads:
    """Standard deviations and quantiles within conditions, whose replications are independent."""

    def __init__(self, results: xr.Dataset) -> None:
        shape = tuple(results.sizes[name] for name in (METHOD, "condition", "predictor"))
        self.figures = np.full((*shape, 1 + len(QUANTILES), 2), np.nan)
        self._kept: list[Floats] = []

    def add(self, tile: Tile) -> None:
        scores = np.ascontiguousarray(np.moveaxis(tile.scores, 2, -1))
        if not self._kept:
            # Powers of scores near their mean lose no digits.
            self._centre = np.nan_to_num(scores[..., :1])
            self._powers = np.zeros((5, *scores.shape[:-1]))
        if (wanted := math.ceil(_QUANTILE_VALUES / scores[..., 0].size) - tile.replications.start) > 0:
            self._kept.append(scores[..., :wanted])
        deviations = scores - self._centre
        deviations[undefined := np.isnan(deviations)] = 0.0
        squares = deviations * deviations
        self._powers += [
            scores.shape[-1] - np.count_nonzero(undefined, axis=-1),
            deviations.sum(axis=-1),
            squares.sum(axis=-1),
            np.einsum("...r,...r->...", squares, deviations),
            np.einsum("...r,...r->...", squares, squares),
        ]
        if tile.is_last:
            figures = [self._deviation()[..., None, :], quantiles(np.concatenate(self._kept, axis=-1))]
            self.figures[:, tile.conditions, : tile.predictors] = np.concatenate(figures, axis=-2)
            self._kept = []

    def _deviation(self) -> Floats:
        count = self._powers[0]
        with np.errstate(divide="ignore", invalid="ignore"):
            mean, second, third, fourth = self._powers[1:] / count
            variance = np.maximum(second - mean**2, 0)
            central = fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4
            deviation = np.sqrt(variance * count / (count - 1))
            error = np.sqrt(np.maximum(central - variance**2 * (count - 3) / (count - 1), 0) / count) / (
                2 * deviation
            )
        return np.stack([deviation, np.where(deviation == 0, 0.0, error)], axis=-1)


def summary(results: xr.Dataset) -> pd.DataFrame:
    """By method, condition and predictor: the mean score, share and rank; the score's SD and quantiles."""
    results = checked(results)
    means, spreads = Pool(results, ["condition"], predictors=results.sizes["predictor"]), _Spreads(results)
    for tile in tiles(results):
        means.add(tile, {"mean": tile.scores, "share": tile.ranked.shares, "mean_rank": tile.ranked.ranks})
        spreads.add(tile)
    table = means.table()
    rows = tuple(
        results.indexes[dimension].get_indexer(pd.Index(table[column]))
        for dimension, column in ((METHOD, "method"), ("condition", "condition"), ("predictor", "predictor"))
    )
    names = [f"{name}{part}" for name in ("sd", *QUANTILES) for part in ("", "_se")]
    figures = pd.DataFrame(spreads.figures[rows].reshape(len(table), -1), columns=names)
    counts = list(STATUSES)
    table = table.rename(columns={name: f"{name}_level" for name in names})
    return pd.concat([table.drop(columns=counts), figures, table[counts]], axis=1)


class DrawTables:
    """The realised R², collinearity and validity."""

    def __init__(self, results: xr.Dataset, groupings: Sequence[By]) -> None:
        self._pool = Pool(results, groupings, pd.DataFrame(index=range(1)))

    def add(self, tile: Tile) -> None:
        drawn = {name: tile.read(name)[None] for name in DRAW_VARIABLES}
        undrawn = np.where((tile.status == PENDING).all(axis=0), PENDING, FAILED)
        self._pool.add(tile, drawn, np.where(np.isnan(drawn["population_r2"]), undrawn, DONE))

    def table(self, grouping: int = 0) -> pd.DataFrame:
        return self._pool.table(grouping)
