"""Which lines of a file hold a matrix, and which of their cells are labels and entries."""

import re
from dataclasses import dataclass

from varimp.base.errors import InputError
from varimp.base.text import quoted
from varimp.data.options import tidy
from varimp.data.read.grid import Line
from varimp.data.read.numbers import MISSING_WORDS

_NUMBER = re.compile(r"['(\[]?[-+−–]?[.,]?\d[-+\d.,'’\se]*[%*)\]]*", re.IGNORECASE)
_DASHES = ("-", "–", "—")
NUMBERED = re.compile(r"\d+[.)] ")
_MOST_TITLES = 10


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
        places = {line: header.index(label) for line, label in labels.items()}
        padded = {line: row + [""] * (len(header) - len(row)) for line, row in below}
        is_blank = not any(_is_entry(padded[line][place]) for line, place in places.items())
        # A column that has no row is a variable of its own, unless it holds means or the like.
        others_cells = (
            cell for row in padded.values() for at, cell in enumerate(row) if at not in places.values()
        )
        has_means = len(places) == len(below) and any(
            re.fullmatch(r"[1-9]\d*[.,]\d+", cell.strip()) for cell in others_cells
        )
        if is_blank and not has_means:
            return lines, [], True  # without a diagonal, a variable may lack its row or its column
        _add_renamed(places, padded, header)
        kept = [line for line in padded if line in places]
        labels = {line: labels.get(line) or next(filter(None, map(tidy, padded[line]))) for line in kept}
        rows = [(line, [labels[line], *(padded[line][places[other]] for other in kept)]) for line in kept]
        others = [name for at, name in enumerate(header) if at and name and at not in places.values()]
        others += [f"line {line}" for line in padded if line not in places]
        return [(number, [*labels.values()]), *rows], others, is_blank
    return lines, [], False


def _add_renamed(places: dict[int, int], rows: dict[int, list[str]], header: list[str]) -> None:
    """A row and a column of different names are one variable if they cross where the diagonal runs."""
    offsets = {places[line] - at for at, line in enumerate(rows) if line in places}
    for at, (line, row) in enumerate(rows.items()):
        free = [place for place in range(1, len(header)) if header[place] and place not in places.values()]
        for place in free if line not in places and not is_number(row[0]) else ():
            is_one = re.fullmatch(r"1([.,]0*)?|[-–—]", row[place].strip())
            if is_one or (offsets == {place - at} and is_number(row[place])):
                places[line] = place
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
        if (
            cells
            and not numbers
            and not words
            and (len(cells) == 1 or header or begun or cells[1] in _DASHES)
        ):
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
    if (
        len(filled) > 1
        and not any(row.label for row in filled)
        and _counts_up([row.cells[0] for row in filled])
    ):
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
