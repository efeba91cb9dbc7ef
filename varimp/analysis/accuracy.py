"""How well each method estimates its own value in the population."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from varimp.analysis.lanes import to_lanes
from varimp.analysis.pooling import By, Pool, PredictorPool, as_names, with_figures
from varimp.analysis.ranks import recovers
from varimp.analysis.ranks_kernel import ACCURACY
from varimp.analysis.tiles import Tile, checked, gather, method_labels
from varimp.core.arrays import Floats
from varimp.core.errors import InputError
from varimp.study.design import DONE

Truth = Literal["measured", "error_free"]


def _with_root(table: pd.DataFrame) -> pd.DataFrame:
    """Replace the mean squared error by its root, with the delta method's standard error."""
    root, error = np.sqrt(table["rmse"]), table["rmse_se"]
    return table.assign(rmse=root, rmse_se=(error / (2 * root)).where(error != 0, 0.0))


def _true_scores(tile: Tile, truth: Truth) -> Floats:
    measured = tile.truth
    if truth == "measured" or "error_free_truth" not in tile.results:
        return measured
    # Conditions that are measured without error have the one truth.
    error_free = tile.read("error_free_truth")
    return np.where(np.isnan(error_free), measured, error_free)


class AccuracyTables:
    def __init__(self, results: xr.Dataset, groupings: Sequence[By], truth: Truth = "measured") -> None:
        self._truth = truth
        self._series = pd.DataFrame({"method": method_labels(results)})
        self._pool = Pool(results, groupings, len(self._series), len(ACCURACY))

    def add(self, tile: Tile) -> None:
        self._pool.add(tile, recovers(tile.ranking, _true_scores(tile, self._truth)), tile.status)

    def table(self, grouping: int = 0) -> pd.DataFrame:
        estimates = self._pool.estimates(grouping)
        undefined = estimates.counts[:, :, DONE] - estimates.weight[:, :, -1].astype(np.int64)
        table = _with_root(estimates.table(self._series, ACCURACY))
        return with_figures(table, undefined_order=undefined.T.ravel(), truth=self._truth)


class _PredictorAccuracy:
    def __init__(self, results: xr.Dataset, groupings: Sequence[By], truth: Truth) -> None:
        self._truth = truth
        self._pool = PredictorPool(results, groupings, ACCURACY[:2])

    def add(self, tile: Tile) -> None:
        errors = to_lanes(tile.scores - _true_scores(tile, self._truth))
        self._pool.add(tile, [errors, errors * errors])

    def table(self) -> pd.DataFrame:
        return _with_root(self._pool.table()).assign(truth=self._truth)


def accuracy(results: xr.Dataset, by: By = None, *, truth: Truth = "measured") -> pd.DataFrame:
    """Bias, RMSE, and how often the true order and the true top predictor are found, with standard errors.

    Each method is held to its own population value: permutation importance does not estimate Shapley's.

    by: factors to group by, "condition", or "predictor". By default all are pooled.
    truth: the population of the "measured" variables, or of the "error_free" ones.
    """
    if truth not in ("measured", "error_free"):
        raise InputError(f"truth must be 'measured' or 'error_free', not '{truth}'.")
    results, names = checked(results), as_names(by)
    make = _PredictorAccuracy if "predictor" in names else AccuracyTables
    return gather(make(results, [[name for name in names if name != "predictor"]], truth), results)
