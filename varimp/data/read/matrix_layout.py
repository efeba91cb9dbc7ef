"""Which lines of a file hold a matrix, which of their cells are labels and entries, and what the diagonal is.

Articles leave a correlation matrix's diagonal out, or put other figures on it.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from varimp.base.arrays import Floats
from varimp.base.errors import InputError
from varimp.base.messages import option
from varimp.base.text import listed, quoted
from varimp.data.doubt import Doubt
from varimp.data.options import tidy
from varimp.data.read.lines import Line
from varimp.data.read.numbers import MISSING_WORDS

_NUMBER = re.compile(r"['(\[]?[-+−–]?[.,]?\d[-+\d.,'’\se]*[%*)\]]*", re.IGNORECASE)
_MEAN = re.compile(r"[1-9]\d*[.,]\d+")
_DASHES = ("-", "–", "—")
NUMBERED = re.compile(r"\d+[.)] ")
_MOST_TITLES = 10
_FRACTION = re.compile(r"'?[-+−–]?(0?[.,]\d+|0|\d[.,]?\d*[eE]-\d+)")
_LEAST_RELIABILITY = 0.3  # above the variance of any yes/no item


@dataclass(frozen=True)
class MatrixRow:
    line: int
    label: str
    cells: list[str]  # from its first number to its last


def lined_up(lines: list[Line]) -> tuple[list[Line], list[str], bool]:
    """Where names label both rows and columns: only those, in one order; what falls away, as means do; and
    whether the diagonal is blank."""
    for top, (number, cells) in enumerate(lines[:_MOST_TITLES]):
        header = [tidy(cell) for cell in cells]
        names = {name for name in header if name and not is_number(name)}
        below = [(line, row) for line, row in lines[top + 1 :] if any(map(_is_entry, row))]
        labels = {line: label for line, row in below if (label := _label_among(row, names))}
        if not len(set(labels.values())) == len(labels) > max(len(below) / 2, 1):
            continue
        first = next(row for line, row in below if line in labels)
        if header[0] in labels.values() and tidy(first[0]) in labels.values():
            header.insert(0, "")  # R gives the column of row names no header
        columns = {line: header.index(label) for line, label in labels.items()}
        padded = {line: row + [""] * (len(header) - len(row)) for line, row in below}
        is_blank = not any(_is_entry(padded[line][place]) for line, place in columns.items())
        # A column that has no row is a variable of its own, unless it holds means or the like.
        spare = (cell for row in padded.values() for at, cell in enumerate(row) if at not in columns.values())
        has_means = len(columns) == len(below) and any(_MEAN.fullmatch(cell.strip()) for cell in spare)
        if is_blank and not has_means:
            return lines, [], True  # without a diagonal, a variable may lack its row or its column
        _add_renamed(columns, padded, header)
        kept = [line for line in padded if line in columns]
        labels = {line: labels.get(line) or next(filter(None, map(tidy, padded[line]))) for line in kept}
        rows = [(line, [labels[line], *(padded[line][columns[other]] for other in kept)]) for line in kept]
        others = [name for at, name in enumerate(header) if at and name and at not in columns.values()]
        others += [f"line {line}" for line in padded if line not in columns]
        return [(number, [*labels.values()]), *rows], others, is_blank
    return lines, [], False


def _add_renamed(columns: dict[int, int], rows: dict[int, list[str]], header: list[str]) -> None:
    """A row and a column of different names are one variable if they cross where the diagonal runs."""
    offsets = {columns[line] - at for at, line in enumerate(rows) if line in columns}
    for at, (line, row) in enumerate(rows.items()):
        free = [place for place in range(1, len(header)) if header[place] and place not in columns.values()]
        for place in free if line not in columns and not is_number(row[0]) else ():
            is_one = re.fullmatch(r"1([.,]0*)?|[-–—]", row[place].strip())
            if is_one or (offsets == {place - at} and is_number(row[place])):
                columns[line] = place
                break


def _is_entry(cell: str) -> bool:
    return is_number(cell) or cell.strip() in _DASHES


def _label_among(cells: list[str], names: set[str]) -> str | None:
    return next((name for name in map(tidy, cells) if name in names), None)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def header_and_rows(name: str, lines: list[Line]) -> tuple[list[str], list[MatrixRow]]:
    """A line with nothing but a label is a row without cells."""
    header: list[str] = []
    rows: list[MatrixRow] = []
    for line, raw in lines:
        cells = [cell for cell in map(tidy, raw) if cell]
        numbers = [place for place, cell in enumerate(cells) if is_number(cell)]
        words = [cell for cell in cells[1:] if not is_number(cell) and cell.lower() not in MISSING_WORDS]
        begun = any(row.cells for row in rows[-2:])
        is_bare_label = cells and not numbers and not words
        if is_bare_label and (len(cells) == 1 or header or begun or cells[1] in _DASHES):
            rows.append(MatrixRow(line, cells[0], _entries(cells[1:])))
        elif not any(row.cells for row in rows) and (
            not numbers or (words and not header) or _counts_up([cells[n] for n in numbers])
        ):
            header, rows = (cells, []) if len(cells) > 1 else (header, rows)
        elif words and numbers:
            raise InputError(f"{name}, line {line}: {quoted(words[0])} is not a number. Correct it.")
        elif numbers:
            label = "" if numbers[0] == 0 or cells[0].lower() in MISSING_WORDS else cells.pop(0)
            rows.append(MatrixRow(line, label, _entries(cells)))
    filled = [row for row in rows if row.cells]
    if not any(row.label for row in filled) and _counts_up([row.cells[0] for row in filled]):
        rows = [MatrixRow(row.line, "", row.cells[1:]) for row in filled]
    return header, rows


def _counts_up(cells: list[str]) -> bool:
    """Whether these are the numbers of the columns or rows."""
    counts = ([str(first + place) for place in range(len(cells))] for first in (0, 1))
    return len(cells) > 1 and [cell.strip("()").rstrip(".") for cell in cells] in counts


def _entries(cells: list[str]) -> list[str]:
    """A single dash stands for the 1 on the diagonal, and stars mark significance."""
    dashes = [cell for cell in cells if cell in _DASHES]
    cells = ["1" if [cell] == dashes else cell for cell in cells]
    return [cell.rstrip("* ").replace("[", "(").replace("]", ")") for cell in cells if is_number(cell)]


def with_a_diagonal(header: list[str], rows: list[MatrixRow], diagonal: str | None) -> list[MatrixRow] | None:
    """The rows with ones put in, if the names show one variable more than there are entries for."""
    filled = [row for row in rows if row.cells]
    size, lengths = len(filled), [len(row.cells) for row in filled]
    if not filled or not all(_FRACTION.fullmatch(cell) for row in filled for cell in row.cells):
        return None
    if lengths == [size - 1] * size and size > 2:
        return [replace(row, cells=[*row.cells[:at], "1", *row.cells[at:]]) for at, row in enumerate(filled)]
    is_lower, labels = lengths == [*range(1, size + 1)], [row.label for row in filled]
    if not is_lower and lengths != [*range(size, 0, -1)]:
        return None
    # The variable without entries has an empty row, or else stands only in the header.
    beside = rows.index(filled[0]) - 1 if is_lower else rows.index(filled[-1]) + 1
    empty = next((row.label for row in rows[max(beside, 0) : beside + 1]), "")
    unmatched = [each for each in header if each not in labels and not is_number(each)]
    is_staggered = header[-size:][1:] == labels[:-1] if is_lower else header[-size:][:-1] == labels[1:]
    is_counted = empty and sum(map(is_number, header)) == size + 1
    is_named = empty in header or NUMBERED.match(empty)
    by_header = all(labels) and is_staggered and unmatched and not any(map(is_number, header))
    if not (diagonal == "absent" or is_counted or is_named or by_header):
        return None
    spare = empty if is_named or not unmatched or any(map(is_number, header)) else unmatched[-1]
    extra = MatrixRow(filled[0].line, (spare or f"x{1 if is_lower else size + 1}") * all(labels), [])
    if is_lower:
        return [replace(row, cells=[*row.cells, "1"]) for row in (extra, *filled)]
    return [replace(row, cells=["1", *row.cells]) for row in (*filled, extra)]


def lacks_variances(
    name: str, values: Floats, own: list[str], diagonal: str | None, may_be_absent: bool
) -> bool:
    """Articles put reliabilities or deviations on the diagonal, in brackets or not."""
    entries, others = values.diagonal(), values[~np.eye(len(values), dtype=np.bool_)]
    could_be = np.abs(others).max() <= 1 and (entries != 1).any()
    in_brackets = all(each == 1 or cell.startswith("(") for each, cell in zip(entries, own, strict=True))
    if diagonal == "reliabilities" or (could_be and (in_brackets or (others.any() and not entries.any()))):
        return True
    is_rounded = not any(re.search(r"[.,]\d{4}", cell) for cell in own)
    if diagonal or not (could_be and np.abs(entries).max() <= 1):
        return False
    remedies: dict[str, str] = {}
    if is_rounded and entries.min() >= _LEAST_RELIABILITY:
        remedies["If these are reliabilities beside correlations"] = option("diagonal", "reliabilities")
    if may_be_absent:
        remedies["If the diagonal was left out"] = option("diagonal", "absent")
    if not remedies:
        return False
    if entries.min() > 0:
        remedies["If they are variances"] = option("diagonal", "variances")
    found = f"the diagonal holds {listed(own, 4)}, where correlations have 1."
    raise InputError(Doubt(found, remedies).at(name))
