"""A table's columns as numbers or categories, without the cells that the user calls missing."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from varimp.base.arrays import Flags, Floats
from varimp.base.messages import option
from varimp.data.columns import Column, Numbers
from varimp.data.doubt import Doubt, Repair
from varimp.data.options import DataOptions
from varimp.data.read.ambiguity import NumberReader
from varimp.data.read.numbers import DATE, MISSING_WORDS, as_seconds, code_values
from varimp.data.read.texts import Cells, as_text, contains, matches, replaced
from varimp.data.table import RawTable

_EXACT_AS_FLOATS = 2**53
_PERHAPS_NUMBER_OR_DATE = rf"[^a-df-z]*\d[^a-df-z]*|{DATE}"


class ColumnReader:
    def __init__(self, table: RawTable, options: DataOptions) -> None:
        self.table, self.options, self.notes = table, options, list(table.notes)
        self.with_codes: set[str] = set()  # the columns in which a missing code was found
        self._numbers = NumberReader(table, options, self.notes)

    def note(self, found: str, remedies: Mapping[str, str] = {}, repair: Repair | None = None) -> None:
        self.notes.append(Doubt(found, remedies, repair))

    def read(self, name: str, series: pd.Series | None = None) -> Column:
        series = self.table.column(name) if series is None else series
        if name in self.options.categorical or isinstance(series.dtype, pd.CategoricalDtype):
            return self.read_category(name, series)
        if series.dtype.kind in "iuf":
            return self._measured(name, _as_numbers(series))
        if series.dtype.kind in "mb":
            numbers = series.dt.total_seconds() if series.dtype.kind == "m" else series
            return Column(name, _as_numbers(numbers))
        series = self._without_codes(name, series)
        if pd.api.types.is_datetime64_any_dtype(series) and series.notna().any():
            return self._time(name, _as_numbers((series - series.min()).dt.total_seconds()))
        if (values := self._numbers.bare(name, series)) is not None:
            return self._measured(name, values)
        cells = Cells.of(name, series)
        if matches(cells.texts, _PERHAPS_NUMBER_OR_DATE).any():
            means_missing = cells.texts.str.lower().isin(MISSING_WORDS).to_numpy(dtype=bool)
            if (values := self._numbers.by_text(cells, means_missing)) is not None:
                return self._measured(name, values[cells.text_of_row])
            if (seconds := as_seconds(cells.texts.mask(means_missing, ""))) is not None:
                return self._time(name, seconds[cells.text_of_row])
        return self._category(cells)

    def read_category(self, name: str, series: pd.Series) -> Column:
        column = self._category(Cells.of(name, self._without_codes(name, series)))
        if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered:
            in_order = self._category(Cells.of(name, pd.Series(series.dtype.categories)))
            return replace(column, order=in_order.levels)
        return column

    def read_ids(self, name: str) -> Column:
        """Numbers that tell who is who. Spelling out a million as levels would take longer than all else."""
        if (series := self.table.column(name)).dtype.kind in "iuf":
            column = Column(name, _as_numbers(series))
            if column.values.dtype.kind != "f" or column.magnitude < _EXACT_AS_FLOATS:
                return self._measured(name, column.values)
        return self.read_category(name, series)

    def _measured(self, name: str, values: Numbers) -> Column:
        if codes := self.options.codes_of(name):
            stored_as = values.dtype if values.dtype.kind == "f" else np.float64
            with np.errstate(over="ignore"):  # 99.9 is another number in single precision
                coded = self._coded(name, np.isin(values, code_values(codes).astype(stored_as)))
            values = np.where(coded, np.nan, values) if coded.any() else values
        column = Column(name, values)
        if np.isinf(column.magnitude):
            remedy = "Correct it, or use " + option("missing_codes", {name: ["inf", "-inf"]}) + "."
            raise self.table.stop(int(np.isinf(values).argmax()), f"{name} is infinite. " + remedy)
        return column

    def _time(self, name: str, seconds: Floats) -> Column:
        self.note(f"{name} holds dates, and is taken as time.")
        return Column(name, seconds)

    def _category(self, cells: Cells) -> Column:
        texts = replaced(cells.texts, r"^(-?\d+)[.,]0+$", r"\1")
        if contains(texts, "[^ -~]|  ").any():
            texts = replaced(texts.str.normalize("NFC"), "[\\s\u00a0\u202f]+", " ")
        absent = (texts == "").to_numpy(dtype=bool)
        if codes := self.options.codes_of(cells.name):
            coded = texts.isin([*codes, *(f"{code:g}" for code in code_values(codes))])
            absent = absent | self._coded(cells.name, coded.to_numpy())
        level_of_text, levels = pd.factorize(texts.mask(absent) if absent.any() else texts)
        values = np.where(absent, np.nan, level_of_text)[cells.text_of_row]
        return Column(cells.name, values, tuple(levels.tolist()), is_category=True)

    def _without_codes(self, name: str, series: pd.Series) -> pd.Series:
        if not (codes := self.options.codes_of(name)):
            return series
        cells = as_text(name, series)
        return cells.mask(self._coded(name, cells.isin(codes).to_numpy()))

    def _coded(self, name: str, found: Flags) -> Flags:
        if found.any():
            self.with_codes.add(name)
        return found


def _as_numbers(series: pd.Series) -> Numbers:
    if isinstance(series.dtype, np.dtype):
        return np.ascontiguousarray(series.to_numpy())
    is_single = getattr(series.dtype, "numpy_dtype", None) == np.float32
    return series.to_numpy(dtype=np.float32 if is_single else np.float64, na_value=np.nan)
