"""The rows in use as numbers, and their correlations under any weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from varimp.core.arrays import Flags, Floats, Integers
from varimp.data.columns import Column

_BLOCK_CELLS = 1 << 18
_PRODUCTS_MAX_COLUMNS = 48  # up to here, all resamples share one table of products
_NO_VARIANCE = 1e-14  # as a share of the mean square


@dataclass(frozen=True)
class Cases:
    """The players' columns, then the controls', then the target."""

    values: Floats  # (column, row): centred and scaled; NaN only under pairwise deletion
    labels: pd.Index  # the line numbers or labels by which the user knows the rows
    weights: Floats | None
    respondents: Integers | None
    indicators: Flags  # columns that stand for one of a category's three or more levels
    complete: bool

    def __len__(self) -> int:
        return len(self.labels)

    def without(self, rows: Integers) -> "Cases":
        values = np.delete(self.values, rows, axis=1)
        for column in values:
            standardise(column, column)
        weights = None if self.weights is None else np.delete(self.weights, rows)
        return replace(
            self, values=values, labels=self.labels.delete(rows), weights=weights, respondents=None
        )

    def correlations(self, counts: Floats | None = None) -> Floats:
        """(resample, column, column), from how often each resample holds each row; by default all once.

        A column that does not vary has 0 throughout, and a pair without three common rows has NaN.
        """
        weights = np.ones((1, len(self))) if counts is None else counts
        weights = weights if self.weights is None else weights * self.weights
        if not self.complete:
            return np.stack([self._pairwise(each) for each in weights])
        weights = weights / weights.sum(axis=1, keepdims=True)
        if len(weights) > 8 and len(self.values) <= _PRODUCTS_MAX_COLUMNS:
            squares = self._mean_products_together(weights)
        else:
            squares = np.stack([self._mean_products(each) for each in weights])
        means = weights @ self.values.T
        covariances = squares - means[:, :, None] * means[:, None, :]
        scales = _scales(np.einsum("sii->si", covariances), np.einsum("sii->si", squares))
        correlations: Floats = covariances * (scales[:, :, None] * scales[:, None, :])
        return correlations

    def common_rows(self) -> Floats:
        """(column, column): how many rows have both."""
        present = np.isfinite(self.values).astype(np.float64)
        return present @ present.T

    def _blocks(self, width: int) -> list[slice]:
        size = max(_BLOCK_CELLS // width, 256)
        return [slice(start, start + size) for start in range(0, len(self), size)]

    def _mean_products(self, weights: Floats) -> Floats:
        total = np.zeros((len(self.values),) * 2)
        for rows in self._blocks(len(self.values)):
            block = self.values[:, rows] * np.sqrt(weights[rows])
            total += block @ block.T
        return total

    def _mean_products_together(self, weights: Floats) -> Floats:
        first, second = np.triu_indices(len(self.values))
        packed = np.zeros((len(weights), len(first)))
        for rows in self._blocks(len(first)):
            packed += weights[:, rows] @ (self.values[first, rows] * self.values[second, rows]).T
        total = np.empty((len(weights), len(self.values), len(self.values)))
        total[:, first, second] = total[:, second, first] = packed
        return total

    def _pairwise(self, weights: Floats) -> Floats:
        """Entry (i, j) of each table of moments is taken over the rows that have both columns."""
        counts, totals, sums, squares, products = np.zeros((5, len(self.values), len(self.values)))
        for rows in self._blocks(len(self.values)):
            present = np.isfinite(self.values[:, rows]) * (weights[rows] > 0).astype(np.float64)
            values, weighted = np.nan_to_num(self.values[:, rows]), present * weights[rows]
            counts += present @ present.T
            totals += present @ weighted.T
            sums += values @ weighted.T
            squares += (values * values) @ weighted.T
            products += values @ (values * weighted).T
        totals[counts < 3] = np.nan
        means, squares = sums / totals, squares / totals
        scales = _scales(squares - means * means, squares)
        # One scale for an indicator in all pairs, so that the result is the same for any reference level.
        scales[self.indicators] = scales.diagonal()[self.indicators, None]
        correlations = (products / totals - means * means.T) * scales * scales.T
        symmetric: Floats = (correlations + correlations.T) / 2
        return symmetric


def _scales(variances: Floats, squares: Floats) -> Floats:
    varies = variances > _NO_VARIANCE * squares
    scales: Floats = varies / np.sqrt(np.where(varies, variances, 1))
    return scales


def standardise(values: Floats, out: Floats) -> None:
    """Mean 0 and variance 1, at any scale and offset. NaN stays."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    np.ldexp(values, -np.frexp(max(-low, high))[1], out=out)  # exact, and keeps squares finite
    whole = not np.isnan(out.sum())
    out -= out.mean() if whole else np.nanmean(out)
    out /= np.sqrt(out @ out / len(out) if whole else np.nanmean(out * out)) or 1.0


def _marked_levels(column: Column) -> list[int]:
    """The levels that get an indicator: all that occur but the most common, in order of appearance."""
    places = column.present.astype(np.int64)
    occurring = pd.unique(places)
    if len(occurring) == 2:
        return [int(occurring[1])]
    return np.delete(occurring, np.bincount(places)[occurring].argmax()).tolist()


def width_of(column: Column) -> int:
    return 1 if column.levels is None else max(len(column.levels_present()) - 1, 0)


def encode(
    columns: Sequence[Column], labels: pd.Index, weights: Floats | None, respondents: Integers | None
) -> Cases:
    widths = [width_of(column) for column in columns]
    values = np.empty((sum(widths), len(labels)))
    free = iter(values)
    for column in columns:
        if column.levels is None:
            standardise(column.values, next(free))
        else:
            for level in _marked_levels(column):
                standardise(np.where(column.absent, np.nan, column.values == level), next(free))
    complete = not any(column.absent.any() for column in columns)
    return Cases(values, labels, weights, respondents, np.repeat(np.array(widths) > 1, widths), complete)
