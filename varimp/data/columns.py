"""A table's columns as numbers or categories. What could be read in two ways is refused."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from varimp.core.arrays import Flags, Floats, Integers
from varimp.core.errors import InputError
from varimp.core.text import counted
from varimp.data.dates import as_seconds
from varimp.data.numbers import MISSING_WORDS, readings
from varimp.data.options import DataOptions
from varimp.data.table import TEXT, Table
from varimp.data.wording import option, quoted

MISSING_LEVEL = "(missing)"

_EVIDENCE_ROWS = 2000


@dataclass(frozen=True)
class Column:
    name: str
    values: Floats  # numbers, or each row's place among the levels; NaN where missing
    levels: tuple[str, ...] | None = None  # in order of first appearance, which no spelling changes

    @cached_property
    def absent(self) -> Flags:
        return np.isnan(self.values)

    @property
    def present(self) -> Floats:
        return self.values[~self.absent] if self.absent.any() else self.values

    def levels_present(self) -> tuple[str, ...]:
        levels = self.levels
        return () if levels is None else tuple(levels[int(place)] for place in pd.unique(self.present))

    def take(self, rows: Flags) -> "Column":
        return self if rows.all() else replace(self, values=self.values[rows])

    def with_missing_level(self) -> "Column":
        if self.levels is None or not self.absent.any():
            return self
        values = np.where(self.absent, len(self.levels), self.values)
        return Column(self.name, values, (*self.levels, MISSING_LEVEL))


class ColumnReader:
    def __init__(self, table: Table, options: DataOptions) -> None:
        self.table, self.options = table, options
        self.notes: list[str] = []
        self.with_codes: set[str] = set()  # the columns in which a missing code was found

    def read(self, name: str, as_category: bool = False) -> Column:
        series = self.table.frame[name]
        if series.dtype.kind in "iuf" and not as_category:
            return self._finished(name, series.to_numpy(dtype=np.float64, na_value=np.nan))
        if series.dtype.kind == "m" and not as_category:
            return Column(name, series.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan))
        if series.dtype.kind == "b" and not as_category:
            return Column(name, series.to_numpy(dtype=np.float64, na_value=np.nan))
        cells = _as_text(series)
        if codes := self.options.codes_of(name):
            cells = cells.mask(self._coded(name, cells.isin(codes).to_numpy()), "")
        if as_category or isinstance(series.dtype, pd.CategoricalDtype):
            return self._category(name, cells)
        return self._inferred(name, cells)

    def _coded(self, name: str, found: Flags) -> Flags:
        if found.any():
            self.with_codes.add(name)
        return found

    def _inferred(self, name: str, cells: "pd.Series[str]") -> Column:
        places, distinct = _distinct(cells)
        read = {mark: values[places] for mark, values in readings(distinct).items()}
        is_number = ~(np.isnan(read["."]) & np.isnan(read[","]))
        others = cells[~is_number]
        words = others[~_means_missing(others)]
        if words.empty and is_number.any():
            self._note_none(name, others)
            return self._finished(name, self._by_decimal_mark(name, cells, read))
        if (
            not is_number.any()
            and (times := as_seconds(distinct.mask(_means_missing(distinct), ""))) is not None
        ):
            self.notes.append(f"{name} holds dates, and is taken as time.")
            return Column(name, times[places])
        if is_number.sum() >= max(len(words), 1) or cells[is_number].nunique() > 2 * words.nunique():
            word = words.iloc[0]
            is_on_top = len(words) == 1 and word == cells.iloc[0]
            raise InputError(
                f"{self.table.place(words.index[0])}: {name} holds numbers, but {quoted(word)} is not one. "
                f"Correct it, or use {option('missing-codes', [f'{name}={word[:40]}'])} if it means missing, "
                f"or {option('categorical', [name])} if the values are categories."
                + f" If this {self.table.row_word} is a second header, delete it."
                * is_on_top
            )
        return self._category(name, cells)

    def _note_none(self, name: str, words: "pd.Series[str]") -> None:
        """Among counts, None may well mean 0."""
        if nones := int((words.str.lower() == "none").sum()):
            self.notes.append(
                f"'None' in {name} is taken as missing, in {counted(nones, 'row')}. If it means 0, write 0. "
                f"If it is a category, use {option('categorical', [name])}."
            )

    def _by_decimal_mark(self, name: str, cells: "pd.Series[str]", read: dict[str, Floats]) -> Floats:
        needs = _cells_that_need(read)
        marks = {self.options.decimal} if self.options.decimal else {m for m in needs if needs[m].any()}
        differ = read["."] != read[","]
        differ &= ~np.isnan(read["."])
        if not marks and self.table.separator is None and not cells.str.contains(",").any():
            return read["."]  # a workbook's or a DataFrame's own numbers
        if needs[","].any() and "." in self._marks_elsewhere and not needs["."].any():
            self.notes.append(
                f"The commas in {name} are read as decimal marks, though other columns have points."
            )
        if not marks and differ.any():
            marks = self._marks_elsewhere or self._usual_marks(cells[differ].iloc[0])
            if len(marks) != 1:
                raise InputError(
                    f"{self.table.place(cells.index[differ][0])}: {quoted(cells[differ].iloc[0])} in {name} "
                    "could have a decimal mark or a thousands mark. Say which is the decimal mark, "
                    "with --decimal . or --decimal ,"
                )
        mark, other = sorted(needs, key=lambda mark: (mark not in marks, -needs[mark].sum()))
        if needs[other].any():
            raise InputError(
                f"{self.table.place(cells.index[needs[other]][0])}: {quoted(cells[needs[other]].iloc[0])} "
                f"in {name} is not a number with the decimal mark '{mark}'. Write all its numbers in one way."
            )
        return read[mark]

    @cached_property
    def _marks_elsewhere(self) -> set[str]:
        head = self.table.frame.head(_EVIDENCE_ROWS)
        texts = [_as_text(series) for _, series in head.items() if series.dtype.kind not in "iufb"]
        needs = _cells_that_need(readings(pd.concat(texts)))
        return {mark for mark in needs if needs[mark].any()}

    def _usual_marks(self, cell: str) -> set[str]:
        """1.234 is a fraction, except among semicolons, which countries with a decimal comma use."""
        return {"."} if "." in cell and self.table.separator != ";" else set()

    def _finished(self, name: str, values: Floats) -> Column:
        if codes := self.options.codes_of(name):
            values = np.where(self._coded(name, np.isin(values, _code_values(codes))), np.nan, values)
        if np.isinf(values).any():
            raise InputError(
                f"{self.table.place(self.table.frame.index[np.isinf(values)][0])}: {name} is infinite. "
                f"Correct it, or use {option('missing-codes', [f'{name}=inf', '-inf'])}."
            )
        return Column(name, values)

    def _category(self, name: str, cells: "pd.Series[str]") -> Column:
        codes = self.options.codes_of(name)
        spellings, texts = _distinct(cells)
        texts = texts.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True).str.normalize("NFC")
        texts = texts.str.replace("[\\s\u00a0\u202f]+", " ", regex=True)
        coded = texts.isin([*codes, *(f"{code:g}" for code in _code_values(codes))])
        absent = (texts == "") | self._coded(name, coded.to_numpy())
        places, levels = pd.factorize(texts.mask(absent))
        return Column(name, np.where(places < 0, np.nan, places)[spellings], tuple(levels.tolist()))


def _distinct(cells: "pd.Series[str]") -> tuple[Integers, "pd.Series[str]"]:
    """Each cell's place among the distinct texts, and those texts, which then need reading only once."""
    places, texts = pd.factorize(cells)
    return places, pd.Series(texts)


def _means_missing(cells: "pd.Series[str]") -> "pd.Series[bool]":
    return cells.str.lower().isin(MISSING_WORDS)


def _as_text(series: pd.Series) -> "pd.Series[str]":
    try:
        return series.astype(TEXT).fillna("").str.strip()
    except UnicodeError:
        raise InputError(
            f"{series.name} holds bytes that are not text. Decode them, or leave it out."
        ) from None


def _cells_that_need(read: dict[str, Floats]) -> dict[str, Flags]:
    """For each decimal mark, the cells that are numbers only with it."""
    point, comma = ~np.isnan(read["."]), ~np.isnan(read[","])
    return {".": point & ~comma, ",": comma & ~point}


def _code_values(codes: tuple[str, ...]) -> Floats:
    values = pd.to_numeric(pd.Series(codes, dtype=object), errors="coerce")
    return values.dropna().to_numpy(dtype=np.float64)
