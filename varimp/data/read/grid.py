"""The cells of a text file or a workbook, as text, before anything is known of their meaning."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import islice, takewhile
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from varimp.base.errors import InputError, reason_of, suggest
from varimp.base.messages import option
from varimp.base.text import byte_size
from varimp.data.doubt import Doubt, Repair
from varimp.data.read.text_file import read_utf8

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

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
class Lines:
    """Lines that are not empty."""

    name: str
    head: list[Line]
    rest: Iterator[Line]
    separator: str | None  # None for a sheet
    notes: tuple[Doubt, ...] = ()
    text: bytes = b""  # all of a text file, as UTF-8
    sheet: str | None = None


def read_grid(path: Path, landmark: Landmark, sheet: str | None = None, decimal: str | None = None) -> Lines:
    """A workbook's own numbers are written with the mark `decimal`, by default a point."""
    if path.suffix.lower() in WORKBOOKS:
        return _sheet_grid(path, landmark, sheet, decimal or ".")
    text = read_utf8(path, MAX_TEXT_BYTES)
    separator = _separator(text[:1_000_000].decode(errors="ignore"), landmark)
    lines = filled(split_lines(text, separator, path.name))
    return Lines(path.name, list(islice(lines, HEAD_LINES)), lines, separator, text=text)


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
    widths = {}
    for separator in _SEPARATORS:
        rows = _first_rows(text, separator)
        widths[separator] = median([len(row) for row in rows if row] or [0])
        spaces_within_cells = separator == " " and max(widths[other] for other in _SEPARATORS[:3]) > 1
        if widths[separator] > 1 and not spaces_within_cells and any(map(landmark, rows)):
            return separator
    return max(_SEPARATORS, key=lambda separator: min(widths[separator], 1.5 if separator == " " else 1e9))


def _first_rows(text: str, separator: str) -> list[list[str]]:
    """A cell in quotation marks may run over many lines, so lines are not rows."""
    rows: list[list[str]] = []
    with suppress(csv.Error):  # a cell that is too long, which a wrong separator can make
        lines = (line[:100_000] for line in io.StringIO(text, newline=""))
        rows += islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), HEAD_LINES)
    return rows


def _sheet_grid(path: Path, landmark: Landmark, wanted: str | None, decimal: str) -> Lines:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if path.stat().st_size > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{path.name} is larger than {byte_size(MAX_WORKBOOK_BYTES)}. Save it as Parquet."
            )
        with CalamineWorkbook.from_path(path) as book:
            hidden = _worksheets(book, path.name, wanted)
            chosen, lines = next(iter(hidden)), list[Line]()
            for name in hidden:
                found = _sheet_lines(book, name, decimal, knows_merges=path.suffix.lower() != ".ods")
                fits = any(landmark(row) for _, row in found[:HEAD_LINES])
                if fits or (found and not lines):  # if none fits, the error speaks of the first with cells
                    chosen, lines = name, found
                if fits:
                    break
            earlier = takewhile(lambda name: name != chosen, book.sheet_names)
            rivals = [
                name
                for name in earlier
                if hidden.get(name)
                if any(landmark(row) for _, row in _sheet_lines(book, name, decimal, False)[:HEAD_LINES])
            ]
    except (CalamineError, OSError) as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({reason_of(error)}). Save it again as .xlsx or CSV."
        ) from None
    read = f"Read the {'hidden ' * hidden[chosen]}sheet '{chosen}'"
    read += f", and not the hidden '{rivals[0]}'." if rivals else "."
    note = Doubt(read, {"For another": option("sheet")}, Repair.VISIBLE_SHEET if rivals else None)
    notes = (note,) if len(hidden) > 1 else ()
    return Lines(path.name, lines[:HEAD_LINES], iter(lines[HEAD_LINES:]), None, notes, sheet=chosen)


def _worksheets(book: "CalamineWorkbook", file: str, wanted: str | None) -> dict[str, bool]:
    """Whether each sheet that may be read is hidden. The visible ones come first."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    hidden = {
        sheet.name: sheet.visible != SheetVisibleEnum.Visible
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    }
    if not hidden:
        raise InputError(f"{file} holds only charts or macros. Give the workbook that has the table.")
    if wanted is None:
        return {name: hidden[name] for name in sorted(hidden, key=hidden.__getitem__)}
    if wanted in hidden:
        return {wanted: hidden[wanted]}
    if wanted in book.sheet_names:
        raise InputError(
            f"{file}: the sheet '{wanted}' is a chart or a macro. Choose a table: {', '.join(hidden)}."
        )
    raise InputError(f"{file} has no sheet '{wanted}'. {suggest(wanted, list(hidden))}")


def _sheet_lines(book: "CalamineWorkbook", name: str, decimal: str, knows_merges: bool) -> list[Line]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=knows_merges)
    rows = [[_as_text(cell, decimal) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    _fill_down(rows, sheet.merged_cell_ranges if knows_merges else [])
    return list(filled(enumerate(rows, 1)))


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
