"""A correlation or covariance matrix, as spreadsheets, R, NumPy and articles give one."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from varimp.core.arrays import Floats
from varimp.core.errors import InputError
from varimp.data.options import tidy
from varimp.data.read.grid import Line, read_grid
from varimp.data.read.numbers import MISSING_WORDS, readings
from varimp.data.read.sources import PARQUET, as_path, open_parquet
from varimp.data.read.text_arrays import TEXT
from varimp.data.table import Source
from varimp.data.wording import listed, quoted

MAX_SIZE = 2000

_NUMBER = re.compile(r"['(]?[-+−–]?[.,]?\d[-+\d.,'’\se]*[%*)]*", re.IGNORECASE)
_PASSED_OVER = "Passed over"
_MOST_TITLES = 10
_ROUNDING = 1e-6  # by which an entry may differ from its mirror image, as a correlation


@dataclass(frozen=True)
class Matrix:
    source: str
    names: list[str]  # x1, x2, ... where the file gives none
    values: Floats
    notes: tuple[str, ...] = ()

    def correlations(self) -> Floats:
        """A variable without variance has 0 throughout."""
        deviations = np.sqrt(self.values.diagonal())
        deviations[deviations == 0] = np.inf
        return self.values / deviations[:, None] / deviations


@dataclass(frozen=True)
class _Row:
    line: int
    label: str
    cells: list[str]  # from its first number to its last


def read_matrix(path: Path) -> list[list[float]]:
    """The entries of a matrix in a file. Its predictors count by position, so none may fall away."""
    matrix = read_labelled_matrix(path)
    for note in matrix.notes:
        if note.startswith(_PASSED_OVER):
            raise InputError(f"{path.name}: the matrix is not square. {note} Complete it, or remove that.")
    entries: list[list[float]] = matrix.values.tolist()
    return entries


def read_labelled_matrix(source: Source, sheet: str | None = None) -> Matrix:
    """From a whole matrix or either triangle. Titles and footnotes are passed over."""
    if isinstance(source, pd.DataFrame):
        empty = tuple(f"Left out {name}: it is empty." for name in source.columns[source.isna().all()])
        return _from_lines("The matrix", _frame_lines(source), empty)
    path = as_path(source)
    if path.suffix.lower() in PARQUET:
        with open_parquet(path) as file:
            return _from_lines(path.name, _frame_lines(file.read().to_pandas()))
    grid = read_grid(path, lambda cells: sum(map(_is_number, cells)) > 1, sheet)
    lines = [*grid.head, *grid.rest]
    _check_size(path.name, len(lines))
    lines, notes = (lines, []) if grid.separator == " " else _lined_up(lines)
    return _from_lines(path.name, lines, (*grid.notes, *notes))


def _lined_up(lines: list[Line]) -> tuple[list[Line], list[str]]:
    """Where names label both rows and columns: only those, in one order. Means or totals fall away."""
    for top, (number, cells) in enumerate(lines[:_MOST_TITLES]):
        header = [tidy(cell) for cell in cells]
        names = {name for name in header if name and not _is_number(name)}
        below = [(line, row) for line, row in lines[top + 1 :] if any(map(_is_number, row))]
        labelled = [(line, row, label) for line, row in below if (label := _label_among(row, names))]
        labels = [label for _, _, label in labelled]
        if len(set(labels)) == len(labels) > max(len(below) / 2, 1):
            if header[0] in labels and tidy(labelled[0][1][0]) in labels:
                header.insert(0, "")  # R gives the column of row names no header
            places = [header.index(label) for label in labels]
            rows = [
                (line, [label, *(row[n] for n in places if n < len(row))]) for line, row, label in labelled
            ]
            others = [name for name in header[1:] if name and name not in labels]
            others += [f"line {line}" for line, row in below if not _label_among(row, names)]
            notes = (
                [f"{_PASSED_OVER} {listed(others)}, as no row and column share that name."] if others else []
            )
            return [(number, labels), *rows], notes
    return lines, []


def _label_among(cells: list[str], names: set[str]) -> str | None:
    return next((name for name in map(tidy, cells) if name in names), None)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def _frame_lines(frame: pd.DataFrame) -> list[Line]:
    _check_size("The matrix", len(frame))
    if set(frame.index) == set(frame.columns) and frame.index.is_unique:
        frame = frame.loc[frame.columns]
    cells = frame.astype(TEXT).fillna("").to_numpy().tolist()
    if not pd.api.types.is_numeric_dtype(frame.index):
        cells = [[str(label), *row] for label, row in zip(frame.index, cells, strict=True)]
    return list(enumerate([[str(name) for name in frame.columns], *cells]))


def _check_size(name: str, rows: int) -> None:
    if rows > MAX_SIZE + 10:
        raise InputError(
            f"{name} has {rows:,} rows, and a matrix may have {MAX_SIZE:,}. Is it a table of cases?"
        )


def _from_lines(name: str, lines: list[Line], notes: tuple[str, ...] = ()) -> Matrix:
    header, rows = _header_and_rows(name, lines)
    values = _square(name, rows)
    names = _names(name, header, rows)
    absent = np.isnan(values)
    matrix = Matrix(name, names, np.where(absent, values.T, values), notes)
    _check_entries(matrix)
    return Matrix(name, names, (matrix.values + matrix.values.T) / 2, notes)


def _header_and_rows(name: str, lines: list[Line]) -> tuple[list[str], list[_Row]]:
    header: list[str] = []
    rows: list[_Row] = []
    for line, raw in lines:
        cells = [cell for cell in map(tidy, raw) if cell]
        numbers = [place for place, cell in enumerate(cells) if _is_number(cell)]
        words = [cell for cell in cells[1:] if not _is_number(cell) and cell.lower() not in MISSING_WORDS]
        if not rows and (not numbers or (words and not header) or _counts_up([cells[n] for n in numbers])):
            if len(cells) == 2 and cells[1] in ("-", "–", "—"):
                rows.append(_Row(line, cells[0], ["1"]))
            elif len(cells) > 1:
                header = cells
        elif words and numbers:
            raise InputError(f"{name}, line {line}: {quoted(words[0])} is not a number. Correct it.")
        elif numbers or (len(cells) == 2 and not words):
            label = "" if numbers[:1] == [0] or cells[0].lower() in MISSING_WORDS else cells.pop(0)
            rows.append(_Row(line, label, _entries(cells)))
    if len(rows) > 1 and not any(row.label for row in rows) and _counts_up([row.cells[0] for row in rows]):
        rows = [_Row(row.line, "", row.cells[1:]) for row in rows]
    return header, rows


def _counts_up(cells: list[str]) -> bool:
    """Whether these are the numbers of the columns or rows."""
    counts = ([str(first + place) for place in range(len(cells))] for first in (0, 1))
    return len(cells) > 1 and [cell.strip("()").rstrip(".") for cell in cells] in counts


def _entries(cells: list[str]) -> list[str]:
    """A single dash stands for the 1 on the diagonal, and stars mark significance."""
    dashes = [cell for cell in cells if cell in ("-", "–", "—")]
    cells = ["1" if [cell] == dashes else cell for cell in cells]
    return [cell.rstrip("* ") for cell in cells if _is_number(cell)]


def _square(name: str, rows: list[_Row]) -> Floats:
    """The entries, with NaN in a triangle that was left out."""
    size, lengths = len(rows), [len(row.cells) for row in rows]
    whole = np.ones((size, size), np.bool_)
    shapes = [whole, np.tril(whole), np.triu(whole)]
    given = min(shapes, key=lambda shape: int(np.abs(shape.sum(axis=1) - lengths).sum()))
    for row, expected in zip(rows, given.sum(axis=1), strict=True):
        if len(row.cells) != expected:
            raise InputError(
                f"{name}, line {row.line}: found {len(row.cells)} numbers, but a matrix of {size} rows needs "
                f"{expected} here. Save a square matrix, or one triangle with its diagonal."
            )
    if size < 2:
        raise InputError(f"{name} holds no matrix. Save a square matrix, or one triangle with its diagonal.")
    values = np.full((size, size), np.nan)
    values[given] = _numbers(name, rows)
    return values


def _numbers(name: str, rows: list[_Row]) -> Floats:
    cells = pd.Series([cell for row in rows for cell in row.cells], dtype=TEXT)
    read = readings(cells)
    # Where both marks fit every entry, as in 1,000, the reading without thousands marks is meant.
    numbers = min(read.values(), key=lambda each: (np.isnan(each).sum(), np.nansum(np.abs(each))))
    if not np.isfinite(numbers).all():
        place = int(np.isfinite(numbers).argmin())
        line = [row.line for row in rows for _ in row.cells][place]
        raise InputError(
            f"{name}, line {line}: {quoted(cells[place])} is not written like the other numbers."
        )
    return numbers


def _names(name: str, header: list[str], rows: list[_Row]) -> list[str]:
    labels = [re.sub(r"^\d+[.)] ", "", row.label) for row in rows]
    across = header[-len(rows) :] if len(header) - len(rows) in (0, 1) else []
    if not all(labels):
        return across or [f"x{place}" for place in range(1, len(rows) + 1)]
    if across != labels and sorted(across) == sorted(labels):
        raise InputError(f"{name}: the rows and the columns are in different orders. Put them in one order.")
    return labels


def _check_entries(matrix: Matrix) -> None:
    name, names, values = matrix.source, matrix.names, matrix.values
    for place in np.flatnonzero(values.diagonal() < 0):
        raise InputError(f"{name}: the variance of {names[place]} is negative. Correct it.")
    correlations = matrix.correlations()
    for row, column in np.argwhere(np.abs(correlations - correlations.T) > _ROUNDING):
        raise InputError(
            f"{name}: the entry for {names[row]} and {names[column]} is {values[row, column]:g} above the "
            f"diagonal and {values[column, row]:g} below it. Make them equal, or give one triangle."
        )
    for row, column in np.argwhere(np.abs(correlations) > 1 + _ROUNDING):
        raise InputError(
            f"{name}: the entry {values[row, column]:g} gives {names[row]} and {names[column]} a correlation "
            f"of {correlations[row, column]:.4g}. Correct it, and check that the diagonal is there."
        )
