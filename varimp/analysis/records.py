"""The stored results themselves as tidy rows, a tile at a time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from varimp.analysis.pooling import group_conditions
from varimp.analysis.tiles import Tile, tiles
from varimp.core.arrays import Flags
from varimp.study.design import DONE, DRAW_VARIABLES, PENDING, PREDICTOR_VARIABLES


def _labels(tile: Tile, levels: pd.DataFrame, kept: Flags) -> pd.DataFrame:
    """The condition, its factors and the replication of each kept place of (condition, replication, ...)."""
    conditions, replications = np.nonzero(kept)[:2]
    rows = levels.iloc[tile.conditions[conditions]].reset_index(drop=True)
    return rows.assign(replication=replications + tile.replications.start)


def importance_rows(results: xr.Dataset) -> Iterator[pd.DataFrame]:
    """One row for each method, condition, replication and predictor. Failed ones have no score."""
    levels = group_conditions(results, "condition").levels
    for tile in tiles(results):
        values = {name: tile.read(name) for name in PREDICTOR_VARIABLES if name in results}
        for method, status in enumerate(tile.status):
            kept = np.broadcast_to(status[..., None] != PENDING, values["importance"].shape[1:])
            rows = _labels(tile, levels, kept)
            rows.insert(0, "method", str(results["method"].values[method]))
            yield rows.assign(
                predictor=pd.Categorical.from_codes(np.nonzero(kept)[2], results.indexes["predictor"]),
                **{name: each[method][kept] for name, each in values.items()},
                status=pd.Categorical.from_codes(
                    np.repeat(status[status != PENDING] - DONE, tile.predictors), pd.Index(["done", "failed"])
                ),
            )


def population_rows(results: xr.Dataset) -> Iterator[pd.DataFrame]:
    """One row for each condition and replication: what was drawn."""
    levels = group_conditions(results, "condition").levels
    for tile in tiles(results):
        kept = (tile.status != PENDING).any(axis=0)
        yield _labels(tile, levels, kept).assign(**{name: tile.read(name)[kept] for name in DRAW_VARIABLES})
