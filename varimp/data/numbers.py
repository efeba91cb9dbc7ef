"""Numbers as people write them: with a decimal point or comma, thousands marks, a currency or %."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from varimp.core.arrays import Flags, Floats
from varimp.data.text_arrays import with_marks_swapped

EXCEL_ERRORS = frozenset(["#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!"])
MISSING_WORDS = EXCEL_ERRORS.union(
    ["", "na", "n/a", "n.a.", "<na>", "nan", "null", "none", "\\n", ".", "-", "–", "—", "?"]
)
"""What stands for a missing value among numbers. Among text, only an empty cell does."""

_PLAIN = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
_DECORATION = '^\'|^="|"$|[$€£¥₹%]|^(USD|EUR|GBP|CHF)|(USD|EUR|GBP|CHF)$'
_SPACED_THOUSANDS = "[-+]?\\d{1,3}([ '’\u00a0\u202f\u2009]\\d{3})+([.,]\\d*)?"
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(M\d{2,3})*M\d{3}(D\d*)?"
_FRACTION = re.compile(r"[-+]?(?![1-9][0-9]{0,2}[.,][0-9]{3}$)[0-9]*([.,])[0-9]+([eE][-+]?[0-9]+)?")
_PLAINLY_MISSING = pa.array(
    sorted({spell(word) for word in MISSING_WORDS - {"none"} for spell in (str.lower, str.upper)})
)


def mark_shown_by(cells: pa.ChunkedArray) -> str | None:
    """The decimal mark of the first cell that is a bare fraction and could not be thousands."""
    fractions = (_FRACTION.fullmatch(cell.strip()) for cell in cells.to_pylist() if cell)
    return next((found[1] for found in fractions if found), None)


def bare_numbers(cells: pa.ChunkedArray, mark: str) -> Floats | None:
    """The quick way for most columns. None unless all cells are missing or bare numbers with this mark."""
    with suppress(pa.ArrowInvalid):
        return _converted(cells, mark)
    with suppress(pa.ArrowInvalid):
        cells = pc.utf8_trim_whitespace(cells)
        return _converted(pc.if_else(pc.is_in(cells, _PLAINLY_MISSING), None, cells), mark)
    return None


def _converted(cells: pa.ChunkedArray, mark: str) -> Floats:
    return np.asarray((cells if mark == "." else with_marks_swapped(cells)).cast(pa.float64()))


def matches(cells: "pd.Series[str]", pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(pa.array(cells), f"^(?:{pattern})$").fill_null(False))


def readings(cells: "pd.Series[str]") -> dict[str, Floats]:
    """The value of each cell if the decimal mark is a point, and if it is a comma; NaN for no number."""
    with_point = _floats(cells)
    if (~np.isnan(with_point) | (cells == "").to_numpy(dtype=bool)).all():
        with_comma = np.where(cells.str.contains(".", regex=False).to_numpy(dtype=bool), np.nan, with_point)
        grouped = matches(cells, r"[-+]?[1-9]\d{0,2}\.\d{3}")
        with_comma[grouped] = np.round(1000 * with_point[grouped])
        return {".": with_point, ",": with_comma}
    bare, scale = _undecorated(cells), np.where(cells.str.endswith("%").to_numpy(dtype=bool), 100, 1)
    return {".": _read(bare, ".", ",") / scale, ",": _read(bare, ",", ".") / scale}


def _undecorated(cells: "pd.Series[str]") -> "pd.Series[str]":
    bare = cells.str.replace(_DECORATION, "", regex=True).str.strip()
    bare = bare.str.replace(r"^[-−–]\s*", "-", regex=True)
    bare = bare.str.replace(r"^\(\s*([\d.,]+)\s*\)$", r"-\1", regex=True)  # as accountants write a loss
    bare = bare.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    return bare.mask(matches(bare, _SPACED_THOUSANDS), bare.str.replace(r"[^-+.,\d]", "", regex=True))


def _read(cells: "pd.Series[str]", decimal: str, thousands: str) -> Floats:
    grouped = matches(cells, _THOUSANDS.replace("M", f"[{thousands}]").replace("D", f"[{decimal}]"))
    stray = cells.str.contains(thousands, regex=False).to_numpy(dtype=bool) & ~grouped
    return _floats(cells.mask(stray, "").str.replace(thousands, "").str.replace(decimal, "."))


def _floats(cells: "pd.Series[str]") -> Floats:
    numbers = cells.where(matches(cells, _PLAIN)).astype("float64[pyarrow]")
    return np.array(numbers.to_numpy(dtype=np.float64, na_value=np.nan))
