"""A table's columns as numbers or categories. What could be read in two ways is refused."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from varimp.base.arrays import Flags, Floats, Integers
from varimp.base.errors import InputError
from varimp.base.messages import option
from varimp.base.text import counted, quoted
from varimp.data.columns import MAX_LEVELS, Column, Numbers
from varimp.data.doubt import Doubt, Repair
from varimp.data.options import DataOptions
from varimp.data.read.numbers import (
    DATE,
    MISSING_WORDS,
    are_choices,
    are_serial_codes,
    as_seconds,
    bare_numbers,
    cells_that_need,
    mark_shown_by,
    readings,
    unit_of_bare_numbers,
)
from varimp.data.read.text_arrays import TEXT, contains, holds, matches, replaced
from varimp.data.roles import cannot_be_excluded, special_columns
from varimp.data.table import RawTable

_TRIAL_ROWS = 50
_EVIDENCE_ROWS = 2000
_MOST_WORDS, _LONGEST_CODE = 8, 200  # that a message offers as missing codes
_EXACT_AS_FLOATS = 2**53
_WORD = re.compile(r"(?!inf)[a-z].*")
_PERHAPS_NUMBER_OR_DATE = rf"[^a-df-z]*\d[^a-df-z]*|{DATE}"


@dataclass(frozen=True)
class _Cells:
    """A column by its distinct texts, which then need reading only once."""

    texts: "pd.Series[str]"  # in order of appearance; empty where a cell is missing
    text_of_row: Integers  # its place among them

    def first(self, marked: Flags) -> tuple[int, str]:
        """The row and the text of the first cell that has one of the marked texts."""
        place = int(marked.argmax())
        return int((self.text_of_row == place).argmax()), self.texts.iloc[place]

    def count(self, marked: Flags) -> int:
        return int(np.count_nonzero(marked[self.text_of_row])) if marked.any() else 0


class ColumnReader:
    def __init__(self, table: RawTable, options: DataOptions) -> None:
        self.table, self.options = table, options
        self.notes: list[Doubt] = []
        self.with_codes: set[str] = set()  # the columns in which a missing code was found

    def note(self, found: str, remedies: Mapping[str, str] = {}, repair: Repair | None = None) -> None:
        self.notes.append(Doubt(found, remedies, repair))

    def _stop(self, row: int, found: str, remedies: Mapping[str, str] = {}) -> InputError:
        return InputError(Doubt(found, remedies).at(self.table.where(row)))

    def read(self, name: str, series: pd.Series, as_category: bool = False) -> Column:
        if as_category or isinstance(series.dtype, pd.CategoricalDtype):
            column = self._category(name, _distinct(name, self._without_codes(name, series)))
            if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered:
                levels = self._category(name, _distinct(name, pd.Series(series.dtype.categories))).levels
                return replace(column, order=levels or ())
            return column
        if series.dtype.kind in "iuf":
            return self._finished(name, _as_numbers(series))
        if series.dtype.kind in "mb":
            numbers = series.dt.total_seconds() if series.dtype.kind == "m" else series
            return Column(name, _as_numbers(numbers))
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
        if _WORD.fullmatch(first := (head[0].as_py() or "").lower()) and first.strip() not in MISSING_WORDS:
            return None
        shown = self.options.decimal or mark_shown_by(head)
        if bare_numbers(head, shown or ".") is None and (shown or bare_numbers(head, ",") is None):
            return None
        cells = _as_arrow(name, series)
        if not shown and holds(cells, ".,"):
            if len(self._marks_elsewhere) != 1 or self.table.separator is None:
                return None
            (shown,) = self._marks_elsewhere
        if shown == "," and ("." in self._marks_elsewhere or are_choices(cells)):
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
            return self._time(name, times[cells.text_of_row])
        self._refuse_choices(name, cells, ~means_missing)
        if not is_word.any():
            self._note_none(name, cells)
            values = self._in_one_unit(name, cells, self._by_decimal_mark(name, cells, read))
            return self._finished(name, values[cells.text_of_row])
        words = cells.count(is_word)
        mostly_numbers = (
            cells.count(is_number) >= words or texts[is_number].nunique() > 2 * texts[is_word].nunique()
        )
        if mostly_numbers and not are_serial_codes(
            [*texts[is_number]], [*texts[is_word]], len(cells.text_of_row)
        ):
            raise self._words_among_numbers(name, cells, is_word)
        return self._category(name, cells)

    def _words_among_numbers(self, name: str, cells: _Cells, is_word: Flags) -> InputError:
        (row, word), words = cells.first(is_word), [*cells.texts[is_word].unique()]
        found = f"{name} holds numbers, but {quoted(word)} is not one. Correct it."
        if row == 0 and cells.count(is_word) == 1:
            found += f" If this {self.table.row_word} is a second header, delete it."
        remedies: dict[str, str] = {}
        if len(words) <= _MOST_WORDS and max(map(len, words)) <= _LONGEST_CODE:
            reading = "If it means missing" if len(words) == 1 else "If its words mean missing"
            remedies[reading] = option("missing_codes", {name: words})
        return self._stop(row, found, remedies | self._not_as_numbers(name, cells))

    def _not_as_numbers(self, name: str, cells: _Cells) -> dict[str, str]:
        """The other readings of a predictor."""
        if name in special_columns(self.options) and name not in self.options.controls:
            return {}
        few = len(cells.texts) <= MAX_LEVELS
        remedies = {"If the values are categories": option("categorical", [name])} if few else {}
        free = name not in cannot_be_excluded(self.options)
        return {**remedies, **({"To leave it out": option("exclude", [name])} if free else {})}

    def _refuse_choices(self, name: str, cells: _Cells, filled: Flags) -> None:
        if name in self.options.as_is or not are_choices(_as_arrow(name, cells.texts[filled])):
            return
        row, text = cells.first(contains(cells.texts, ","))
        found = (
            f"{quoted(text)} in {name} looks like a list of choices, and no number. To rank each choice, "
            "give it a column of its own."
        )
        remedies = self._not_as_numbers(name, cells)
        if not contains(cells.texts, ", |,.*,").any():
            remedies["If the commas are decimal marks"] = option("as_is", [name])
        raise self._stop(row, found, remedies)

    def _in_one_unit(self, name: str, cells: _Cells, values: Floats) -> Floats:
        signed = contains(cells.texts, "%$")
        if not signed.any() or name in self.options.as_is:
            return values
        codes = np.isin(values, _code_values(self.options.codes_of(name))) & ~signed
        if (unit := unit_of_bare_numbers(np.where(codes, np.nan, values), signed)) == 1:
            return values
        row, text = cells.first(~signed & (np.nan_to_num(values) != 0))
        as_fractions = {f"If {text} means {100 * values[cells.text_of_row[row]]:g}%": option("as_is", [name])}
        if unit is None:
            found = f"{quoted(text)} in {name} lacks the % of other cells. If it means {text}%, add that."
            raise self._stop(row, found, as_fractions)
        found = f"Only some cells of {name} have a % sign, and the others are taken as per cent too."
        self.note(found, as_fractions, Repair.PER_CENT)
        return np.where(signed | codes, values, values / 100)

    def _time(self, name: str, seconds: Floats) -> Column:
        self.note(f"{name} holds dates, and is taken as time.")
        return Column(name, seconds)

    def _note_none(self, name: str, cells: _Cells) -> None:
        """Among counts, None may well mean 0."""
        if nones := cells.count(matches(cells.texts, "(?i:none)")):
            found = f"'None' in {name} is taken as missing, in {counted(nones, 'row')}."
            self.note(
                f"{found} If it means 0, write 0.", {"If it is a category": option("categorical", [name])}
            )

    def _by_decimal_mark(self, name: str, cells: _Cells, read: dict[str, Floats]) -> Floats:
        needs = cells_that_need(read)
        marks = {self.options.decimal} if self.options.decimal else {m for m in needs if needs[m].any()}
        differ = read["."] != read[","]
        differ &= ~np.isnan(read["."])
        if not marks and self.table.separator is None and not cells.texts.str.contains(",").any():
            return read["."]  # a workbook's or a DataFrame's own numbers
        if needs[","].any() and "." in self._marks_elsewhere and not needs["."].any():
            self.note(f"The commas in {name} are read as decimal marks, though other columns have points.")
        if not marks and differ.any():
            row, text = cells.first(differ)
            # 1.234 is a fraction, except among semicolons, which countries with a decimal comma use.
            marks = self._marks_elsewhere or ({"."} if "." in text and self.table.separator != ";" else set())
            if len(marks) != 1:
                found = f"{quoted(text)} in {name} could have a decimal mark or a thousands mark."
                either = option("decimal", ".") + " or " + option("decimal", ",")
                raise self._stop(row, f"{found} Say which is the decimal mark, with " + either)
        mark, other = sorted(needs, key=lambda mark: (mark not in marks, -cells.count(needs[mark])))
        if needs[other].any():
            row, text = cells.first(needs[other])
            found = f"{quoted(text)} in {name} is not a number with the decimal mark '{mark}'."
            raise self._stop(row, f"{found} Write all its numbers in one way.")
        return read[mark]

    @cached_property
    def _marks_elsewhere(self) -> set[str]:
        marks, unclear = set(), []
        for place, name in enumerate(self.table.names):
            head = self.table.fetch(place).iloc[:_EVIDENCE_ROWS]
            if head.dtype.kind in "iufb":
                continue
            cells = _as_arrow(name, head)
            if name not in self.options.as_is and are_choices(cells):
                continue
            if (mark := mark_shown_by(cells[:_TRIAL_ROWS])) and bare_numbers(cells, mark) is not None:
                marks.add(mark)
            else:
                unclear += cells.unique().to_pylist()
        texts = [text.strip() for text in unclear if text and re.search("[.,]", text)]
        needs = cells_that_need(readings(pd.Series(texts, dtype=TEXT)))
        return marks | {mark for mark in needs if needs[mark].any()}

    def _finished(self, name: str, values: Numbers) -> Column:
        if codes := self.options.codes_of(name):
            stored_as = values.dtype if values.dtype.kind == "f" else np.float64
            with np.errstate(over="ignore"):  # 99.9 is another number in single precision
                coded = self._coded(name, np.isin(values, _code_values(codes).astype(stored_as)))
            values = np.where(coded, np.nan, values) if coded.any() else values
        column = Column(name, values)
        if np.isinf(column.magnitude):
            remedy = "Correct it, or use " + option("missing_codes", {name: ["inf", "-inf"]}) + "."
            raise self._stop(int(np.isinf(values).argmax()), f"{name} is infinite. " + remedy)
        return column

    def _category(self, name: str, cells: _Cells) -> Column:
        texts = replaced(cells.texts, r"^(-?\d+)[.,]0+$", r"\1")
        if contains(texts, "[^ -~]|  ").any():
            texts = replaced(texts.str.normalize("NFC"), "[\\s\u00a0\u202f]+", " ")
        absent = (texts == "").to_numpy(dtype=bool)
        if codes := self.options.codes_of(name):
            coded = texts.isin([*codes, *(f"{code:g}" for code in _code_values(codes))])
            absent = absent | self._coded(name, coded.to_numpy())
        level_of_text, levels = pd.factorize(texts.mask(absent) if absent.any() else texts)
        return Column(
            name, np.where(absent, np.nan, level_of_text)[cells.text_of_row], tuple(levels.tolist())
        )


def _as_numbers(series: pd.Series) -> Numbers:
    if isinstance(series.dtype, np.dtype):
        return np.ascontiguousarray(series.to_numpy())
    is_single = getattr(series.dtype, "numpy_dtype", None) == np.float32
    return series.to_numpy(dtype=np.float32 if is_single else np.float64, na_value=np.nan)


def _distinct(name: str, series: pd.Series) -> _Cells:
    # Other cells may be lists, or be equal and yet be spelled differently, as 1 and True are.
    simple = series.dtype.kind in "iufbmMU" or pd.api.types.infer_dtype(series) in ("string", "categorical")
    rows, texts = pd.factorize(series if simple else _as_text(name, series), use_na_sentinel=False)
    return _Cells(_as_text(name, pd.Series(texts)), rows)


def _as_text(name: str, series: pd.Series) -> "pd.Series[str]":
    try:
        return series.astype(TEXT).fillna("").str.strip()
    except UnicodeError:
        raise InputError(f"{name} holds bytes that are not text. Decode them, or leave it out.") from None


def _as_arrow(name: str, series: pd.Series) -> pa.ChunkedArray:
    is_text = series.dtype.kind == "U" or isinstance(series.dtype, pd.StringDtype)
    return pa.chunked_array(pa.array(series if is_text else _as_text(name, series)))


def _code_values(codes: tuple[str, ...]) -> Floats:
    values = pd.to_numeric(pd.Series(codes, dtype=object), errors="coerce")
    return values.dropna().to_numpy(dtype=np.float64)
