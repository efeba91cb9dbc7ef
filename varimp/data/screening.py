"""Columns that cannot be drivers: constants, row numbers, ids and free text."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from varimp.core.arrays import Floats, Integers
from varimp.core.messages import option
from varimp.data.columns import HEAD_ROWS, Column
from varimp.data.options import tidy
from varimp.data.read.dates import DATE
from varimp.data.read.numbers import EXCEL_ERRORS
from varimp.data.wording import listed, quoted

MAX_LEVELS = 200

_LONG_COLUMN = 10_000
_WORDS = re.compile(r"[^\W\d]{4}")  # longer than a currency
_ID_WORD = re.compile(
    r"(.* )?(id|uuid|guid)|id .*|(?![abklmr]id)[a-z]id|\(column \d+\)|unnamed \d+"
    r"|(user|customer|client|case|resp|respondent|response|record|row|order|person|subject|patient)id"
    r"|(respondent|participant|row|record|serial|customer|case|order) (no|nr|num|number)"
    r"|respondent|participant|rownames?"
)
_PERHAPS_AN_ID = re.compile(
    r"|index|level 0|no|nr|number|key|row|obs|case|record|serial|(.* )?id ?\d+"
    r"|account|client|customer|patient|person|subject|user"
)
_CASE_WEIGHTS = re.compile(r"((case|survey|sample|sampling|final|design) ?)?(weights?|wgt|wght)")
_RANKING = re.compile(r"(.* )?(rank|ranking|position)( .*)?")
_MISSING_LOOKALIKES = {"na", "n/a", "nan", "null", "<na>", "?", ".", *EXCEL_ERRORS}


def is_constant(column: Column, rows: Integers | slice = slice(None)) -> bool:
    """Whether the values that are present in these rows differ by no more than rounding."""
    if isinstance(rows, slice):
        return not _varies(column, column.magnitude)
    return not _varies(column.take(rows[:HEAD_ROWS]), column.magnitude) and is_constant(column.take(rows))


def _varies(column: Column, magnitude: float) -> bool:
    low, high = column.extremes
    return bool(high - low > 4 * np.spacing(magnitude))


def is_whole(values: Floats) -> bool:
    return all((part == part.round()).all() for part in (values[:100], values))


def named_like_an_id(name: str) -> bool:
    return bool(_ID_WORD.fullmatch(_words(name)))


def may_be_case_weights(column: Column) -> bool:
    """By its name, and by a mean near 1, which the weight of a parcel seldom has."""
    named = column.levels is None and bool(_CASE_WEIGHTS.fullmatch(_words(column.name)))
    return named and bool(column.present.min() >= 0 and 0.5 < column.present.mean() < 2)


def why_no_driver(column: Column) -> str | None:
    """Why a column that the user did not ask for by name is left out, and how to have it after all."""
    name, filled = column.name, len(column.values) - column.gaps
    remedy = "Name it in " + option("predictors") + " to rank it."
    if _is_an_id(column):
        if _repeats(column):
            remedy += (
                " It repeats: if it marks rows of one respondent, use " + option("respondent", name) + ", "
                "and if it codes a brand or the like, " + option("categorical", [name]) + "."
            )
        return "it looks like an id. " + remedy
    if column.levels is None:
        numbers_rows = _numbers_rows(column) and not _RANKING.fullmatch(_words(name))
        return "it numbers the rows. " + remedy if numbers_rows else None
    if all(re.fullmatch(DATE, level) for level in column.levels[:50]):
        return (
            "its dates are ambiguous. Write them as 2024-12-31, or use " + option("categorical", [name]) + "."
        )
    if len(column.levels) > min(MAX_LEVELS, max(filled / 2, 5)):
        return f"with {len(column.levels):,} different texts in {filled:,} rows, it looks like a label."
    return None


def is_free_text(name: str, cells: pd.Series) -> bool:
    """Whether the first rows of a long column already have too many words for a category."""
    if cells.dtype.kind not in "OU" or len(cells) < _LONG_COLUMN or _may_be_an_id(name):
        return False
    head = cells.iloc[:HEAD_ROWS].dropna()
    if not _WORDS.search(str(head.iloc[:20].tolist())):
        return False
    texts = {cell for cell in head.to_numpy() if isinstance(cell, str) and _WORDS.search(cell)}
    return len({tidy(text) for text in texts if not re.fullmatch(DATE, text.strip())}) > 2 * MAX_LEVELS


def doubts_about_levels(column: Column) -> list[str]:
    name, levels = column.name, column.levels or ()
    notes: list[str] = [
        f"'{level}' in {name} is taken as a category. If it means missing, use "
        + option("missing_codes", {name: [level]})
        + "."
        for level in levels
        if level.lower() in _MISSING_LOOKALIKES
    ]
    folded = Counter(level.casefold() for level in levels)
    if alike := [quoted(level) for level in levels if folded[level.casefold()] > 1]:
        notes.append(
            f"{listed(alike)} in {name} count as different categories. If they are one, spell them alike."
        )
    return notes


def _words(name: str) -> str:
    return re.sub(r"[\s_.:#-]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()


def _may_be_an_id(name: str) -> bool:
    return named_like_an_id(name) or bool(_PERHAPS_AN_ID.fullmatch(_words(name)))


def _is_an_id(column: Column) -> bool:
    """A `participant` of yes or no is none, and an `index` is one only if no value repeats."""
    if not _may_be_an_id(column.name) or not is_whole(column.present):
        return False
    if named_like_an_id(column.name):
        return any(len(pd.unique(part)) > 2 for part in (column.present[:HEAD_ROWS], column.present))
    return not _repeats(column)


def _repeats(column: Column) -> bool:
    if column.levels is not None:
        return len(column.levels) < len(column.values) - column.gaps
    return bool((np.diff(np.sort(column.present)) == 0).any())


def _numbers_rows(column: Column) -> bool:
    (low, high), count = column.extremes, len(column.values) - column.gaps
    if count < 8 or high - low != count - 1 or not is_whole(values := column.present):
        return False
    are_years = 1800 < low < high < 2200
    if low in (0, 1):
        return not _repeats(column)
    return not are_years and bool((np.diff(values) == 1).all())
