"""A table with named columns, from a file or a DataFrame."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from varimp.core.errors import InputError, reason_of
from varimp.data.grid import Grid, Line, filled_cells, read_grid
from varimp.data.options import DataOptions, tidy
from varimp.data.wording import listed, quoted

Source = pd.DataFrame | str | os.PathLike[str]

TEXT = pd.StringDtype("pyarrow")
PARQUET = (".parquet", ".pq")
MAX_CELLS = 500_000_000
MAX_TABLE_COLUMNS = 20_000

_CELLS_AT_ONCE = 500_000
_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|median|(st|std|standard)\.? ?dev(iation|\.)?):?",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"[-+.,\d\s]*")


@dataclass(frozen=True)
class Table:
    name: str
    frame: pd.DataFrame  # its index holds the numbers or labels by which the user knows the rows
    row_word: str = "row"
    separator: str | None = None
    notes: tuple[str, ...] = ()

    def place(self, label: object) -> str:
        return f"{self.name}, {self.row_word} {label}"


def as_path(source: object) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"The data must be a pandas DataFrame or a path, not a {type(source).__name__}.")
    return Path(source).expanduser()


def read_table(source: Source, options: DataOptions) -> Table:
    if isinstance(source, pd.DataFrame):
        return Table("The DataFrame", source.set_axis(_names(source.columns), axis=1))
    path = as_path(source)
    if path.suffix.lower() in PARQUET:
        frame = read_parquet(path)
        frame.columns, frame.index = pd.Index(_names(frame.columns)), pd.RangeIndex(1, len(frame) + 1)
        return Table(path.name, frame)

    def names_target(cells: list[str]) -> bool:
        return filled_cells(cells) > 1 and options.target.casefold() in (tidy(c).casefold() for c in cells)

    grid = read_grid(path, names_target, options.sheet, options.decimal)
    if not grid.head:
        raise InputError(f"{path.name} is empty. Give a table with a header and a row for each case.")
    candidates = [line for line in grid.head if names_target(line[1])] or grid.head
    return _below(max(candidates, key=lambda line: filled_cells(line[1])), grid, path.name)


def read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path, pre_buffer=False) as file:
            rows, columns = file.metadata.num_rows, file.metadata.num_columns
            _check_size(path.name, rows, columns)
            frame: pd.DataFrame = file.read().to_pandas(split_blocks=True, self_destruct=True)
            return frame
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({reason_of(error)}). Check the file.") from None


def _check_size(name: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS or columns > MAX_TABLE_COLUMNS:
        raise InputError(
            f"{name} is beyond the limit of {MAX_CELLS:,} cells or {MAX_TABLE_COLUMNS:,} columns. "
            "Save the columns that you need, or a sample of the rows."
        )


def _names(header: Iterable[object]) -> list[str]:
    return [tidy(name) or f"(column {place})" for place, name in enumerate(header, 1)]


def _below(header: Line, grid: Grid, name: str) -> Table:
    """The table under a header. What stands above the header is a title."""
    top, cells = header
    row_word = "row" if grid.separator is None else "line"
    if _DIGITS.fullmatch("".join(cells)) and [*filter(None, cells)][:2] not in (["0", "1"], ["1", "2"]):
        raise InputError(f"{name} has no header. Add a first {row_word} with the names of the columns.")
    head = [line for line in grid.head if line[0] > top]
    if head and all(len(row) == len(cells) + 1 and row[-1].strip() for _, row in head):
        cells = ["", *cells]  # R's write.table gives the column of row names no header
    notes = list(grid.notes)
    lines = _cases(chain(head, grid.rest), cells, f"{name}, {row_word}", notes)
    frame = _as_frame(lines, len(cells), name)
    frame = frame[[place for place, cell in enumerate(cells) if cell.strip() or (frame[place] != "").any()]]
    frame.columns = pd.Index([_names(cells)[place] for place in map(int, frame.columns)])
    while len(frame) > 1 and (word := _summary_word(frame)):
        notes.append(f"Left out {row_word} {frame.index[-1]}, which is marked {quoted(word)}.")
        frame = frame.iloc[:-1]
    return Table(name, frame, row_word, grid.separator, tuple(notes))


def _cases(lines: Iterator[Line], header: list[str], place: str, notes: list[str]) -> Iterator[Line]:
    """The lines that hold a case, all as wide as the header."""
    width, named = len(header), max(place for place, cell in enumerate(header, 1) if cell.strip())
    remarks, short = [], []
    for number, cells in lines:
        if cells == header:
            continue
        if len(cells) < width and any("\n" in cell for cell in cells):
            raise InputError(f"{place} {number}: a cell does not end. Close its quotation mark.")
        if named > 1 and not any(cells[1:]) and (len(cells) == 1 or " " in cells[0].strip()):
            remarks.append(number)
            continue
        if len(cells) > named and any(map(str.strip, cells[named:])):
            raise InputError(
                f"{place} {number}: there are more cells than the header's {named}. Name every column, "
                "and put quotation marks around any cell that holds the separator."
            )
        if len(cells) < named:
            short.append(number)
        yield number, cells if len(cells) == width else (cells + [""] * width)[:width]
    if remarks:
        notes.append(f"{place} {listed(remarks)}: passed over as a remark, since only one cell is filled.")
    if short:
        notes.append(f"{place} {listed(short)}: fewer cells than the header. The last ones count as missing.")


def _as_frame(lines: Iterator[Line], width: int, name: str) -> pd.DataFrame:
    numbers: list[int] = []
    columns: list[list[pa.Array]] = [[] for _ in range(width)]
    while True:
        # One flat list: a list for each row would keep the garbage collector busy.
        cells: list[str] = []
        for number, row in islice(lines, _CELLS_AT_ONCE // width + 1):
            numbers.append(number)
            cells += row
        if not cells:
            break
        _check_size(name, len(numbers), width)
        block = pa.array(cells, pa.large_string())
        for place, parts in enumerate(columns):
            parts.append(block.take(np.arange(place, len(block), width)))
    arrays = (pd.arrays.ArrowStringArray(pa.chunked_array(parts, pa.large_string())) for parts in columns)
    return pd.DataFrame(dict(enumerate(arrays)), index=pd.Index(numbers))


def _summary_word(frame: pd.DataFrame) -> str | None:
    """The word that marks the last row as a total, unless it is a category that other rows have too."""
    for place, cell in enumerate(frame.iloc[-1, :3]):
        if _SUMMARY.fullmatch(cell.strip()) and Counter(frame.iloc[:, place])[cell] == 1:
            return str(cell)
    return None
