"""Columns that are not predictors: those that say nothing, and those that only name or number the rows."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from varimp.base.messages import option
from varimp.data.checks.check import Verdict
from varimp.data.columns import HEAD_ROWS, MAX_LEVELS, Column, is_whole
from varimp.data.doubt import Doubt, Repair
from varimp.data.draft import Draft
from varimp.data.read.dates import DATE
from varimp.data.read.labels import may_be_an_id, named_like_an_id, words_of

_RANKING = re.compile(r"(.* )?(rank|ranking|position)( .*)?")
_SERIAL = re.compile(r".*( no| nr| num|number|nummer|code| key| ref)|ticket|invoice|reference")
_FEWEST_SERIAL_ROWS = 30  # among so many, measurements that lie close together would repeat


def left_out(name: str, reason: str, remedies: dict[str, str], repair: Repair | None = None) -> Verdict:
    return Verdict(Doubt(f"Left out {name}: {reason}", remedies, repair), partial(Draft.without, name=name))


def ids_and_constants(draft: Draft) -> Iterator[Verdict]:
    unasked = {column.name for column in draft.unasked}
    for column in draft.predictors:
        if column.is_constant():
            yield left_out(column.name, f"it is {'empty' if column.is_empty else 'constant'}.", {})
        elif column.name in unasked and (verdict := _as_row_names(column)):
            yield verdict


def _as_row_names(column: Column) -> Verdict | None:
    name, filled = column.name, len(column.values) - column.gaps
    too_many = len(column.levels or ()) > min(MAX_LEVELS, 0.9 * filled)  # for a model to be fitted
    remedies: dict[str, str] = {} if too_many else {"To rank it": option("as_is", [name])}
    if _is_an_id(column):
        if _repeats(column):
            remedies["If it marks rows of one respondent"] = option("respondent", name)
            if len(pd.unique(column.values[: 100 * HEAD_ROWS])) <= MAX_LEVELS:
                remedies["If it codes a brand or the like"] = option("categorical", [name])
        return left_out(name, "it looks like an id.", remedies)
    if column.levels is None:
        if _RANKING.fullmatch(words_of(name)):
            return None
        if _numbers_rows(column):
            return left_out(name, "it numbers the rows.", remedies)
        return (
            left_out(name, "it looks like an id.", remedies, Repair.LEFT_OUT) if _is_serial(column) else None
        )
    if all(re.fullmatch(DATE, level) for level in column.levels[:50]):
        as_levels: dict[str, str] = {} if too_many else {"As categories": option("categorical", [name])}
        return left_out(name, "its dates are ambiguous. Write them as 2024-12-31.", as_levels)
    if len(column.levels) > min(MAX_LEVELS, max(filled / 2, 5)):
        reason = f"with {len(column.levels):,} different texts in {filled:,} rows, it looks like a label."
        return left_out(name, reason, remedies)
    return None


def _is_an_id(column: Column) -> bool:
    """A `participant` of yes or no is none, and an `index` is one only if no value repeats."""
    if not may_be_an_id(column.name) or not is_whole(column.present):
        return False
    if named_like_an_id(column.name):
        return any(len(pd.unique(part)) > 2 for part in (column.present[:HEAD_ROWS], column.present))
    return not _repeats(column)


def _repeats(column: Column) -> bool:
    if column.levels is not None:
        return len(column.levels) < len(column.values) - column.gaps
    return bool((np.diff(np.sort(column.present)) == 0).any())


def _are_years(column: Column) -> bool:
    return 1800 < column.extremes[0] < column.extremes[1] < 2200


def _numbers_rows(column: Column) -> bool:
    (low, high), count = column.extremes, len(column.values) - column.gaps
    if count < 8 or high - low != count - 1 or not is_whole(values := column.present):
        return False
    if low in (0, 1):
        return not _repeats(column)
    return not _are_years(column) and bool((np.diff(values) == 1).all())


def _is_serial(column: Column) -> bool:
    """Whole numbers that never repeat, though they lie so close that measurements would, or are named so."""
    (low, high), count = column.extremes, len(column.values) - column.gaps
    if count < _FEWEST_SERIAL_ROWS or high - low < count - 1 or low % 1 or _are_years(column):
        return False
    if not is_whole(values := column.present) or _repeats(column.take(slice(HEAD_ROWS))):
        return False
    steps = np.diff(values)
    # Settings of an experiment and points in time rise in equal steps.
    counts_on = 0 < np.abs(steps).min() < np.abs(steps).max() and ((steps > 0).all() or (steps < 0).all())
    is_close = counts_on and np.median(np.abs(steps)) <= count / 10 and np.abs(steps).min() == 1
    return bool(is_close or (_SERIAL.fullmatch(words_of(column.name)) and not _repeats(column)))
