"""Means over groups of conditions, with Monte Carlo standard errors.

A mean is a ratio θ = Σt / Σw of totals and weights. Conditions that share populations are not independent,
so within each group they form one *unit*, whose t and w are summed for each replication number. Units are
independent of each other, and so are a unit's replications. Hence

    Var θ = Σ over units of n / (n − 1) · Σ over its n replications of (e − ē)² / (Σw)²,   e = t − θw.

A share that never varied gets `unseen_error`, for (Σw)² / Σw² independent tries.
"""

import json
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from varimp.analysis.lanes import Lanes
from varimp.analysis.pooling_kernel import UNWEIGHTED
from varimp.analysis.rates import unseen_error
from varimp.analysis.tiles import Tile, count_statuses, method_labels
from varimp.analysis.units import ROUNDING, UnitSums, unit_leaders
from varimp.base.arrays import Flags, Floats, Integers
from varimp.base.errors import InputError, suggest
from varimp.study.spec.design import DONE, FAILED, PENDING

By = str | Sequence[str] | None


def factor_names(results: xr.Dataset) -> list[str]:
    names = results.attrs.get("factors", [])
    listed = json.loads(names) if isinstance(names, str) else names  # as a netCDF file holds them
    return [name for name in listed if name in results.coords]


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


def with_figures(table: pd.DataFrame, **figures: Any) -> pd.DataFrame:
    """More columns for a table of levels. A factor may be called `bias` or `mean`, and must not hide one."""
    kept = table.rename(columns={name: f"{name}_level" for name in figures})
    return pd.concat([kept, pd.DataFrame(figures, table.index)], axis=1)


@dataclass(frozen=True)
class Estimates:
    groups: Groups
    mean: Floats  # (group, series, statistic)
    error: Floats
    weight: Floats
    tries: Floats  # how many independent replications the weight is worth
    counts: Integers  # (group, series, status)

    def share_error(self, statistic: int) -> Floats:
        error = self.error[:, :, statistic]
        return np.where(error == 0, unseen_error(self.tries[:, :, statistic]), error)

    def table(
        self, series: pd.DataFrame, statistics: Sequence[str], shares: Container[str] = ()
    ) -> pd.DataFrame:
        """One row for each series and group: its names, each statistic with its error, and the counts."""
        groups = len(self.groups.levels)
        columns = {name: np.repeat(series[name].to_numpy(), groups) for name in series}
        figures: dict[str, NDArray[Any]] = {}
        for place, name in enumerate(statistics):
            figures[name] = self.mean[:, :, place].T.ravel()
            figures[f"{name}_se"] = (
                self.share_error(place) if name in shares else self.error[:, :, place]
            ).T.ravel()
        for name, status in (("done", DONE), ("failed", FAILED), ("pending", PENDING)):
            figures[name] = self.counts[:, :, status].T.ravel()
        columns |= {
            str(name): np.tile(levels.to_numpy(), len(series)) for name, levels in self.groups.levels.items()
        }
        return with_figures(pd.DataFrame(columns, index=range(groups * len(series))), **figures)


class Pool:
    """Gathers series of statistics, tile by tile, for several groupings at once."""

    def __init__(
        self,
        results: xr.Dataset,
        groupings: Sequence[By],
        series: int,
        statistics: int,
        weighed_by: Mapping[int, int] = {},
    ) -> None:
        """A statistic weighs 1, unless `weighed_by` names the item of the values that holds its weight."""
        self.groupings = [group_conditions(results, by) for by in groupings]
        self._weighed_by = np.array([weighed_by.get(place, UNWEIGHTED) for place in range(statistics)])
        self._sums = [np.zeros((len(groups.levels), series, statistics, 6)) for groups in self.groupings]
        self._counts = np.zeros((series, results.sizes["condition"], 3), np.int64)
        # Groupings often have the same units, which are then summed once.
        populations = results["population_id"].values
        leaders = [unit_leaders(groups.of_condition, populations) for groups in self.groupings]
        self._keys = [each.tobytes() for each in leaders]
        self._leaders = dict(zip(self._keys, leaders, strict=True))
        self._open: dict[bytes, UnitSums] = {}

    def add(self, tile: Tile, values: Lanes, status: NDArray[np.integer]) -> None:
        """Add (series, condition, replication, item) with NaN where undefined, and each row's status."""
        statistics = min(values.shape[-2], len(self._weighed_by))
        self._open = self._open or {
            key: UnitSums(leaders[tile.conditions], len(values), statistics)
            for key, leaders in self._leaders.items()
        }
        self._counts[:, tile.conditions] += count_statuses(status)
        tried = status != PENDING
        for units in self._open.values():
            units.add(values, self._weighed_by, tried)
        if tile.is_last:
            closed = {key: units.closed() for key, units in self._open.items()}
            for key, groups, sums in zip(self._keys, self.groupings, self._sums, strict=True):
                np.add.at(sums[:, :, :statistics], groups.of_condition[self._open[key].leaders], closed[key])
            self._open = {}

    def estimates(
        self, grouping: int = 0, statistics: slice = slice(None), counted: Flags | slice = slice(None)
    ) -> Estimates:
        """Some statistics of one grouping, with the counts of the conditions that have them."""
        groups = self.groupings[grouping]
        sums = self._sums[grouping][:, :, statistics]
        total, weight, total_squares, products, weight_squares, raw_squares = np.moveaxis(sums, -1, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = total / weight
            spread = total_squares - 2 * mean * products + mean * mean * weight_squares
            error = np.sqrt(np.where(spread < ROUNDING * total_squares, 0.0, spread)) / weight
            tries = weight * weight / raw_squares
        counts = np.zeros((len(groups.levels), len(self._counts), 3), np.int64)
        np.add.at(counts, groups.of_condition[counted], self._counts.swapaxes(0, 1)[counted])
        return Estimates(groups, mean, np.where(weight > 1, error, np.nan), weight, tries, counts)


class PredictorPool:
    """A pool of statistics for each predictor. A condition adds nothing to predictors that it lacks."""

    def __init__(self, results: xr.Dataset, groupings: Sequence[By], statistics: Sequence[str]) -> None:
        self._statistics = statistics
        self._methods, self._predictors = method_labels(results), results["predictor"].values
        self._pool = Pool(results, groupings, len(self._methods), len(self._predictors) * len(statistics))
        self._counts = results["predictor_count"].values

    def add(self, tile: Tile, statistics: Sequence[Lanes]) -> None:
        """Add each statistic as (method, condition, replication, predictor), with NaN where undefined."""
        values = np.stack(statistics, axis=-2)
        self._pool.add(tile, values.reshape(*values.shape[:3], -1, values.shape[-1]), tile.status)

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
