"""Articles leave a correlation matrix's diagonal out, or put other figures on it."""

import re
from dataclasses import replace

import numpy as np

from varimp.base.arrays import Floats
from varimp.base.messages import option
from varimp.base.text import listed
from varimp.data.doubt import Doubt, stop
from varimp.data.read.matrix_lines import NUMBERED, MatrixRow, is_number

_FRACTION = re.compile(r"'?[-+−–]?(0?[.,]\d+|0|\d[.,]?\d*[eE]-\d+)")
_LEAST_RELIABILITY = 0.3  # above the variance of any yes/no item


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
    if (
        diagonal == "reliabilities"
        or (could_be and others.any() and not entries.any())
        or (
            could_be
            and all(each == 1 or cell.startswith("(") for each, cell in zip(entries, own, strict=True))
        )
    ):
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
    raise stop(name, [Doubt(f"the diagonal holds {listed(own, 4)}, where correlations have 1.", remedies)])
