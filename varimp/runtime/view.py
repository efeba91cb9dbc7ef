"""A lazy xarray Dataset over a store's segments, with the latest design's methods and conditions."""

import json
from collections import OrderedDict
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from varimp.core.arrays import Floats, Integers
from varimp.runtime.catalog import Catalog, Piece
from varimp.runtime.labelled import Results
from varimp.runtime.store import FORMAT_VERSION
from varimp.study.design import (
    DRAW_VARIABLES,
    METHOD_VARIABLES,
    PENDING,
    PREDICTOR_VARIABLES,
    Design,
)
from varimp.study.plan import Chunk, Segment, sweep_path

_CACHE_BYTES = 256e6


class _Reader:
    """Reads runs of replications. A chunk holds every variable, so recent ones are kept."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._recent: OrderedDict[tuple[str, Chunk], Floats] = OrderedDict()
        self._bytes = 0
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Reader, (self.catalog,)

    def _chunk(self, segment: Segment, chunk: Chunk) -> Floats:
        key = segment.path, chunk
        with self._lock:
            if key not in self._recent:
                self._recent[key] = self.catalog.store.read(segment, chunk)
                self._bytes += self._recent[key].nbytes
            self._recent.move_to_end(key)
            values = self._recent[key]
            while self._bytes > _CACHE_BYTES:
                self._bytes -= self._recent.popitem(last=False)[1].nbytes
            return values

    def copy(self, piece: Piece, columns: slice, replications: Integers, target: NDArray[Any]) -> None:
        """Copy what is stored of some ascending replications into (replication, column)."""
        segment, size = piece.segment, piece.segment.chunk[1]
        row, place = divmod(piece.place, segment.chunk[0])
        first = max(int(replications[0]) - segment.first, 0)
        last = min(int(replications[-1]) - segment.first, segment.replications - 1)
        for column in range(first // size, last // size + 1) if first <= last else ():
            if (row, column) not in self.catalog.stored[segment.path]:
                continue
            start = segment.first + column * size
            low, high = replications.searchsorted(
                (start, min(start + size, segment.first + segment.replications))
            )
            if low < high:
                values = self._chunk(segment, (row, column))[place, :, columns]
                lowest, highest = replications[low] - start, replications[high - 1] - start
                unbroken = highest - lowest == high - 1 - low
                rows = slice(lowest, highest + 1) if unbroken else replications[low:high] - start
                target[low:high, : values.shape[1]] = values[rows]


class _Variable(BackendArray):
    def __init__(self, reader: _Reader, name: str, sizes: dict[str, int]) -> None:
        self.reader, self.name, self.sizes = reader, name, sizes
        self.shape = tuple(sizes.values())
        self.dtype = np.dtype("int8" if name == "status" else "float64")

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        picks = {
            dimension: np.arange(*part.indices(size)) if isinstance(part, slice) else np.atleast_1d(part)
            for (dimension, size), part in zip(self.sizes.items(), key, strict=True)
        }
        methods, conditions = picks.get("method", np.array([-1])), picks["condition"]
        replications, order = picks["replication"], None
        if (replications[1:] <= replications[:-1]).any():
            replications, order = np.unique(replications, return_inverse=True)
        shape = len(methods), len(conditions), len(replications), self.sizes.get("predictor", 1)
        values = np.full(shape, PENDING if self.name == "status" else np.nan, self.dtype)
        for across, condition in enumerate(conditions.tolist() if values.size else ()):
            for down, method in enumerate(methods.tolist()):
                for piece, columns in self._sources(method, condition):
                    self.reader.copy(piece, columns, replications, values[down, across])
        if order is not None:
            values = values[:, :, order]
        if "predictor" in picks and not np.array_equal(picks["predictor"], np.arange(shape[-1])):
            values = values[..., picks["predictor"]]
        kept = [len(pick) for pick, part in zip(picks.values(), key, strict=True) if not np.isscalar(part)]
        return values.reshape(kept)

    def _sources(self, method: int, condition: int) -> list[tuple[Piece, slice]]:
        pieces = self.reader.catalog.pieces
        if method < 0:  # what describes the draw stands in every segment, and any one will do
            distinct = {piece.segment.path: piece for each in pieces for piece in each[condition]}
            return [(piece, piece.segment.columns[None, self.name]) for piece in distinct.values()]
        found = (
            (piece, piece.segment.columns.get((piece.slot, self.name))) for piece in pieces[method][condition]
        )
        return [(piece, columns) for piece, columns in found if columns]


def _levels(labels: list[Any]) -> NDArray[Any]:
    numeric = not any(isinstance(label, str) for label in labels)
    return np.array(labels if numeric else [str(label) for label in labels])


def _coordinates(design: Design) -> dict[str, Any]:
    counts = [keys.predictors for keys in design.conditions]
    draws = {
        draw: number for number, draw in enumerate(dict.fromkeys(keys.draw for keys in design.conditions))
    }
    return {
        "method": design.methods,
        "condition": np.arange(len(counts)),
        "replication": pd.RangeIndex(design.replications),
        "predictor": design.predictor_names(max(counts)),
        **{name: ("condition", _levels(labels)) for name, labels in design.factors.items()},
        "predictor_count": ("condition", counts),
        "population_id": ("condition", [draws[keys.draw] for keys in design.conditions]),
    }


def open_view(catalog: Catalog, timings: bool = False) -> xr.Dataset:
    design = catalog.design
    attributes = {
        "name": design.name,
        "seed": design.seed,
        "reference": design.reference,
        "factors": list(design.factors),
        "study": design.text,
        "overrides": design.overrides,
        "versions": "; ".join(catalog.versions()),
        "format_version": FORMAT_VERSION,
    }
    if design.swept:
        attributes["swept"] = design.swept
        if sweep := catalog.store.document(sweep_path(len(catalog.plans))):
            attributes["sweep"] = json.dumps(sweep["lines"])
    results = Results(coords=_coordinates(design), attrs=attributes)
    present = {field.variable for segment in catalog.segments for field in segment.fields} | {"truth"}
    reader = _Reader(catalog)
    for descriptions, dimensions in (
        (PREDICTOR_VARIABLES, ("method", "condition", "replication", "predictor")),
        (METHOD_VARIABLES, ("method", "condition", "replication")),
        (DRAW_VARIABLES, ("condition", "replication")),
    ):
        sizes = {dimension: results.sizes[dimension] for dimension in dimensions}
        for name, description in descriptions.items():
            if name in present and (timings or name != "seconds"):
                lazy = indexing.LazilyIndexedArray(_Variable(reader, name, sizes))
                results[name] = xr.Variable(dimensions, lazy, {"long_name": description})
    results.encoding["source"] = str(catalog.store.location)
    return results
