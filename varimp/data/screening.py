"""Columns that cannot be drivers: constants, row numbers, ids and free text."""

import re

import numpy as np
import pandas as pd

from varimp.core.arrays import Floats
from varimp.data.columns import Column
from varimp.data.dates import DATE
from varimp.data.numbers import EXCEL_ERRORS
from varimp.data.wording import listed, option, quoted

MAX_LEVELS = 200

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


def is_constant(values: Floats) -> bool:
    """Whether the values that are present differ by no more than rounding."""
    if not len(values):
        return True
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return not high - low > 4 * np.spacing(max(abs(low), abs(high)))


def is_whole(values: Floats) -> bool:
    return all((part == np.round(part)).all() for part in (values[:100], values))


def named_like_an_id(name: str) -> bool:
    return bool(_ID_WORD.fullmatch(_words(name)))


def may_be_case_weights(column: Column) -> bool:
    """By its name, and by a mean near 1, which the weight of a parcel seldom has."""
    named = column.levels is None and bool(_CASE_WEIGHTS.fullmatch(_words(column.name)))
    return named and bool(column.present.min() >= 0 and 0.5 < column.present.mean() < 2)


def why_no_driver(column: Column) -> str | None:
    """Why a column that the user did not ask for by name is left out, and how to have it after all."""
    name, values = column.name, column.present
    remedy = "Name it in --predictors to rank it."
    if _is_an_id(column):
        if len(pd.unique(values)) < len(values):
            remedy += (
                f" It repeats: if it marks rows of one respondent, use {option('respondent', [name])}, "
                f"and if it codes a brand or the like, {option('categorical', [name])}."
            )
        return f"it looks like an id. {remedy}"
    if column.levels is None:
        numbers_rows = _numbers_rows(values) and not _RANKING.fullmatch(_words(name))
        return f"it numbers the rows. {remedy}" if numbers_rows else None
    if all(re.fullmatch(DATE, level) for level in column.levels[:50]):
        return f"its dates are ambiguous. Write them as 2024-12-31, or use {option('categorical', [name])}."
    if len(column.levels) > min(MAX_LEVELS, max(len(values) / 2, 5)):
        return f"with {len(column.levels):,} different texts in {len(values):,} rows, it looks like a label."
    return None


def doubts_about_levels(column: Column) -> list[str]:
    name, levels = column.name, column.levels or ()
    notes = [
        f"'{level}' in {name} is taken as a category. If it means missing, use "
        f"{option('missing-codes', [f'{name}={level}'])}."
        for level in levels
        if level.lower() in _MISSING_LOOKALIKES
    ]
    folded = [level.casefold() for level in levels]
    if alike := [quoted(level) for level in levels if folded.count(level.casefold()) > 1]:
        notes.append(
            f"{listed(alike)} in {name} count as different categories. If they are one, spell them alike."
        )
    return notes


def _words(name: str) -> str:
    return re.sub(r"[\s_.:#-]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()


def _is_an_id(column: Column) -> bool:
    """A `participant` of yes or no is none, and an `index` is one only if no value repeats."""
    clearly, values = named_like_an_id(column.name), column.present
    if not (clearly or _PERHAPS_AN_ID.fullmatch(_words(column.name))) or not is_whole(values):
        return False
    distinct = len(pd.unique(values))
    return distinct > 2 if clearly else distinct == len(values)


def _numbers_rows(values: Floats) -> bool:
    if len(values) < 8 or not is_whole(values) or np.ptp(values) != len(values) - 1:
        return False
    are_years = 1800 < values.min() < values.max() < 2200
    if values.min() in (0, 1):
        return len(pd.unique(values)) == len(values)
    return not are_years and bool((np.diff(values) == 1).all())
