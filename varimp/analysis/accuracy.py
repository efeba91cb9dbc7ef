"""How well each method estimates its own value in the population."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from varimp.analysis.measures.registry import Measured, evaluate, rates
from varimp.analysis.pooling import By, Groups, Pool, factors_in, first_siblings, with_figures
from varimp.analysis.ranking import FOLDS, TrueScores
from varimp.analysis.tiles import Tile, checked, gather
from varimp.analysis.truth_kernel import ACCURACY
from varimp.base.arrays import Floats, Integers
from varimp.base.errors import InputError
from varimp.study.spec.design import METHOD

Truth = Literal["measured", "error_free"]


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


def _inputs(tile: Tile, truth: TrueScores) -> Callable[[str], Floats]:
    """A measure's `truth` is the one that the table was asked for."""
    errors = np.broadcast_to(np.nan, truth.values.shape) if truth.errors is None else truth.errors
    chosen = {"truth": truth.values, "truth_error": errors}
    return lambda name: chosen[name] if name in chosen else tile.named(name)


def _summed(values: Floats, groups: Integers) -> Floats:
    """From (condition, ...) to (group, ...), for groups that are numbered without a gap."""
    order = groups.argsort(kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(groups[order], prepend=-1)))


def _fold_biases(errors: Floats, sizes: Floats) -> tuple[Floats, Floats, Floats]:
    """From the summed errors (..., predictor, fold) of independent folds, and their sizes (..., 1, fold).

    Each predictor's bias; the mean size that chance alone would give them; and for each fold a deviation. The
    squares of those add up to the variance of the count of replications times the biases' mean size.
    The size of a normal value z standard errors from 0 has about 1 − (2/π)·exp(−0.57 z²) of its variance.
    """
    count, folds = np.einsum("...f->...", sizes).clip(1), np.count_nonzero(sizes, axis=-1)
    scale = np.where(folds == 1, np.nan, np.sqrt(folds / (folds - 1).clip(1)))
    biases = np.einsum("...f->...", errors) / count
    residuals = errors - biases[..., None] * sizes
    error = scale * np.sqrt(np.einsum("...f,...f->...", residuals, residuals)) / count
    with np.errstate(divide="ignore", invalid="ignore"):
        z_squared = np.where(error > 0, ((biases / error) ** 2 - 1).clip(0), np.inf)
    parts = scale * np.copysign(np.sqrt(1 - 2 / np.pi * np.exp(-0.57 * z_squared)), biases)
    deviations = np.einsum("...p,...pf->...f", parts, residuals) / biases.shape[-1]
    return biases, np.sqrt(2 / np.pi) * error.mean(axis=-1), deviations


class _Biases:
    """Each predictor's bias in each condition, where no bias can cancel another, and the errors of truths.

    A truth's errors are taken as independent between predictors, and as shared by all that is pooled.
    """

    def __init__(self, results: xr.Dataset) -> None:
        shape = results.sizes["condition"], results.sizes[METHOD]
        self._populations = results["population_id"].values
        self._counts, self._figures = np.zeros(shape), np.zeros((*shape, 4))
        self._deviations = np.zeros((*shape, min(FOLDS, results.sizes["replication"])))

    def add(self, tile: Tile, errors: Floats, sizes: Floats, truth_errors: Floats | None) -> None:
        if not tile.replications.start:
            self._errors, self._sizes = errors.copy(), sizes.copy()
            self._squares = np.zeros(errors.shape[:-1])
        else:
            self._errors[..., : errors.shape[-1]] += errors
            self._sizes[..., : errors.shape[-1]] += sizes
        if truth_errors is not None:
            self._squares += np.nansum(truth_errors**2, axis=2)
        if not tile.is_last:
            return
        counts = self._sizes.sum(axis=(2, 3))
        biases, chance, deviations = _fold_biases(self._errors, self._sizes)
        variances = self._squares / np.maximum(counts, 1)[..., None]
        of_bias = np.sqrt(variances.sum(axis=-1)) / tile.predictors
        of_squares = 2 * np.sqrt((variances * biases**2).sum(axis=-1)) / tile.predictors
        figures = np.abs(biases).mean(axis=-1), chance, of_bias, np.hypot(of_squares, variances.mean(axis=-1))
        self._counts[tile.conditions] = counts.T
        self._figures[tile.conditions] = (np.array(figures) * counts).T
        self._deviations[tile.conditions] = deviations.swapaxes(0, 1)

    def pooled(self, groups: Groups) -> tuple[Floats, ...]:
        """For each method and group: the mean absolute bias; its Monte Carlo error; what chance alone gives
        it; and the errors that the truth brings into a mean bias and into a mean squared error.
        """
        firsts, sets = np.unique(first_siblings(groups.of_condition, self._populations), return_inverse=True)
        variances = (_summed(self._deviations, sets) ** 2).sum(axis=-1)
        error = np.sqrt(_summed(variances, groups.of_condition[firsts]))
        size, *others = np.moveaxis(_summed(self._figures, groups.of_condition), -1, 0)
        counts = _summed(self._counts, groups.of_condition)
        with np.errstate(divide="ignore", invalid="ignore"):
            return tuple((each / counts).T.ravel() for each in (size, error, *others))


class AccuracyTables:
    def __init__(self, results: xr.Dataset, groupings: Sequence[By], truth: Truth = "measured") -> None:
        self._truth = truth
        self._pool = Pool(results, groupings, rates=rates("accuracy"))
        self._biases = _Biases(results)

    def add(self, tile: Tile) -> None:
        truth = true_scores(tile, self._truth)
        self.add_standard(tile, truth, evaluate("accuracy", _inputs(tile, truth), but=ACCURACY))

    def add_standard(self, tile: Tile, truth: TrueScores, others: Mapping[str, Floats] = {}) -> Measured:
        """Add and return the measures that a report shows, with any others."""
        measured, errors, sizes = tile.ranked.recover(truth)
        measured |= others
        self._pool.add(tile, measured)
        self._biases.add(tile, errors, sizes, truth.errors)
        return measured

    def table(self, grouping: int = 0) -> pd.DataFrame:
        table = self._pool.table(grouping, {"undefined_order": "true_top", "no_truth": "bias"})
        size, error, chance, of_bias, of_squares = self._biases.pooled(self._pool.groups(grouping))
        return with_figures(
            _finished(table, of_bias, of_squares),
            mean_absolute_bias=size,
            mean_absolute_bias_se=np.hypot(error, of_bias),
            absolute_bias_by_chance=chance,
            truth=self._truth,
        )


class _PredictorAccuracy:
    def __init__(self, results: xr.Dataset, groupings: Sequence[By], truth: Truth) -> None:
        self._truth, predictors = truth, results.sizes["predictor"]
        self._pool = Pool(results, groupings, rates=rates("accuracy"), predictors=predictors)
        self._truth_errors = Pool(results, groupings, predictors=predictors)
        self._is_inexact = "truth_error" in results or "error_free_truth_error" in results

    def add(self, tile: Tile) -> None:
        truth = true_scores(tile, self._truth)
        measured = evaluate("accuracy", _inputs(tile, truth), by_predictor=True)
        self._pool.add(tile, measured)
        if self._is_inexact:
            own = 0.0 if truth.errors is None else np.nan_to_num(truth.errors)
            self._truth_errors.add(tile, {"truth_error": own + 0 * measured["bias"]})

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
    results, names = checked(results), factors_in(by)
    make = _PredictorAccuracy if "predictor" in names else AccuracyTables
    return gather(make(results, [[name for name in names if name != "predictor"]], truth), results)
