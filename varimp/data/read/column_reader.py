"""A table's columns as numbers or categories. What could be read in two ways is refused."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from varimp.core.arrays import Flags, Floats, Integers
from varimp.core.errors import InputError
from varimp.core.messages import option
from varimp.core.text import counted
from varimp.data.columns import Column, Numbers
from varimp.data.options import DataOptions
from varimp.data.read.dates import DATE, as_seconds
from varimp.data.read.numbers import MISSING_WORDS, bare_numbers, mark_shown_by, readings
from varimp.data.read.text_arrays import TEXT, contains, holds, matches, replaced
from varimp.data.table import Table
from varimp.data.wording import quoted

_TRIAL_ROWS = 50
_EVIDENCE_ROWS = 2000
_EXACT_AS_FLOATS = 2**53
_PERHAPS_NUMBER_OR_DATE = rf"[^a-df-z]*\d[^a-df-z]*|{DATE}"


@dataclass(frozen=True)
class _Cells:
    """A column by its distinct texts, which then need reading only once."""

    texts: "pd.Series[str]"  # in order of appearance; empty where a cell is missing
    places: Integers  # each cell's among them

    def first(self, marked: Flags) -> tuple[int, str]:
        """The row and the text of the first cell that has one of the marked texts."""
        place = int(marked.argmax())
        return int((self.places == place).argmax()), self.texts.iloc[place]

    def count(self, marked: Flags) -> int:
        return int(np.count_nonzero(marked[self.places])) if marked.any() else 0


class ColumnReader:
    def __init__(self, table: Table, options: DataOptions) -> None:
        self.table, self.options = table, options
        self.notes: list[str] = []
        self.with_codes: set[str] = set()  # the columns in which a missing code was found

    def read(self, name: str, series: pd.Series, as_category: bool = False) -> Column:
        if as_category or isinstance(series.dtype, pd.CategoricalDtype):
            return self._category(name, _distinct(name, self._without_codes(name, series)))
        if series.dtype.kind in "iuf":
            return self._finished(name, _as_numbers(series))
        if series.dtype.kind in "mb":
            return Column(
                name, _as_numbers(series.dt.total_seconds() if series.dtype.kind == "m" else series)
            )
        series = self._without_codes(name, series)
        if pd.api.types.is_datetime64_any_dtype(series) and series.notna().any():
            return self._time(name, _as_numbers((series - series.min()).dt.total_seconds()))
        if (values := self._usual_numbers(name, series)) is not None:
            return self._finished(name, values)
        return self._inferred(name, _distinct(name, series))

    def read_ids(self, name: str, series: pd.Series) -> Column:
        """Numbers that tell who is who. Spelling out a million as levels would take longer than all else."""
        if series.dtype.kind in "iuf":
            column = Column(name, _as_numbers(series))
            if column.values.dtype.kind != "f" or column.magnitude < _EXACT_AS_FLOATS:
                return self._finished(name, column.values)
        return self.read(name, series, as_category=True)

    def _without_codes(self, name: str, series: pd.Series) -> pd.Series:
        if not (codes := self.options.codes_of(name)):
            return series
        cells = _as_text(name, series)
        return cells.mask(self._coded(name, cells.isin(codes).to_numpy()))

    def _coded(self, name: str, found: Flags) -> Flags:
        if found.any():
            self.with_codes.add(name)
        return found

    def _usual_numbers(self, name: str, series: pd.Series) -> Floats | None:
        """What `_inferred` would give, if the cells are bare numbers with no doubt about their mark."""
        head = _as_arrow(name, series.iloc[:_TRIAL_ROWS])
        shown = self.options.decimal or mark_shown_by(head)
        if bare_numbers(head, shown or ".") is None and (shown or bare_numbers(head, ",") is None):
            return None
        cells = _as_arrow(name, series)
        if not shown and (holds(cells, ".") or holds(cells, ",")):
            if len(self._marks_elsewhere) != 1 or self.table.separator is None:
                return None
            (shown,) = self._marks_elsewhere
        if shown == "," and "." in self._marks_elsewhere:
            return None
        values = bare_numbers(cells, shown or ".")
        return values if values is not None and np.isfinite(values).any() else None

    def _inferred(self, name: str, cells: _Cells) -> Column:
        texts = cells.texts
        if not matches(texts, _PERHAPS_NUMBER_OR_DATE).any():
            return self._category(name, cells)
        read = readings(texts)
        is_number = ~(np.isnan(read["."]) & np.isnan(read[","]))
        means_missing = texts.str.lower().isin(MISSING_WORDS).to_numpy(dtype=bool)
        is_word = ~(is_number | means_missing)
        if not is_number.any():
            if (times := as_seconds(texts.mask(means_missing, ""))) is None:
                return self._category(name, cells)
            return self._time(name, times[cells.places])
        if not is_word.any():
            self._note_none(name, cells)
            return self._finished(name, self._by_decimal_mark(name, cells, read)[cells.places])
        words = cells.count(is_word)
        if cells.count(is_number) >= words or texts[is_number].nunique() > 2 * texts[is_word].nunique():
            row, word = cells.first(is_word)
            raise InputError(
                f"{self.table.place(row)}: {name} holds numbers, but {quoted(word)} is not one. "
                f"Correct it, or use "
                + option("missing_codes", {name: [word[:200]]})
                + " if it means missing, "
                "or "
                + option("categorical", [name])
                + " if the values are categories."
                + f" If this {self.table.row_word} is a second header, delete it." * (words == 1 and row == 0)
            )
        return self._category(name, cells)

    def _time(self, name: str, seconds: Floats) -> Column:
        self.notes.append(f"{name} holds dates, and is taken as time.")
        return Column(name, seconds)

    def _note_none(self, name: str, cells: _Cells) -> None:
        """Among counts, None may well mean 0."""
        if nones := cells.count(matches(cells.texts, "(?i:none)")):
            self.notes.append(
                f"'None' in {name} is taken as missing, in {counted(nones, 'row')}. If it means 0, write 0. "
                f"If it is a category, use " + option("categorical", [name]) + "."
            )

    def _by_decimal_mark(self, name: str, cells: _Cells, read: dict[str, Floats]) -> Floats:
        needs = _cells_that_need(read)
        marks = {self.options.decimal} if self.options.decimal else {m for m in needs if needs[m].any()}
        differ = read["."] != read[","]
        differ &= ~np.isnan(read["."])
        if not marks and self.table.separator is None and not cells.texts.str.contains(",").any():
            return read["."]  # a workbook's or a DataFrame's own numbers
        if needs[","].any() and "." in self._marks_elsewhere and not needs["."].any():
            self.notes.append(
                f"The commas in {name} are read as decimal marks, though other columns have points."
            )
        if not marks and differ.any():
            row, text = cells.first(differ)
            marks = self._marks_elsewhere or self._usual_marks(text)
            if len(marks) != 1:
                raise InputError(
                    f"{self.table.place(row)}: {quoted(text)} in {name} could have a decimal mark or a "
                    "thousands mark. Say which is the decimal mark, with "
                    + option("decimal", ".")
                    + " or "
                    + option("decimal", ",")
                )
        mark, other = sorted(needs, key=lambda mark: (mark not in marks, -cells.count(needs[mark])))
        if needs[other].any():
            row, text = cells.first(needs[other])
            raise InputError(
                f"{self.table.place(row)}: {quoted(text)} in {name} is not a number with the decimal mark "
                f"'{mark}'. Write all its numbers in one way."
            )
        return read[mark]

    @cached_property
    def _marks_elsewhere(self) -> set[str]:
        marks, unclear = set(), []
        for place, name in enumerate(self.table.names):
            head = self.table.column_at(place).iloc[:_EVIDENCE_ROWS]
            if head.dtype.kind in "iufb":
                continue
            cells = _as_arrow(name, head)
            if (mark := mark_shown_by(cells[:_TRIAL_ROWS])) and bare_numbers(cells, mark) is not None:
                marks.add(mark)
            else:
                unclear += cells.unique().to_pylist()
        texts = [text.strip() for text in unclear if text and re.search("[.,]", text)]
        needs = _cells_that_need(readings(pd.Series(texts, dtype=TEXT)))
        return marks | {mark for mark in needs if needs[mark].any()}

    def _usual_marks(self, cell: str) -> set[str]:
        """1.234 is a fraction, except among semicolons, which countries with a decimal comma use."""
        return {"."} if "." in cell and self.table.separator != ";" else set()

    def _finished(self, name: str, values: Numbers) -> Column:
        if codes := self.options.codes_of(name):
            with np.errstate(over="ignore"):  # 99.9 is another number in single precision
                as_stored = _code_values(codes).astype(
                    values.dtype if values.dtype.kind == "f" else np.float64
                )
            coded = self._coded(name, np.isin(values, as_stored))
            values = np.where(coded, np.nan, values) if coded.any() else values
        column = Column(name, values)
        if np.isinf(column.magnitude):
            raise InputError(
                f"{self.table.place(int(np.isinf(values).argmax()))}: {name} is infinite. "
                f"Correct it, or use " + option("missing_codes", {name: ["inf", "-inf"]}) + "."
            )
        return column

    def _category(self, name: str, cells: _Cells) -> Column:
        texts = replaced(cells.texts, r"^(-?\d+)[.,]0+$", r"\1")
        if contains(texts, "[^ -~]|  ").any():
            texts = replaced(texts.str.normalize("NFC"), "[\\s\u00a0\u202f]+", " ")
        absent = (texts == "").to_numpy(dtype=bool)
        if codes := self.options.codes_of(name):
            coded = texts.isin([*codes, *(f"{code:g}" for code in _code_values(codes))])
            absent = absent | self._coded(name, coded.to_numpy())
        places, levels = pd.factorize(texts.mask(absent) if absent.any() else texts)
        return Column(name, np.where(absent, np.nan, places)[cells.places], tuple(levels.tolist()))


def _as_numbers(series: pd.Series) -> Numbers:
    if isinstance(series.dtype, np.dtype):
        return np.ascontiguousarray(series.to_numpy())
    is_single = getattr(series.dtype, "numpy_dtype", None) == np.float32
    return series.to_numpy(dtype=np.float32 if is_single else np.float64, na_value=np.nan)


def _distinct(name: str, series: pd.Series) -> _Cells:
    # Other cells may be lists, or be equal and yet be spelled differently, as 1 and True are.
    simple = series.dtype.kind in "iufbmMU" or pd.api.types.infer_dtype(series) in ("string", "categorical")
    places, found = pd.factorize(series if simple else _as_text(name, series), use_na_sentinel=False)
    return _Cells(_as_text(name, pd.Series(found)), places)


def _as_text(name: str, series: pd.Series) -> "pd.Series[str]":
    try:
        return series.astype(TEXT).fillna("").str.strip()
    except UnicodeError:
        raise InputError(f"{name} holds bytes that are not text. Decode them, or leave it out.") from None


def _as_arrow(name: str, series: pd.Series) -> pa.ChunkedArray:
    is_text = series.dtype.kind == "U" or isinstance(series.dtype, pd.StringDtype)
    return pa.chunked_array(pa.array(series if is_text else _as_text(name, series)))


def _cells_that_need(read: dict[str, Floats]) -> dict[str, Flags]:
    """For each decimal mark, the cells that are numbers only with it."""
    point, comma = ~np.isnan(read["."]), ~np.isnan(read[","])
    return {".": point & ~comma, ",": comma & ~point}


def _code_values(codes: tuple[str, ...]) -> Floats:
    values = pd.to_numeric(pd.Series(codes, dtype=object), errors="coerce")
    return values.dropna().to_numpy(dtype=np.float64)
