"""Streams results in tiles of bounded size. Conditions that share populations stay in one tile."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, Protocol

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from varimp.analysis.ranking import FOLDS, Ranked, TrueScores
from varimp.base.arrays import Floats, Integers
from varimp.base.errors import InputError
from varimp.store.reader import as_index
from varimp.study.spec.design import DIMENSIONS, DIMENSIONS_OF, DONE, FAILED, METHOD, PENDING

_TILE_VALUES = 300_000  # with its rankings, a tile stays in the processor's cache
_TILES_AHEAD = 4
_SEARCHED_FOR_TIES = 50_000  # replications; ties that are rarer than this move no rate


def checked(results: xr.Dataset) -> xr.Dataset:
    """The results with all four dimensions, also after a selection such as `.sel(condition=3)`."""
    if not isinstance(results, xr.Dataset) or not {"importance", "status"} <= set(results.data_vars):
        raise InputError("results must be the Dataset that varimp.run or varimp.open_results returns.")
    if "predictor" not in results.dims:
        raise InputError("the results hold one predictor, and comparing ranks needs all of them.")
    if lost := [name for name in DIMENSIONS if name not in results.dims]:
        kept = {name: results[name].values[None] for name in results.coords if name not in DIMENSIONS}
        results = results.expand_dims(lost)
        if "condition" in lost:
            results = results.assign_coords({name: ("condition", values) for name, values in kept.items()})
    if 0 in results.sizes.values():
        raise InputError("the selection holds no results.")
    return results


def method_labels(results: xr.Dataset) -> list[str]:
    return [str(label) for label in results[METHOD].values]


def method_index(results: xr.Dataset, label: str) -> int:
    labels = method_labels(results)
    if label not in labels:
        from varimp.methods.registry import suggest_method  # slow to load

        raise InputError(f"the results have no method '{label}'. {suggest_method(label, labels)}")
    return labels.index(label)


def count_statuses(status: NDArray[np.integer]) -> Integers:
    """From (..., replication) to (..., status)."""
    counts = np.zeros((*status.shape[:-1], 3), np.int64)
    if (status == DONE).all():
        counts[..., DONE] = status.shape[-1]
    else:
        for code in PENDING, DONE, FAILED:
            counts[..., code] = np.count_nonzero(status == code, axis=-1)
    return counts


@dataclass
class _Carried:
    """What a tile leaves to the next with the same conditions."""

    ahead: dict[str, tuple[int, NDArray[Any]]] = field(default_factory=dict)  # from a replication on
    untied: float = 0  # replications of each condition whose truths had no tie; NaN once one had


@dataclass(frozen=True)
class Tile:
    """Some conditions with one predictor count, and some of their replications."""

    results: xr.Dataset
    conditions: Integers
    replications: slice
    predictors: int
    is_last: bool  # no later tile holds these conditions
    carried: _Carried

    @cached_property
    def _conditions(self) -> slice | Integers:
        return as_index(self.conditions.tolist())

    def read(self, name: str, methods: slice = slice(None)) -> NDArray[Any]:
        """A variable, with its dimensions in the order method, condition, replication, predictor.

        `methods` picks some, for a variable with predictors.
        """
        if "predictor" in DIMENSIONS_OF[name]:
            return self._read(name, methods, self.replications)
        # For one value a replication, a read costs more than its values do, so it serves the next tiles too.
        start, stop = self.replications.start, self.replications.stop
        first, values = self.carried.ahead.get(name, (0, None))
        if values is None or not first <= start < stop <= first + values.shape[-1]:
            span = slice(start, start + _TILES_AHEAD * (stop - start))
            first, values = self.carried.ahead[name] = start, self._read(name, slice(None), span)
        return values[..., start - first : stop - first]

    def _read(self, name: str, methods: slice, replications: slice) -> NDArray[Any]:
        variable, wanted = self.results.variables[name], DIMENSIONS_OF[name]
        if set(variable.dims) != set(wanted):  # kernels would read beyond it
            raise InputError(
                f"the results' {name} has the dimensions {variable.dims}, and needs {wanted}. "
                "Add missing ones with broadcast_like, and select along any others."
            )
        picks = methods, self._conditions, replications, slice(self.predictors)
        axes = [DIMENSIONS.index(str(dimension)) for dimension in variable.dims]
        values = variable[tuple(picks[axis] for axis in axes)].values
        return np.ascontiguousarray(values.transpose([axes.index(axis) for axis in sorted(axes)]))

    @cached_property
    def status(self) -> NDArray[np.int8]:
        # Whatever has scores is done, which spares a long study most reading of this.
        if self.replications.start and "scores" in vars(self) and not np.isnan(self.scores[..., 0]).any():
            return np.full(self.scores.shape[:-1], DONE, np.int8)
        # After `.where`, what was masked is NaN, and counts as pending.
        return np.asarray(np.nan_to_num(self.read("status")), np.int8)

    @cached_property
    def scores(self) -> Floats:
        return self.read("importance")

    @cached_property
    def ranked(self) -> Ranked:
        return Ranked(self.scores)

    @cached_property
    def truth(self) -> Floats:
        return self.read("truth")

    @cached_property
    def true_scores(self) -> TrueScores:
        return TrueScores(self.truth, self.read("truth_error") if "truth_error" in self.results else None)

    def named(self, name: str) -> Floats:
        """What a measure asks for, in the shape of the scores. NaN where the results lack that variable."""
        if name in ("ranks", "shares"):
            return self.ranked.ranks if name == "ranks" else self.ranked.shares
        if name in ("importance", "truth"):
            return self.scores if name == "importance" else self.truth
        axes = tuple(slice(None) if each in DIMENSIONS_OF[name] else None for each in DIMENSIONS)
        return np.broadcast_to(self.read(name)[axes] if name in self.results else np.nan, self.scores.shape)

    def may_tie_in_truth(self, methods: slice) -> bool:
        """Whether these methods' truths have a tie or a gap. Most have none, and the rest stay unread."""
        if self.carried.untied >= _SEARCHED_FOR_TIES:
            return False
        if "truth" in vars(self) or "truth_error" in self.results:
            values, errors = self.true_scores
            truth = TrueScores(values[methods], None if errors is None else errors[methods])
        else:
            truth = TrueScores(self.read("truth", methods))
        found = self.ranked.may_tie(truth, methods)
        self.carried.untied += (
            np.nan if found else np.isfinite(self.scores[methods, ..., 0]).sum(axis=-1).min()
        )
        return found


def _packs(populations: Sequence[list[int]], most: int) -> Iterator[list[int]]:
    pack: list[int] = []
    for conditions in populations:
        if pack and len(pack) + len(conditions) > most:
            yield pack
            pack = []
        pack += conditions
    yield pack


def tiles(results: xr.Dataset, scale: int = 1) -> Iterator[Tile]:
    """`scale` makes them that many times larger than usual."""
    replications, methods = results.sizes["replication"], results.sizes[METHOD]
    counts, shared = results["predictor_count"].values, results["population_id"].values
    for count, alike in groupby(np.lexsort((shared, counts)).tolist(), key=counts.__getitem__):
        predictors = min(int(count), results.sizes["predictor"])
        # Agreement takes a dozen values for each pair of methods.
        rows = max(1, scale * _TILE_VALUES // (methods * (predictors + 3 * methods)))
        populations = [list(conditions) for _, conditions in groupby(alike, key=shared.__getitem__)]
        for pack in _packs(populations, rows // max(replications, FOLDS)):
            size = FOLDS * max(1, rows // len(pack) // FOLDS)  # so that every tile starts at fold 0
            carried = _Carried()
            for start in range(0, replications, size):
                span = slice(start, min(start + size, replications))
                yield Tile(results, np.array(pack), span, predictors, span.stop == replications, carried)


class Gatherer(Protocol):
    def add(self, tile: Tile) -> None: ...

    def table(self) -> pd.DataFrame: ...


def gather(gatherer: Gatherer, results: xr.Dataset) -> pd.DataFrame:
    for tile in tiles(results):
        gatherer.add(tile)
    return gatherer.table()
