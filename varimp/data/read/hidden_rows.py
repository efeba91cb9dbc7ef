"""The rows of a sheet that a filter or the user has hidden, which calamine does not tell."""

import re
from pathlib import Path
from posixpath import join
from xml.etree import ElementTree
from zipfile import ZipFile

_ROW = re.compile(rb"<(?:\w+:)?row\b([^>]*)>")
_NUMBER = re.compile(rb"""\sr=["'](\d+)""")
_HIDDEN = re.compile(rb"""\shidden=["'](?:1|true)""")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_LAST_ROW = 1 << 24  # of any spreadsheet


def hidden_rows(path: Path, sheet: str) -> list[range]:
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
