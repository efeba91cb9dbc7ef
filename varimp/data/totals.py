"""Last rows that summarise those above, as spreadsheets have them, known by a label or by their numbers."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

import numpy as np

from varimp.data.columns import HEAD_ROWS, Column
from varimp.data.table import Table
from varimp.data.wording import listed, quoted

_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|median|(st|std|standard)\.? ?dev(iation|\.)?):?",
    re.IGNORECASE,
)
_LABEL_COLUMNS = 3
_MOST_COLUMNS_TRIED = 9
_FEWEST_ROWS_ABOVE = 5
_TELLING = 0.05  # a likelier match, such as a middling rating, is no evidence
_BEYOND_CHANCE = 1e-5


def without_labelled_totals(table: Table) -> Table:
    while len(table) > 1 and (word := _summary_word(table)):
        table = table.less_last_row(f"which is marked {quoted(word)}")
    return table


def _summary_word(table: Table) -> str | None:
    """The word that marks the last row as a total, unless it is a category that other rows have too."""
    for cells in map(table.column_at, range(len(table.names))[:_LABEL_COLUMNS]):
        word = cells.iloc[-1]
        if isinstance(word, str) and _SUMMARY.fullmatch(word.strip()) and (cells == word).sum() == 1:
            return word.strip()
    return None


def without_unlabelled_totals(table: Table, columns: Sequence[Column]) -> Table:
    """Less the last row, or the last two, if each holds the sum or mean of the rest in most columns."""
    numbers = [column for column in columns if column.levels is None]
    for count in (1, 2):
        above = len(table) - count
        if above < _FEWEST_ROWS_ABOVE:
            break
        summaries = (_summary_in(numbers, row, above) for row in reversed(range(above, len(table))))
        if len(found := list(takewhile(bool, summaries))) == count:
            for summary in found:
                table = table.less_last_row(f"which holds {summary}")
            break
    return table


def _summary_in(columns: Sequence[Column], row: int, above: int) -> str | None:
    """In words, what a row holds of the first rows, if that is plain. One column alone may be chance."""
    filled = list(islice((each for each in columns if not np.isnan(each.values[row])), _MOST_COLUMNS_TRIED))
    found: dict[str, tuple[str, float]] = {}
    for tried, column in enumerate(filled):
        if tried - len(found) > len(filled) / 2:
            return None
        if match := next(_matches(column, row, above), None):
            found[column.name] = match
    telling = {name: chance for name, (_, chance) in found.items() if chance < _TELLING}
    if len(found) < len(filled) / 2 or len(telling) < 2 or np.prod([*telling.values()]) > _BEYOND_CHANCE:
        return None
    kinds = " or ".join(dict.fromkeys(found[name][0] for name in telling))
    return f"the {kinds} of the rows above, as in {listed([*telling][:3])}"


def _matches(column: Column, row: int, above: int) -> Iterator[tuple[str, float]]:
    """The summaries that a cell equals as far as its digits go, and the chance that a case would."""
    value = float(column.values[row])
    rounding = max(_last_digit(value) / 2, 1e-6 * abs(value))
    some = column.take(slice(0, above, above // HEAD_ROWS + 1)).present
    below = column.take(slice(above, None))
    count = above - column.gaps + below.gaps
    if min(count, len(some)) < _FEWEST_ROWS_ABOVE:
        return
    total = column.total - below.total
    # A sheet adds up the numbers that it holds, and may show them rounded.
    slack = min(rounding + np.sqrt(count) * min(map(_last_digit, some[:20])), 0.01 * abs(value))
    for kind, summary, margin in ("sums", total, slack), ("means", total / count, rounding):
        if abs(value - summary) <= margin and not _is_by_design(kind, column, row, margin):
            alike = max(
                float(np.mean(np.abs(some - value) <= margin)), rounding / float(some.std() or rounding)
            )
            beyond_all = kind == "sums" and abs(value) > column.take(slice(above)).magnitude
            yield kind, 0.0 if beyond_all else alike


def _is_by_design(kind: str, column: Column, row: int, margin: float) -> bool:
    """An experiment's centre point is the mean of the other settings, and a doubled dose nearly their sum."""
    recent = column.take(slice(row - 3, row + 1)).floats
    if kind == "means":
        return bool(abs(recent[-1] - sum(column.extremes) / 2) <= margin)
    return bool(recent.all() and np.allclose(recent[1:], 2 * recent[:-1], rtol=0.01, atol=0))


def _last_digit(value: float) -> float:
    """What the last decimal that it takes to write this number is worth, or 1."""
    return 10.0 ** -len(np.format_float_positional(value).partition(".")[2])
