"""The stored results themselves as tidy rows, a tile at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from varimp.analysis.pooling import group_conditions
from varimp.analysis.tiles import Tile, method_labels, tiles
from varimp.base.arrays import Flags
from varimp.study.spec.design import DONE, DRAW_VARIABLES, PENDING, PREDICTOR_VARIABLES

_TILE_SCALE = 2  # nothing is ranked here, and each part costs pandas and Parquet a fixed time


def _labels(tile: Tile, levels: pd.DataFrame, kept: Flags, repeats: int = 1) -> dict[str, Any]:
    """The condition, its factors and the replication of each kept place of (condition, replication)."""
    counts = repeats * kept.sum(axis=1)
    labels = {str(name): own.array[tile.conditions].repeat(counts) for name, own in levels.items()}
    return labels | {"replication": (np.nonzero(kept)[1] + tile.replications.start).repeat(repeats)}


def importance_rows(results: xr.Dataset) -> Iterator[pd.DataFrame]:
    """One row for each method, condition, replication and predictor. Failed ones have no score."""
    levels = group_conditions(results, "condition").levels
    methods = pd.Index(method_labels(results))
    predictors, statuses = (
        pd.CategoricalDtype(each) for each in (results.indexes["predictor"], ["done", "failed"])
    )
    for tile in tiles(results, _TILE_SCALE):
        values = {name: tile.read(name) for name in PREDICTOR_VARIABLES if name in results}
        for method, status in enumerate(tile.status):
            kept = status != PENDING
            places = np.tile(np.arange(tile.predictors), np.count_nonzero(kept))
            columns = {
                "method": methods[[method]].repeat(len(places)),
                **_labels(tile, levels, kept, tile.predictors),
                "predictor": pd.Categorical.from_codes(places, dtype=predictors),
                **{name: each[method][kept].ravel() for name, each in values.items()},
                "status": pd.Categorical.from_codes(
                    (status[kept] - DONE).repeat(tile.predictors), dtype=statuses
                ),
            }
            yield pd.DataFrame(columns, copy=False)


def population_rows(results: xr.Dataset) -> Iterator[pd.DataFrame]:
    """One row for each condition and replication: what was drawn."""
    levels = group_conditions(results, "condition").levels
    for tile in tiles(results, _TILE_SCALE):
        kept = (tile.status != PENDING).any(axis=0)
        drawn = {name: tile.read(name)[kept] for name in DRAW_VARIABLES}
        yield pd.DataFrame(_labels(tile, levels, kept) | drawn, copy=False)
