"""The cells of a text file or a workbook, as text, before anything is known of their meaning."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import islice
from pathlib import Path
from statistics import median

from varimp.core.errors import InputError, reason_of, suggest
from varimp.core.text import byte_size
from varimp.data.text_file import read_utf8

MAX_TEXT_BYTES = 500_000_000
MAX_WORKBOOK_BYTES = 100_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
HEAD_LINES = 100

Line = tuple[int, list[str]]
"""The number of a line, from 1, and its cells."""

Landmark = Callable[[list[str]], bool]
"""Recognises a line that the wanted table must have. It tells the right separator or sheet from others."""

_SEPARATORS = "\t;|, "


@dataclass(frozen=True)
class Grid:
    """Lines that are not empty."""

    name: str
    head: list[Line]
    rest: Iterator[Line]
    separator: str | None  # None for a sheet
    notes: tuple[str, ...] = ()
    text: bytes = b""  # all of a text file, as UTF-8


def read_grid(path: Path, landmark: Landmark, sheet: str | None = None, decimal: str | None = None) -> Grid:
    """A workbook's own numbers are written with the mark `decimal`, by default a point."""
    if path.suffix.lower() in WORKBOOKS:
        return _sheet_grid(path, landmark, sheet, decimal or ".")
    text = read_utf8(path, MAX_TEXT_BYTES)
    separator = _separator(text[:1_000_000].decode(errors="ignore"), landmark)
    lines = filled(split_lines(text, separator, path.name))
    return Grid(path.name, list(islice(lines, HEAD_LINES)), lines, separator, text=text)


def named_width(header: list[str]) -> int:
    """The number of columns up to the last that has a name."""
    return max(place for place, cell in enumerate(header, 1) if cell.strip())


def filled_cells(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def filled(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if any(map(str.strip, line[1])))


def split_lines(text: bytes, separator: str, name: str, first: int = 1) -> Iterator[Line]:
    stream = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    reader, start = csv.reader(stream, delimiter=separator, skipinitialspace=True), first
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + first
    except csv.Error:
        raise unclosed_quote(f"{name}, line", start) from None


def unclosed_quote(place: str, number: int) -> InputError:
    return InputError(f"{place} {number}: a cell does not end. Close its quotation mark.")


def _separator(text: str, landmark: Landmark) -> str:
    """The first separator that shows the landmark, or else the one that gives most cells."""
    lines = text.splitlines()[:HEAD_LINES]
    widths = {}
    for separator in _SEPARATORS:
        rows = [
            next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)) for line in lines
        ]
        widths[separator] = median([len(row) for row in rows if row] or [0])
        spaces_within_cells = separator == " " and max(widths[other] for other in _SEPARATORS[:3]) > 1
        if widths[separator] > 1 and not spaces_within_cells and any(map(landmark, rows)):
            return separator
    return max(_SEPARATORS, key=lambda separator: min(widths[separator], 1.5 if separator == " " else 1e9))


def _sheet_grid(path: Path, landmark: Landmark, wanted: str | None, decimal: str) -> Grid:
    sheets = _read_sheets(path, wanted, decimal)
    fitting = [name for name, lines in sheets.items() if any(landmark(row) for _, row in lines[:HEAD_LINES])]
    chosen = next(iter(fitting or sheets))
    notes = [f"Read the sheet '{chosen}'. Choose another with --sheet."] if len(sheets) > 1 else []
    return Grid(path.name, sheets[chosen][:HEAD_LINES], iter(sheets[chosen][HEAD_LINES:]), None, tuple(notes))


def _read_sheets(path: Path, wanted: str | None, decimal: str) -> dict[str, list[Line]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if path.stat().st_size > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{path.name} is larger than {byte_size(MAX_WORKBOOK_BYTES)}. Save it as Parquet."
            )
        with CalamineWorkbook.from_path(path) as book:
            if wanted is not None and wanted not in book.sheet_names:
                raise InputError(f"{path.name} has no sheet '{wanted}'. {suggest(wanted, book.sheet_names)}")
            sheets, knows_merges = {}, path.suffix.lower() != ".ods"
            for name in book.sheet_names if wanted is None else [wanted]:
                sheet = book.get_sheet_by_name(name, load_merged_cells=knows_merges)
                rows = [
                    [_as_text(cell, decimal) for cell in row]
                    for row in sheet.to_python(skip_empty_area=False)
                ]
                _fill_down(rows, sheet.merged_cell_ranges if knows_merges else [])
                sheets[name] = list(filled(enumerate(rows, 1)))
            return sheets
    except (CalamineError, OSError) as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({reason_of(error)}). Save it again as .xlsx or CSV."
        ) from None


def _fill_down(rows: list[list[str]], merges: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A cell that is merged over several rows stands in each: a name in a tall header, or a category."""
    for (top, left), (bottom, _) in merges:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]


def _as_text(cell: object, decimal: str) -> str:
    if isinstance(cell, time):
        cell = datetime.combine(datetime.min, cell) - datetime.min
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return str(cell).removesuffix(".0").replace(".", decimal) if isinstance(cell, float) else str(cell)
