"""Columns that name their rows, as far as that shows before they are read: ids and free text."""

import re

import pandas as pd

from varimp.data.columns import HEAD_ROWS, MAX_LEVELS
from varimp.data.options import tidy
from varimp.data.read.dates import DATE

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


def words_of(name: str) -> str:
    return re.sub(r"[\s_.:#-]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()


def named_like_an_id(name: str) -> bool:
    return bool(_ID_WORD.fullmatch(words_of(name)))


def may_be_an_id(name: str) -> bool:
    return named_like_an_id(name) or bool(_PERHAPS_AN_ID.fullmatch(words_of(name)))


def is_free_text(name: str, cells: pd.Series) -> bool:
    """Whether the first rows of a long column already have too many words for a category."""
    if cells.dtype.kind not in "OU" or len(cells) < _LONG_COLUMN or may_be_an_id(name):
        return False
    head = cells.iloc[:HEAD_ROWS].dropna()
    if not _WORDS.search(str(head.iloc[:20].tolist())):
        return False
    texts = {cell for cell in head.to_numpy() if isinstance(cell, str)}
    texts = {text for text in texts if _WORDS.search(text)}
    return len({tidy(text) for text in texts if not re.fullmatch(DATE, text.strip())}) > 2 * MAX_LEVELS
