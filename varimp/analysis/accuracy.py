"""How well each method estimates its own value in the population."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from varimp.analysis.biases import Biases
from varimp.analysis.lanes import Lanes, to_lanes
from varimp.analysis.pooling import By, Pool, PredictorPool, as_names, with_figures
from varimp.analysis.ranks import TrueScores, recovers
from varimp.analysis.tiles import Tile, checked, gather, method_labels
from varimp.analysis.truth_kernel import ACCURACY, ERROR, TRUE_TOP
from varimp.base.errors import InputError
from varimp.study.spec.design import DONE

Truth = Literal["measured", "error_free"]

_SHARES = ("true_order", "true_top")


def _finished(table: pd.DataFrame, of_bias: ArrayLike, of_squares: ArrayLike) -> pd.DataFrame:
    """Add the errors that the truth brings, and take the mean squared error's root by the delta method."""
    root, error = np.sqrt(table["rmse"]), np.hypot(table["rmse_se"], of_squares)
    return table.assign(
        bias_se=np.hypot(table["bias_se"], of_bias),
        rmse=root,
        rmse_se=np.minimum(error / (2 * root), np.sqrt(error)).where(error != 0, 0.0),
    )


def true_scores(tile: Tile, truth: Truth) -> TrueScores:
    if truth == "measured":
        return tile.true_scores
    results = tile.results
    own = np.array("error_free_truth" in results)
    if "has_measurement" in results.coords:  # the other conditions have the one truth
        own = results["has_measurement"].values[tile.conditions, None, None].astype(bool)
    if not own.any():
        return tile.true_scores
    values, errors = (
        tile.read(name) if name in results else None
        for name in ("error_free_truth", "error_free_truth_error")
    )
    values = np.full(tile.scores.shape, np.nan) if values is None else values
    if own.all():
        return TrueScores(values, errors)
    measured = tile.true_scores
    if errors is not None or measured.errors is not None:
        first, second = (0.0 if each is None else each for each in (errors, measured.errors))
        errors = np.where(own, first, second)
    return TrueScores(np.where(own, values, measured.values), errors)


class AccuracyTables:
    def __init__(self, results: xr.Dataset, groupings: Sequence[By], truth: Truth = "measured") -> None:
        self._truth = truth
        self._series = pd.DataFrame({"method": method_labels(results)})
        self._pool = Pool(results, groupings, len(self._series), len(ACCURACY))
        self._biases = Biases(results)

    def add(self, tile: Tile) -> None:
        self.add_against(tile, true_scores(tile, self._truth))

    def add_against(self, tile: Tile, truth: TrueScores) -> Lanes:
        """Returns each replication's ACCURACY."""
        measured = recovers(tile.ranking, *truth, sums=self._biases.sums(tile))
        self._pool.add(tile, measured, tile.status)
        self._biases.add(tile, truth.errors)
        return measured

    def table(self, grouping: int = 0) -> pd.DataFrame:
        estimates = self._pool.estimates(grouping)
        size, error, chance, of_bias, of_squares = self._biases.pooled(estimates.groups)
        lacking = (estimates.counts[:, :, DONE, None] - estimates.weight.astype(np.int64)).T
        return with_figures(
            _finished(estimates.table(self._series, ACCURACY, _SHARES), of_bias, of_squares),
            undefined_order=lacking[TRUE_TOP].ravel(),
            no_truth=lacking[ERROR].ravel(),
            mean_absolute_bias=size,
            mean_absolute_bias_se=np.hypot(error, of_bias),
            absolute_bias_by_chance=chance,
            truth=self._truth,
        )


class _PredictorAccuracy:
    def __init__(self, results: xr.Dataset, groupings: Sequence[By], truth: Truth) -> None:
        self._truth = truth
        self._pool = PredictorPool(results, groupings, ACCURACY[:2])
        self._truth_errors = PredictorPool(results, groupings, ["truth_error"])
        self._is_inexact = "truth_error" in results or "error_free_truth_error" in results

    def add(self, tile: Tile) -> None:
        truth = true_scores(tile, self._truth)
        errors = to_lanes(tile.scores - truth.values)
        self._pool.add(tile, [errors, errors * errors])
        if self._is_inexact:
            own = 0.0 if truth.errors is None else to_lanes(np.nan_to_num(truth.errors))
            self._truth_errors.add(tile, [own + 0 * errors])

    def table(self) -> pd.DataFrame:
        table = self._pool.table()
        error = self._truth_errors.table()["truth_error"] if self._is_inexact else 0.0
        return _finished(table, error, error * np.hypot(2 * table["bias"], error)).assign(truth=self._truth)


def accuracy(results: xr.Dataset, by: By = None, *, truth: Truth = "measured") -> pd.DataFrame:
    """Bias, RMSE, and how often the true order and the true top predictor are found, with standard errors.

    Each method is held to its own population value: permutation importance does not estimate Shapley's.
    The standard errors include that of a truth which is not exact.

    by: factors to group by, "condition", or "predictor". By default all are pooled.
    truth: the population of the "measured" variables, or of the "error_free" ones.
    """
    if truth not in ("measured", "error_free"):
        raise InputError(f"truth must be 'measured' or 'error_free', not '{truth}'.")
    results, names = checked(results), as_names(by)
    make = _PredictorAccuracy if "predictor" in names else AccuracyTables
    return gather(make(results, [[name for name in names if name != "predictor"]], truth), results)
