"""Cells that can be read in two ways, and what tells which is meant."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from varimp.base.arrays import Flags, Floats

CHOICES = r"[1-9]\d?(, ?[1-9]\d?)*"
"""The answer to a question that allows several choices, as 1,3."""

_FEWEST_LISTS = 3
_SERIAL_NUMBER = re.compile(r"\d{4,}")
_SERIAL_CODE = re.compile(r"[A-Za-z].*\d{3}.*|\d{4,}[-/]?[A-Z]")


def are_lists_of_choices(texts: Sequence[str]) -> bool:
    """Of a column's distinct texts. Unlike decimals, choices never repeat in a cell, and share one range."""
    if not all(re.fullmatch(CHOICES, text) for text in texts):
        return False
    lists = [[int(choice) for choice in text.split(",")] for text in texts]
    several = [each for each in lists if len(each) > 1]
    if len(several) < _FEWEST_LISTS or any(len(set(each)) < len(each) for each in several):
        return False
    firsts, later = {each[0] for each in lists}, {choice for each in several for choice in each[1:]}
    ascending = all(each == sorted(each) for each in several)
    return len(later) > 1 and (later <= firsts or (ascending and max(later) <= max(firsts) + 2))


def are_serial_codes(numbers: Sequence[str], words: Sequence[str], rows: int) -> bool:
    """Of a column's distinct texts. Tickets and invoices are long numbers, of which some have letters."""
    if len(words) < 3 or len(numbers) + len(words) < rows / 2:
        return False
    shares = (
        np.mean([bool(pattern.fullmatch(text)) for text in texts[:1000]])
        for pattern, texts in ((_SERIAL_NUMBER, numbers), (_SERIAL_CODE, words))
    )
    return bool(min(shares) > 0.8)


def unit_of_bare_numbers(values: Floats, signed: Flags) -> float | None:
    """Where only some cells have a per cent sign: 0.01 if the others are per cent too, 1 if they are
    fractions, and None if their sizes do not tell."""
    bare, shares = (np.abs(part[np.nan_to_num(part) != 0]) for part in (values[~signed], values[signed]))
    if not len(bare) or not len(shares):
        return 1
    tiny = np.median(shares) < 0.03  # then 0.5 is as likely to be 0.5%
    if bare.max() > max(1, 3 * shares.max()):
        return 0.01 if tiny or np.mean(bare < 1) < 0.1 else None
    return None if (tiny and np.median(bare) > 10 * np.median(shares)) or (bare % 1 == 0).all() else 1


def plain_spelling(level: str) -> str:
    """The same for a word's usual spellings. Short codes and mixed case, as in Aa and AaBb, keep theirs."""
    word = normalize("NFKC", level).removesuffix(".")
    plain = word.lower()
    is_word = plain in ("no", "ja", "ok") or len({letter for letter in plain if letter.isalpha()}) >= 3
    return plain if is_word and word in (plain, word.upper(), word.title(), word.capitalize()) else level
