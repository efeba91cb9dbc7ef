"""Splits delimited text with Arrow, many times as fast as Python does.

The lines that need judgement are handed back, and text that Arrow might split in another way is declined.
"""

import csv
import re
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from varimp.base.arrays import Flags, Integers
from varimp.data.read.lines import Line, Lines, filled, named_width, split_lines
from varimp.data.read.texts import holds

_LINE_BREAK = r"\r\n|\r|\n"
_MOST_MISFITS = 10_000
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Body:
    """The rows under a header."""

    numbers: Integers  # the line on which each row starts
    columns: list[pa.ChunkedArray]  # of text; an empty cell may be null

    def without(self, rows: Integers) -> "Body":
        kept = np.ones(len(self.numbers), np.bool_)
        kept[rows] = False
        if kept[: (count := len(kept) - len(rows))].all():
            return Body(self.numbers[:count], [column[:count] for column in self.columns])
        return Body(self.numbers[kept], [column.filter(kept) for column in self.columns])

    def merged_with(self, other: "Body") -> "Body":
        if not len(other.numbers):
            return self
        numbers = np.concatenate([self.numbers, other.numbers])
        order = numbers.argsort(kind="stable")
        pairs = zip(self.columns, other.columns, strict=True)
        return Body(numbers[order], [pa.chunked_array(a.chunks + b.chunks).take(order) for a, b in pairs])


def split_in_bulk(lines: Lines, first: Line, header: list[str]) -> tuple[Body, list[Line]] | None:
    """From the line `first` on: the rows that are plainly cases, and in order the other filled lines."""
    padded = header + [""] * (len(first[1]) - len(header))  # some programs end only rows with a separator
    if lines.separator is None or lines.separator == " ":
        return None
    start = _start_of_line(lines.text, first[0])
    if not (parsed := _parse(pa.py_buffer(lines.text)[start:], lines.separator, len(padded))):
        return None
    columns, misfits = parsed
    quoted = columns if lines.text.find(b'"', start) >= 0 else []
    if any(map(_has_a_late_quote, quoted)) or any(' "' in text for text in misfits.values()):
        return None
    fits = np.ones(len(columns[0]) + len(misfits), np.bool_)
    fits[list(misfits)] = False
    heights = np.ones(len(fits), np.int64)
    heights[~fits] += np.array([len(re.findall(_LINE_BREAK, text)) for text in misfits.values()], np.int64)
    for column in quoted:
        if holds(column, "\r\n"):
            if pc.max(pc.binary_length(column)).as_py() > csv.field_size_limit():
                return None  # a quotation mark is not closed
            heights[fits] += pc.count_substring_regex(column, _LINE_BREAK).fill_null(0).to_numpy()
    numbers = first[0] + heights.cumsum() - heights
    body = Body(numbers[fits], columns)
    doubtful = _doubtful_rows(body, padded)
    odd = _as_lines(body, doubtful)
    for row, text in misfits.items():
        odd += split_lines(f"{text}\n".encode(), lines.separator, lines.name, int(numbers[row]))
    return Body(body.numbers, columns[: len(header)]).without(doubtful), [*filled(sorted(odd))]


def _start_of_line(text: bytes, number: int) -> int:
    breaks = re.finditer(_LINE_BREAK.encode(), text)
    return max((each.end() for each in islice(breaks, number - 1)), default=0)


def _parse(
    text: pa.Buffer, separator: str, width: int
) -> tuple[list[pa.ChunkedArray], dict[int, str]] | None:
    """The columns, and by their place among all rows the texts of those that have another width."""
    if width * np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")) > 4 * len(text):
        return None  # mostly empty lines, each of which would become a whole row
    misfits: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        misfits[row.number - 1] = row.text
        return "skip" if len(misfits) < _MOST_MISFITS else "error"

    names = [str(place) for place in range(width)]
    try:
        table = arrow_csv.read_csv(
            text,
            # With threads, rows are not numbered.
            arrow_csv.ReadOptions(
                column_names=names, use_threads=False, block_size=_BLOCK_BYTES + 4096 * width
            ),
            arrow_csv.ParseOptions(
                delimiter=separator,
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


def _doubtful_rows(body: Body, header: list[str]) -> Integers:
    """Those that may be empty, a remark or the header again, and those that go on beyond the last name."""
    named = named_width(header)
    rows = np.arange(len(body.numbers))
    for column, name in zip(body.columns[1:], header[1:], strict=True):
        if len(rows):
            rows = rows[_is_blank_or(column if len(rows) == len(column) else column.take(rows), name)]
    for column in body.columns[named:]:
        rows = np.union1d(rows, np.flatnonzero(~_is_blank_or(column, "")))
    return rows


def _as_lines(body: Body, rows: Integers) -> list[Line]:
    """Without those that are wholly empty, of which a spreadsheet may save a million."""
    if len(rows):
        rows = rows[np.any([np.asarray(column.is_valid())[rows] for column in body.columns], axis=0)]
    if not len(rows):
        return []
    cells = zip(*(column.take(rows).to_pylist() for column in body.columns), strict=True)
    tidied = ([(cell or "").lstrip(" ") for cell in row] for row in cells)
    return list(zip(body.numbers[rows].tolist(), tidied, strict=True))


def _is_blank_or(cells: pa.ChunkedArray, name: str) -> Flags:
    found = pc.is_in(pc.utf8_trim_whitespace(cells), pa.array([None, "", name.strip()], pa.string()))
    return np.asarray(found)
