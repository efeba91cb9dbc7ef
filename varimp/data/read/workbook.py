"""The lines of a workbook's sheet, and the rows that it hides, which calamine does not tell."""

import re
from datetime import datetime, time, timedelta
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from posixpath import join
from typing import TYPE_CHECKING
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np

from varimp.base.errors import InputError, reason_of, suggest
from varimp.base.messages import option
from varimp.base.text import byte_size, counted
from varimp.data.doubt import Doubt, Repair
from varimp.data.read.lines import HEAD_LINES, Landmark, Line, Lines, filled
from varimp.data.table import RawTable

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

MAX_WORKBOOK_BYTES = 100_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_ROW = re.compile(rb"<(?:\w+:)?row\b([^>]*)>")
_NUMBER = re.compile(rb"""\sr=["'](\d+)""")
_HIDDEN = re.compile(rb"""\shidden=["'](?:1|true)""")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_LAST_ROW = 1 << 24  # of any spreadsheet


def sheet_lines(path: Path, landmark: Landmark, wanted: str | None, decimal: str) -> Lines:
    """The sheet's own numbers are written with the mark `decimal`."""
    from python_calamine import CalamineError, CalamineWorkbook

    def fits(lines: list[Line]) -> bool:
        return any(landmark(cells) for _, cells in lines[:HEAD_LINES])

    try:
        if path.stat().st_size > MAX_WORKBOOK_BYTES:
            limit = byte_size(MAX_WORKBOOK_BYTES)
            raise InputError(f"{path.name} is larger than {limit}. Save it as Parquet.")
        with CalamineWorkbook.from_path(path) as book:
            hidden = _worksheets(book, path.name, wanted)
            lines_of = lru_cache(1)(partial(_lines_of, book, decimal, path.suffix.lower() != ".ods"))
            fitting = (name for name in hidden if fits(lines_of(name)))
            # If none fits, the error speaks of the first with cells.
            lines = lines_of(chosen := next(chain(fitting, filter(lines_of, hidden), hidden)))
            earlier = filter(hidden.get, book.sheet_names[: book.sheet_names.index(chosen)])
            rival = next((name for name in earlier if fits(_lines_of(book, decimal, False, name))), None)
    except (CalamineError, OSError) as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({reason_of(error)}). Save it again as .xlsx or CSV."
        ) from None
    read = f"Read the {'hidden ' * hidden[chosen]}sheet '{chosen}'"
    read += f", and not the hidden '{rival}'." if rival else "."
    note = Doubt(read, {"For another": option("sheet")}, Repair.VISIBLE_SHEET if rival else None)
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


def _lines_of(book: "CalamineWorkbook", decimal: str, knows_merges: bool, name: str) -> list[Line]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=knows_merges)
    rows = [[_as_text(cell, decimal) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    # A cell that is merged over several rows stands in each: a name in a tall header, or a category.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if knows_merges else []:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return list(filled(enumerate(rows, 1)))


def _as_text(cell: object, decimal: str) -> str:
    if isinstance(cell, time):
        cell = datetime.combine(datetime.min, cell) - datetime.min
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return str(cell).removesuffix(".0").replace(".", decimal) if isinstance(cell, float) else str(cell)


def with_hidden_rows_settled(table: RawTable, path: Path, sheet: str, choice: str | None) -> RawTable:
    numbers, hidden = table.labels.to_numpy(), _hidden_rows(path, sheet)
    edges = np.array([edge for each in hidden for edge in (each.start, each.stop)], np.int64)
    rows = np.flatnonzero(np.searchsorted(edges, numbers, "right") % 2)
    if not len(rows):
        return table
    if choice is None:
        remedies = {
            f"To analyse all {len(table):,}": option("hidden_rows", "use"),
            f"To analyse the {len(table) - len(rows):,} that it shows": option("hidden_rows", "skip"),
        }
        found = f"the sheet hides {len(rows):,} of its rows, from row {numbers[rows[0]]} on."
        raise InputError(Doubt(found, remedies).at(table.name))
    note = Doubt(f"{'Used' if choice == 'use' else 'Left out'} {counted(len(rows), 'hidden row')}.")
    return (table if choice == "use" else table.without(rows)).noted(note)


def _hidden_rows(path: Path, sheet: str) -> list[range]:
    """By their numbers, from 1. The binary formats, .xls and .xlsb, give none."""
    reader = {".xlsx": _in_xlsx, ".xlsm": _in_xlsx, ".ods": _in_ods}.get(path.suffix.lower())
    if reader is None:
        return []
    with ZipFile(path) as book:
        return reader(book, sheet)


def _in_xlsx(book: ZipFile, sheet: str) -> list[range]:
    parts = {name.lower(): name for name in book.namelist()}
    if "xl/workbook.xml" not in parts:
        return []
    sheets, links = (
        ElementTree.fromstring(book.read(parts[name]))
        for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    entry = next(each for each in sheets.findall(".//{*}sheet") if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    content = book.read(parts[join("/" if target.startswith("xl/") else "/xl", target)[1:].lower()])
    hidden, number = [], 0
    for attributes in _ROW.findall(content) if b"hidden=" in content else ():
        number = int(given[1]) if (given := _NUMBER.search(attributes)) else number + 1
        if _HIDDEN.search(attributes):
            hidden.append(range(number, number + 1))
    return hidden


def _in_ods(book: ZipFile, sheet: str) -> list[range]:
    if b"visibility=" not in (content := book.read("content.xml")):
        return []
    tables = ElementTree.fromstring(content).iter(f"{_ODS}table")
    hidden, rows = [], range(1)
    for row in next(each for each in tables if each.get(f"{_ODS}name") == sheet).iter(f"{_ODS}table-row"):
        rows = range(rows.stop, min(rows.stop + int(row.get(f"{_ODS}number-rows-repeated", 1)), _LAST_ROW))
        if row.get(f"{_ODS}visibility", "visible") != "visible":
            hidden.append(rows)
    return hidden
