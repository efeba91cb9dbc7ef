"""A table with named columns. A column is fetched only when it is needed."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from varimp.core.errors import InputError
from varimp.data.options import tidy

Source = pd.DataFrame | str | os.PathLike[str]

MAX_CELLS = 500_000_000
MAX_TABLE_COLUMNS = 20_000


@dataclass(frozen=True)
class Table:
    name: str
    names: Sequence[str]
    labels: pd.Index  # the line numbers or labels by which the user knows the rows
    fetch: Callable[[int], pd.Series]  # a column by its place; it may go on below the last label
    row_word: str = "row"
    separator: str | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.labels)

    def column(self, name: str) -> pd.Series:
        return self.column_at(self.names.index(name))

    def column_at(self, place: int) -> pd.Series:
        cells = self.fetch(place)
        return cells if len(cells) == len(self) else cells.iloc[: len(self)]

    def place(self, row: int) -> str:
        return f"{self.name}, {self.row_word} {self.labels[row]}"

    def less_last_row(self, reason: str) -> "Table":
        note = f"Left out {self.row_word} {self.labels[-1]}, {reason}."
        return replace(self, labels=self.labels[:-1], notes=(*self.notes, note))


def column_names(header: Iterable[object]) -> list[str]:
    return [tidy(name) or f"(column {place})" for place, name in enumerate(header, 1)]


def check_size(name: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS or columns > MAX_TABLE_COLUMNS:
        raise InputError(
            f"{name} is beyond the limit of {MAX_CELLS:,} cells or {MAX_TABLE_COLUMNS:,} columns. "
            "Save the columns that you need, or a sample of the rows."
        )
