"""Means over groups of conditions, with Monte Carlo standard errors.

A mean is a ratio θ = Σt / Σw of totals and weights. Conditions that share populations are not independent,
so within each group they form one *unit*, whose t and w are summed for each replication number. Units are
independent of each other, and so are a unit's replications. Hence

    Var θ = Σ over units of n / (n − 1) · Σ over its n replications of (e − ē)² / (Σw)²,   e = t − θw.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from varimp.analysis.pooling_kernel import add_moments
from varimp.analysis.tiles import Tile, method_labels
from varimp.core.arrays import Flags, Floats, Integers
from varimp.core.errors import InputError, suggest
from varimp.study.design import DONE, FAILED, PENDING

By = str | Sequence[str] | None

_ROUNDING = 1e-13


def factor_names(results: xr.Dataset) -> list[str]:
    return [name for name in results.attrs.get("factors", []) if name in results.coords]


def as_names(by: By) -> list[str]:
    return [by] if isinstance(by, str) else list(dict.fromkeys(by or ()))


@dataclass(frozen=True)
class Groups:
    levels: pd.DataFrame  # one row for each group, in the study's order
    of_condition: Integers

    def levels_of(self, conditions: Integers) -> pd.DataFrame:
        return self.levels.iloc[self.of_condition[conditions]]


def group_conditions(results: xr.Dataset, by: By) -> Groups:
    """Conditions grouped by factors. Grouping by `condition` brings every factor along."""
    names = as_names(by)
    known = [str(name) for name, values in results.coords.items() if values.dims == ("condition",)]
    for name in names:
        if name not in known:
            raise InputError(
                f"the results have no factor '{name}'. {suggest(name, [*factor_names(results), 'condition'])}"
            )
    if "condition" in names:
        names = as_names(["condition", *factor_names(results), *names])
    if not names:
        return Groups(pd.DataFrame(index=range(1)), np.zeros(results.sizes["condition"], np.int64))
    levels = pd.DataFrame({name: results[name].values for name in names})
    codes = np.column_stack([pd.factorize(levels[name])[0] for name in names])
    _, first, of_condition = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    return Groups(levels.iloc[first].reset_index(drop=True), of_condition.ravel())


def weighed(values: Floats) -> Floats:
    """Values as totals and weights along a new last axis, where NaN weighs nothing."""
    defined = ~np.isnan(values)
    pairs = np.zeros((*values.shape, 2))
    np.copyto(pairs[..., 0], values, where=defined)
    pairs[..., 1] = defined
    return pairs


def with_figures(table: pd.DataFrame, **figures: Any) -> pd.DataFrame:
    """More columns for a table of levels. A factor may be called `bias` or `mean`, and must not hide one."""
    return table.rename(columns={name: f"{name}_level" for name in figures}).assign(**figures)


@dataclass(frozen=True)
class Estimates:
    groups: Groups
    mean: Floats  # (group, series, statistic)
    error: Floats
    weight: Floats
    counts: Integers  # (group, series, status)

    def table(self, series: pd.DataFrame, statistics: Sequence[str]) -> pd.DataFrame:
        """One row for each series and group: its names, each statistic with its error, and the counts."""
        groups = len(self.groups.levels)
        columns = {name: np.repeat(series[name].to_numpy(), groups) for name in series}
        figures: dict[str, NDArray[Any]] = {}
        for place, name in enumerate(statistics):
            figures[name] = self.mean[:, :, place].T.ravel()
            figures[f"{name}_se"] = self.error[:, :, place].T.ravel()
        for name, status in (("done", DONE), ("failed", FAILED), ("pending", PENDING)):
            figures[name] = self.counts[:, :, status].T.ravel()
        columns |= {
            str(name): np.tile(levels.to_numpy(), len(series)) for name, levels in self.groups.levels.items()
        }
        return with_figures(pd.DataFrame(columns, index=range(groups * len(series))), **figures)


class Pool:
    """Gathers series of statistics, tile by tile, for several groupings at once."""

    def __init__(self, results: xr.Dataset, groupings: Sequence[By], series: int, statistics: int) -> None:
        self.groupings = [group_conditions(results, by) for by in groupings]
        self._populations = results["population_id"].values
        self._series = series
        sizes = [len(groups.levels) for groups in self.groupings]
        # All groupings' groups in one run of numbers.
        self._offsets = np.cumsum([0, *sizes])
        self._sums = np.zeros((self._offsets[-1], series, statistics, 5))
        self._counts = np.zeros((results.sizes["condition"], series, 3), np.int64)
        self._units: dict[tuple[int, ...], list[int]] = {}

    def _begin(self, tile: Tile, statistics: int) -> None:
        """Find the tile's units. Groupings often have the same ones, which are then summed once."""
        populations = self._populations[tile.conditions].tolist()
        for groups, offset in zip(self.groupings, self._offsets, strict=False):
            members: dict[tuple[int, int], list[int]] = {}
            for place, unit in enumerate(
                zip(groups.of_condition[tile.conditions].tolist(), populations, strict=True)
            ):
                members.setdefault(unit, []).append(place)
            for (group, _), places in members.items():
                self._units.setdefault(tuple(places), []).append(offset + group)
        self._members = np.concatenate(list(self._units))
        self._starts = np.cumsum([0, *map(len, self._units)])
        self._moments = np.zeros((len(self._units), self._series, statistics, 5))
        self._tried = np.zeros((len(self._units), self._series))

    def add(self, tile: Tile, values: Floats, status: NDArray[np.integer]) -> None:
        """Add (series, condition, replication, statistic, total or weight), and each row's status."""
        if not self._units:
            self._begin(tile, values.shape[3])
        add_moments(values, self._members, self._starts, np.empty(values.shape[-2:]), self._moments)
        for code in (PENDING, DONE, FAILED):
            self._counts[tile.conditions, :, code] += np.count_nonzero(status == code, axis=2).T
        tried = status != PENDING
        if tried.all():
            self._tried += status.shape[2]
        else:
            self._tried += (
                np.logical_or.reduceat(tried[:, self._members], self._starts[:-1], axis=1).sum(axis=2).T
            )
        if tile.is_last:
            self._close_units()

    def _close_units(self) -> None:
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
        closed = np.stack([total, weight, *centred], axis=-1)
        closed[..., 2][np.abs(closed[..., 2]) < _ROUNDING * squares[0]] = 0.0
        for sums, groups in zip(closed, self._units.values(), strict=True):
            self._sums[groups, :, : sums.shape[1]] += sums
        self._units = {}

    def estimates(
        self, grouping: int = 0, statistics: slice = slice(None), counted: Flags | slice = slice(None)
    ) -> Estimates:
        """Some statistics of one grouping, with the counts of the conditions that have them."""
        groups = self.groupings[grouping]
        sums = self._sums[self._offsets[grouping] : self._offsets[grouping + 1], :, statistics]
        total, weight, total_squares, products, weight_squares = np.moveaxis(sums, -1, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = total / weight
            spread = total_squares - 2 * mean * products + mean * mean * weight_squares
            error = np.sqrt(np.where(spread < _ROUNDING * total_squares, 0.0, spread)) / weight
        counts = np.zeros((len(groups.levels), *self._counts.shape[1:]), np.int64)
        np.add.at(counts, groups.of_condition[counted], self._counts[counted])
        return Estimates(groups, mean, np.where(weight > 1, error, np.nan), weight, counts)


class PredictorPool:
    """A pool of statistics for each predictor. A condition adds nothing to predictors that it lacks."""

    def __init__(self, results: xr.Dataset, groupings: Sequence[By], statistics: Sequence[str]) -> None:
        self._statistics = statistics
        self._methods, self._predictors = method_labels(results), results["predictor"].values
        self._pool = Pool(results, groupings, len(self._methods), len(self._predictors) * len(statistics))
        self._counts = results["predictor_count"].values

    def add(self, tile: Tile, values: Floats) -> None:
        """Add (method, condition, replication, predictor, statistic), with NaN where undefined."""
        self._pool.add(tile, weighed(values.reshape(*tile.status.shape, -1)), tile.status)

    def table(self, grouping: int = 0) -> pd.DataFrame:
        tables: list[pd.DataFrame] = []
        width = len(self._statistics)
        for place, predictor in enumerate(self._predictors):
            estimates = self._pool.estimates(
                grouping, slice(place * width, (place + 1) * width), self._counts > place
            )
            table = estimates.table(pd.DataFrame({"method": self._methods}), self._statistics)
            table.insert(1 + estimates.groups.levels.shape[1], "predictor", predictor)
            tables.append(table[estimates.counts.sum(axis=2).T.ravel() > 0])
        return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
