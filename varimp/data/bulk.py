"""Splits delimited text with Arrow, twenty times as fast as Python does.

The lines that need judgement are handed back, and text that Arrow might split in another way is declined.
"""

import csv
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from varimp.core.arrays import Flags, Integers
from varimp.data.grid import Grid, Line, split_lines
from varimp.data.text_arrays import holds

_LINE_BREAK = r"\r\n|\r|\n"
_MOST_MISFITS = 10_000
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Bulk:
    numbers: Integers  # the line on which each row starts
    columns: list[pa.ChunkedArray]  # of text; an empty cell may be null

    def has(self, numbers: set[int]) -> bool:
        return int(self._among(numbers).sum()) == len(numbers)

    def without(self, numbers: set[int]) -> "Bulk":
        kept = ~self._among(numbers)
        if kept[: (count := np.count_nonzero(kept))].all():
            return Bulk(self.numbers[:count], [column[:count] for column in self.columns])
        return Bulk(self.numbers[kept], [column.filter(kept) for column in self.columns])

    def _among(self, numbers: set[int]) -> Flags:
        return np.isin(self.numbers, np.fromiter(numbers, np.int64), kind="table")


def split_in_bulk(grid: Grid, first: int, header: list[str]) -> tuple[Bulk, list[Line]] | None:
    """From line `first` on: the rows as wide as the header, and in order all lines that may be no case."""
    if grid.separator in (None, " ") or not (parsed := _parse(grid, first, len(header))):
        return None
    columns, misfits = parsed
    if any(map(_has_a_late_quote, columns)) or any(' "' in text for text in misfits.values()):
        return None
    fits = np.ones(len(columns[0]) + len(misfits), np.bool_)
    fits[list(misfits)] = False
    heights = np.ones(len(fits), np.int64)
    heights[~fits] += np.array([len(re.findall(_LINE_BREAK, text)) for text in misfits.values()], np.int64)
    for column in columns:
        if holds(column, "\n") or holds(column, "\r"):
            if pc.max(pc.binary_length(column)).as_py() > csv.field_size_limit():
                return None  # a quotation mark is not closed
            heights[fits] += pc.count_substring_regex(column, _LINE_BREAK).fill_null(0).to_numpy()
    numbers = first + heights.cumsum() - heights
    body = Bulk(numbers[fits], columns)
    odd = _doubtful_lines(body, header)
    for row, text in misfits.items():
        odd += split_lines(text.encode(), str(grid.separator), grid.name, int(numbers[row]))
    return body, sorted(odd)


def _parse(grid: Grid, first: int, width: int) -> tuple[list[pa.ChunkedArray], dict[int, str]] | None:
    """The columns, and by their place among all rows the texts of those that have another width."""
    misfits: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        misfits[row.number - 1] = row.text
        return "skip" if len(misfits) < _MOST_MISFITS else "error"

    above = re.match(rf"(?:[^\r\n]*+(?>{_LINE_BREAK})){{{first - 1}}}".encode(), grid.text)
    assert above is not None
    names = [str(place) for place in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(grid.text)[above.end() :],
            # With threads, rows are not numbered.
            arrow_csv.ReadOptions(
                column_names=names, use_threads=False, block_size=_BLOCK_BYTES + 4096 * width
            ),
            arrow_csv.ParseOptions(
                delimiter=grid.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return table.columns, misfits


def _has_a_late_quote(column: pa.ChunkedArray) -> bool:
    """Arrow does not see a quotation mark after a space."""
    return holds(column, '"') and bool(pc.any(pc.match_substring_regex(column, '^ +"')).as_py())


def _doubtful_lines(body: Bulk, header: list[str]) -> list[Line]:
    """Those that may be empty, a remark or the header again, and those that go on beyond the last name."""
    named = max(place for place, cell in enumerate(header, 1) if cell.strip())
    rows = np.arange(len(body.numbers))
    for column, name in zip(body.columns[1:], header[1:], strict=True):
        if len(rows):
            rows = rows[_is_blank_or(column if len(rows) == len(column) else column.take(rows), name)]
    for column in body.columns[named:]:
        rows = np.union1d(rows, np.flatnonzero(~_is_blank_or(column, "")))
    if not len(rows):
        return []
    cells = zip(*(column.take(rows).to_pylist() for column in body.columns), strict=True)
    tidied = ([(cell or "").lstrip(" ") for cell in row] for row in cells)
    return list(zip(body.numbers[rows].tolist(), tidied, strict=True))


def _is_blank_or(cells: pa.ChunkedArray, name: str) -> Flags:
    found = pc.is_in(pc.utf8_trim_whitespace(cells), pa.array([None, "", name.strip()], pa.string()))
    return np.asarray(found)
