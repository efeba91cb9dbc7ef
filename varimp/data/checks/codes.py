"""Columns of whole numbers that may be codes, since their means explain far more than a line does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from varimp.base.arrays import Floats, Integers
from varimp.base.messages import option
from varimp.data.cases import EVERY_ROW, Cases
from varimp.data.columns import HEAD_ROWS, Column, is_whole

_MOST_CODES = 50
_CLEAR_GAIN = 0.02  # in R², beyond what as many meaningless categories would gain
_TRIAL_ROWS = 10_000


@dataclass(frozen=True)
class _Fit:
    codes: int
    rows: int
    as_line: float  # R²
    as_categories: float

    @property
    def by_chance(self) -> float:
        return float((self.codes + 5 * np.sqrt(2 * self.codes)) * (1 - self.as_categories) / self.rows)


def better_as_categories(predictors: Sequence[Column], cases: Cases) -> Iterator[str]:
    head = cases.in_table(slice(HEAD_ROWS))
    suspects = [each for each in predictors if each.levels is None and _has_few_codes(each.take(head))]
    if not suspects:
        return
    outcome = cases.centred(len(cases.indicators) - 1)
    weights = np.ones(len(cases)) if cases.weights is None else cases.weights

    def fits(rows: Integers | slice, weights: Floats) -> Iterator[tuple[Column, _Fit]]:
        in_table, outcomes = cases.in_table(rows), outcome[rows]
        for column in suspects:
            if fit := _fit(column.take(in_table).floats, outcomes, weights):
                yield column, fit

    if len(cases) > 4 * _TRIAL_ROWS:
        rows, stands_for = _trial_rows(outcome, weights)
        doubtful = fits(rows, weights[rows] * stands_for)
        suspects = [
            column for column, fit in doubtful if fit.as_categories > 1.5 * fit.as_line + _CLEAR_GAIN / 4
        ]
    for column, fit in fits(EVERY_ROW, weights) if suspects else ():
        if fit.as_categories - fit.by_chance > 2 * fit.as_line + _CLEAR_GAIN:
            yield (
                f"{column.name} fits far better as categories: alone it has R² {fit.as_line:.4f} as a number "
                f"and {fit.as_categories:.3f} as {fit.codes} categories. To take it so, use "
                + option("categorical", [column.name])
                + "."
            )


def _has_few_codes(column: Column) -> bool:
    return is_whole(column.present) and len(pd.unique(column.present)) <= _MOST_CODES


def _trial_rows(outcome: Floats, weights: Floats) -> tuple[Integers, Floats]:
    """A sample in which the rows that hold much variance are likely, and how many rows each stands for."""
    variance = np.nan_to_num(weights * np.square(outcome))
    cumulated = np.cumsum(weights / weights.sum() + variance / (variance.sum() or 1))
    spots = (np.arange(_TRIAL_ROWS) + np.random.default_rng(0).random(_TRIAL_ROWS)) / _TRIAL_ROWS
    rows = np.searchsorted(cumulated, spots * cumulated[-1])
    return rows, 1 / (cumulated[rows] - np.where(rows, cumulated[rows - 1], 0))


def _fit(values: Floats, outcome: Floats, weights: Floats) -> _Fit | None:
    if (absent := np.isnan(values + outcome)).any():
        values, outcome, weights = values[~absent], outcome[~absent], weights[~absent]
    places, codes = pd.factorize(values)
    if not (3 <= len(codes) <= min(_MOST_CODES, len(values) / 5) and is_whole(codes)):
        return None
    outcome = outcome - weights @ outcome / weights.sum()
    sizes, sums = np.bincount(places, weights), np.bincount(places, weights * outcome)
    total = weights @ np.square(outcome) or 1.0
    centred = (codes - np.average(codes, weights=sizes)) / np.ptp(codes)
    as_line = (centred @ sums) ** 2 / (sizes @ np.square(centred)) / total
    return _Fit(len(codes), len(values), float(as_line), float(sums @ (sums / sizes) / total))
