"""Reads a correlation matrix from a text file, as spreadsheets, R and NumPy save one."""

import csv
import re
from pathlib import Path

from varimp.core.errors import InputError
from varimp.core.text import read_text

MAX_BYTES = 20_000_000

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


def _number(cell: str) -> float | None:
    # No correlation has a thousands separator, so a comma is always a decimal one.
    plain = cell.strip(" \xa0'").replace("−", "-")
    return float(plain.replace(",", ".")) if _NUMBER.fullmatch(plain) else None


def _split(lines: list[str]) -> dict[int, list[str]]:
    """The filled cells of each line, by the first separator that parts two numbers."""
    for separator in "\t;|, ":
        table = [
            [
                cell.strip()
                for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            ]
            for line in lines
        ]
        if any(sum(_number(cell) is not None for cell in cells) > 1 for cells in table):
            break
    return {
        number: filled
        for number, cells in enumerate(table, 1)
        if (filled := [cell for cell in cells if cell])
    }


def read_matrix(path: Path) -> list[list[float]]:
    """The matrix, whole or from its lower triangle. Titles, a header and row names are passed over."""
    lines = _split(read_text(path, MAX_BYTES).splitlines())
    rows: list[list[float]] = []
    for line, cells in lines.items():
        numbers = [_number(cell) for cell in cells]
        if all(number is None for number in numbers):
            continue
        if None in numbers[1:]:
            if not rows and 1 not in numbers:
                continue
            word = cells[numbers.index(None, 1)]
            raise InputError(f"{path.name}:{line}: '{word}' is not a number. Correct it.")
        rows.append([number for number in numbers if number is not None])
    if rows and rows[0] in (list(range(len(rows) - 1)), list(range(1, len(rows)))):
        rows = [
            row[-(len(rows) - 1) :] for row in rows[1:]
        ]  # the columns, and perhaps the rows, are numbered
    size, lengths = len(rows), [len(row) for row in rows]
    if size > 1 and lengths == list(range(1, size + 1)):
        return [[rows[max(i, j)][min(i, j)] for j in range(size)] for i in range(size)]
    if size < 2 or set(lengths) != {size}:
        found = (
            f"{size} rows of {' or '.join(map(str, sorted(set(lengths))))} numbers" if rows else "no numbers"
        )
        raise InputError(f"{path.name} holds {found}. Save a square matrix, or its lower triangle.")
    return rows
