"""A table with named columns. A column is fetched only when it is needed."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from varimp.base.arrays import Flags, Integers
from varimp.base.errors import InputError
from varimp.base.text import listed
from varimp.data.columns import Column
from varimp.data.doubt import Doubt
from varimp.data.options import tidy

Source = pd.DataFrame | str | os.PathLike[str]

MAX_CELLS = 500_000_000
MAX_TABLE_COLUMNS = 20_000


@dataclass(frozen=True)
class RawTable:
    name: str
    names: Sequence[str]
    labels: pd.Index  # the line numbers or labels by which the user knows the rows
    fetch: Callable[[int], pd.Series]  # a column by its place
    row_word: str = "row"
    separator: str | None = None
    notes: tuple[Doubt, ...] = ()

    def __len__(self) -> int:
        return len(self.labels)

    def column(self, name: str) -> pd.Series:
        return self.fetch(self.names.index(name))

    def place(self, row: int) -> str:
        return f"{self.name}, {self.row_word} {self.labels[row]}"

    def cell(self, column: Column, faults: Flags) -> str:
        """The place and the value of the first fault."""
        row = int(faults.argmax())
        return f"{self.place(row)}: {column.name} is {column.values[row]:g}"

    def naming(self, rows: Integers) -> str:
        return f"{self.row_word}{'s' * (len(rows) > 1)} {listed(self.labels[rows])}"

    def without(self, rows: Integers) -> "RawTable":
        count = len(self) - len(rows)
        kept = slice(count) if rows.min() == count else np.delete(np.arange(len(self)), rows)
        return replace(self, labels=self.labels[kept], fetch=lambda place: self.fetch(place).iloc[kept])

    def noted(self, doubt: Doubt) -> "RawTable":
        return replace(self, notes=(*self.notes, doubt))


def column_names(header: Iterable[object]) -> list[str]:
    return [tidy(name) or f"(column {place})" for place, name in enumerate(header, 1)]


def check_size(name: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS or columns > MAX_TABLE_COLUMNS:
        raise InputError(
            f"{name} is beyond the limit of {MAX_CELLS:,} cells or {MAX_TABLE_COLUMNS:,} columns. "
            "Save the columns that you need, or a sample of the rows."
        )
