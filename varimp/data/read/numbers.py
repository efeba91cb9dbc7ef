"""Numbers and dates as people write them: with a decimal point or comma, thousands marks, a currency or %."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from varimp.base.arrays import Floats
from varimp.data.read.texts import contains, matches, replaced, with_marks_swapped

EXCEL_ERRORS = frozenset(["#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!"])
MISSING_WORDS = EXCEL_ERRORS.union(
    ["", "na", "n/a", "n.a.", "<na>", "nan", "null", "none", "\\n", ".", "-", "–", "—", "?"]
)
"""What stands for a missing value among numbers. Among text, only an empty cell does."""

_PLAIN = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
_DECORATION = '^\'|^="|"$|[$€£¥₹%]|^(USD|EUR|GBP|CHF)|(USD|EUR|GBP|CHF)$'
_SPACED_THOUSANDS = "[-+]?\\d{1,3}([ '’\u00a0\u202f\u2009]\\d{3})+([.,]\\d*)?"
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(M\d{2,3})*M\d{3}(D\d*)?"
_NO_NUMBER = r"[a-df-z:/_]|\d-\d"
_FRACTION = re.compile(r"[-+]?(?![1-9][0-9]{0,2}[.,][0-9]{3}$)[0-9]*([.,])[0-9]+([eE][-+]?[0-9]+)?")
_PLAINLY_MISSING = pa.array(
    sorted({spell(word) for word in MISSING_WORDS - {"none"} for spell in (str.lower, str.upper)})
)

DATE = r"(\d{1,4}[-/. ]+(\d\d?|[A-Za-z]{3,9})|[A-Za-z]{3,9}\.? \d\d?)[-/., ]+\d{1,4}([ T]\d\d?:\d\d.*)?"
_DATE_FORMATS = (
    "%Y %m %d",
    "%d %m %Y",
    "%m %d %Y",
    "%d %b %Y",
    "%b %d %Y",
    "%d %B %Y",
    "%B %d %Y",
    "%d %b %y",
)


def code_values(codes: tuple[str, ...]) -> Floats:
    values = pd.to_numeric(pd.Series(codes, dtype=object), errors="coerce")
    return values.dropna().to_numpy(dtype=np.float64)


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


def readings(cells: "pd.Series[str]") -> dict[str, Floats]:
    """The value of each cell if the decimal mark is a point, and if it is a comma; NaN for no number."""
    with_point = _floats(cells)
    if (~np.isnan(with_point) | (cells == "").to_numpy(dtype=bool)).all():
        with_comma = np.where(contains(cells, "[.]"), np.nan, with_point)
        grouped = matches(cells, r"[-+]?[1-9]\d{0,2}\.\d{3}")
        with_comma[grouped] = np.round(1000 * with_point[grouped])
        return {".": with_point, ",": with_comma}
    likely = contains(cells, r"\d") & ~contains(cells, _NO_NUMBER)
    read = {mark: np.full(len(cells), np.nan) for mark in ".,"}
    if likely.any():
        bare, scale = _undecorated(cells[likely]), np.where(contains(cells[likely], "%$"), 100, 1)
        for mark, thousands in ".,", ",.":
            read[mark][likely] = _read(bare, mark, thousands) / scale
    return read


def _undecorated(cells: "pd.Series[str]") -> "pd.Series[str]":
    bare = replaced(cells, _DECORATION, "").str.strip()
    bare = replaced(bare, r"^[−–]\s*|^-\s+", "-")
    bare = replaced(bare, r"^\(\s*([\d.,]+)\s*\)$", r"-\1")  # as accountants write a loss
    bare = replaced(bare, r"^([\d.,]+)-$", r"-\1")
    spaced = matches(bare, _SPACED_THOUSANDS)
    return bare.mask(spaced, replaced(bare, r"[^-+.,\d]", "")) if spaced.any() else bare


def _read(cells: "pd.Series[str]", decimal: str, thousands: str) -> Floats:
    grouped = matches(cells, _THOUSANDS.replace("M", f"[{thousands}]").replace("D", f"[{decimal}]"))
    stray = contains(cells, f"[{thousands}]") & ~grouped
    return _floats(cells.mask(stray, "").str.replace(thousands, "").str.replace(decimal, "."))


def _floats(cells: "pd.Series[str]") -> Floats:
    numbers = cells.where(matches(cells, _PLAIN)).astype("float64[pyarrow]")
    return np.array(numbers.to_numpy(dtype=np.float64, na_value=np.nan))


def as_seconds(cells: "pd.Series[str]") -> Floats | None:
    """The time since the earliest, or None unless all filled cells are dates that have one reading."""
    filled = (cells != "").to_numpy(dtype=bool)
    if not (filled.any() and matches(cells[filled], DATE).all()):
        return None
    if matches(cells[filled], r"\d{4}-.*").all():
        readings = [pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)]
    else:
        day_of_cell, days = pd.factorize(replaced(cells, r"[ T]\d\d?:.*", ""))
        days, clock = days.str.replace(r"[-/., ]+", " ", regex=True), _time_of_day(cells)
        by_format = (pd.to_datetime(days, format=each, errors="coerce") for each in _DATE_FORMATS)
        readings = [dates[day_of_cell] + clock for dates in by_format if np.count_nonzero(dates.isna()) <= 1]
    whole = [times for times in readings if times[filled].notna().all()]
    if not whole or not all(times.equals(whole[0]) for times in whole):
        return None
    return np.asarray((whole[0] - whole[0].min()).dt.total_seconds())


def _time_of_day(cells: "pd.Series[str]") -> "pd.Series[pd.Timedelta]":
    clock_of_cell, clocks = pd.factorize(replaced(cells, r"^[^:]*([ T]\d\d?:)|^[^:]*$", r"\1"))
    parts = pd.Series(clocks).str.upper().str.extract(r"[ T](\d\d?):(\d\d)(?::(\d\d))?[.\d]*\s*([AP]M)?")
    hours, minutes, seconds = parts[[0, 1, 2]].astype("Float64").to_numpy(np.float64, na_value=0).T
    hours = np.where(parts[3].isin(["AM", "PM"]), hours % 12 + 12 * parts[3].isin(["PM"]), hours)
    return pd.Series(pd.to_timedelta(3600 * hours + 60 * minutes + seconds, "s")[clock_of_cell], cells.index)
