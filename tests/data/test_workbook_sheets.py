"""The table that a user sees is the one that is read, whatever other sheets a workbook has."""

import struct
import zipfile

import numpy as np
import openpyxl
import pytest
from openpyxl.chart import BarChart

from varimp import InputError
from varimp.data.options import data_options
from varimp.data.prepare import prepare

RISING = [["x", "y"], *np.random.default_rng(0).normal(size=(30, 2)).cumsum(axis=1).tolist()]
FALLING = [["x", "y"], *([x, -y] for x, y in RISING[1:])]
CORRELATION = np.corrcoef(np.transpose(RISING[1:]))[0, 1]
CHART = None


def xlsx(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, state, rows in sheets:
        if rows is CHART:
            sheet = book.create_chartsheet(name)
            sheet.add_chart(BarChart())
        else:
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        sheet.sheet_state = state
    book.save(path)


def record(kind, body=b""):
    """Of [MS-XLSB], for a body of less than 128 bytes."""
    return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body


def wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def binary_cells(rows):
    parts = [record(129), record(148, struct.pack("<4I", 0, len(rows), 0, 1)), record(145)]
    for number, row in enumerate(rows):
        parts.append(record(0, struct.pack("<I13x", number)))
        for column, cell in enumerate(row):
            kind, value = (6, wide(cell)) if isinstance(cell, str) else (5, struct.pack("<d", cell))
            parts.append(record(kind, struct.pack("<I4x", column) + value))
    return b"".join([*parts, record(146), record(130)])


def xlsb(path, sheets):
    """No Python library writes this format."""
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    listing, links = b"", ""
    with zipfile.ZipFile(path, "w") as book:
        for number, (name, state, rows) in enumerate(sheets, 1):
            kind = "chartsheet" if rows is CHART else "worksheet"
            part = f"{kind}s/sheet{number}.bin"
            book.writestr(f"xl/{part}", record(129) + record(130) if rows is CHART else binary_cells(rows))
            links += f'<Relationship Id="rId{number}" Type="{kinds}/{kind}" Target="{part}"/>'
            numbers = struct.pack("<2I", ["visible", "hidden", "veryHidden"].index(state), number)
            listing += record(156, numbers + wide(f"rId{number}") + wide(name))
        book.writestr("xl/workbook.bin", record(131) + record(143) + listing + record(144) + record(132))
        book.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{links}</Relationships>")
        link = f'<Relationship Id="rId1" Type="{kinds}/officeDocument" Target="xl/workbook.bin"/>'
        book.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")


@pytest.fixture(params=[xlsx, xlsb])
def read(request, tmp_path):
    def read(*sheets, target="y", **options):
        request.param(path := tmp_path / f"book.{request.param.__name__}", sheets)
        return prepare(path, data_options(target, **options))

    return read


def test_a_chart_sheet_is_passed_over(read):
    dataset = read(("Chart", "visible", CHART), ("Data", "visible", RISING))
    assert dataset.joint[0, 1] == pytest.approx(CORRELATION)
    assert not any("sheet" in note for note in dataset.notes)


def test_a_chart_sheet_that_is_asked_for_is_called_one(read):
    with pytest.raises(InputError, match=r"'Chart' is a chart.*: Data\."):
        read(("Chart", "visible", CHART), ("Data", "visible", RISING), sheet="Chart")
    with pytest.raises(InputError, match="only charts"):
        read(("Chart", "visible", CHART))


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_visible_sheet_comes_before_a_hidden_one(read, state):
    sheets = ("Old", state, FALLING), ("Data", "visible", RISING)
    assert read(*sheets).joint[0, 1] == pytest.approx(CORRELATION)
    assert read(*sheets, sheet="Old").joint[0, 1] == pytest.approx(-CORRELATION)


def test_a_hidden_sheet_that_alone_has_the_target_is_read_and_called_hidden(read):
    dataset = read(("About", "visible", [["Wave 3"]]), ("Data", "hidden", RISING))
    assert dataset.joint[0, 1] == pytest.approx(CORRELATION)
    assert any("the hidden sheet 'Data'" in note for note in dataset.notes)


def test_a_misspelt_target_is_sought_in_the_first_visible_sheet_with_cells(read):
    table = [["price", "sales"], *RISING[1:]]
    with pytest.raises(InputError, match="'sales'"):
        read(("Old", "hidden", FALLING), ("Empty", "visible", []), ("Data", "visible", table), target="sale")
