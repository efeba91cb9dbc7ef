"""Rows that are not cases: totals, subtotals and means.

Those whose label leaves no doubt go before the columns are read, as the label may stand among numbers.
The others are known by their numbers, in any language.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from varimp.base.arrays import Flags, Floats, Integers
from varimp.base.text import listed, quoted
from varimp.data.checks.check import Verdict, decimal_step, spread
from varimp.data.columns import HEAD_ROWS, Column
from varimp.data.doubt import Doubt, Repair
from varimp.data.read.sources import PARQUET
from varimp.data.read.texts import TEXT, contains
from varimp.data.table import LABEL_COLUMNS, Draft, RawTable

_SUMMARY = (
    r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|mean|average|median"
    r"|(?:st|std|standard)\.? ?dev(?:iation|\.)?):?"
)
_ALONE = re.compile(_SUMMARY, re.IGNORECASE)
_OF_A_GROUP = re.compile(rf"(.+?)[ -]+{_SUMMARY}|{_SUMMARY}[ -]+(?:for |of )?(.+)", re.IGNORECASE)
_NEVER_A_CASE = re.compile(r"(grand |sub-? ?)(totals?|average|mean):?", re.IGNORECASE)
_HINT = "(?i)total|sum|gesamt|mean|average|median|dev"

_MOST_COLUMNS_TRIED = 9
_FEWEST_OTHER_ROWS = 5
_TELLING = 0.05  # a likelier match, such as a middling rating, is no evidence
_BEYOND_CHANCE = 1e-5
_BEYOND_SEARCH = 1e-9  # where every row has been tried

_Found = tuple[Integers, str, Repair | None]


def without_marked_totals(table: RawTable) -> RawTable:
    columns = map(table.fetch, range(len(table.names))[:LABEL_COLUMNS])
    labels = [each.astype(TEXT).fillna("").str.strip() for each in columns if _may_have_marks(each)]
    last = len(table)
    while last > 1 and any(_ends_with_a_mark(each.iloc[:last]) for each in labels):
        last -= 1
    inner = [row for each in labels for row in _inner_marks(each.iloc[:last])]
    at_the_end = Repair.TOTAL if table.name.lower().endswith(PARQUET) else None  # which 0.1.0 kept
    for rows, repair in (np.arange(last, len(table)), at_the_end), (np.unique(inner), Repair.TOTAL):
        if len(rows):
            marks = (each.iloc[row] for row in rows[:20] for each in labels)
            words = listed(dict.fromkeys(quoted(mark) for mark in marks if re.search(_HINT, mark)), 3)
            verb = "is" if len(rows) == 1 else "are"
            found = f"Left out {table.naming(rows)}, which {verb} marked {words}."
            table = table.without(rows).noted(Doubt(found, repair=repair))
    return table


def _may_have_marks(cells: pd.Series) -> bool:
    """Totals show near a table's start or its end."""
    if cells.dtype.kind not in "OU":
        return False
    ends = (cells.iloc[:HEAD_ROWS], cells.iloc[max(HEAD_ROWS, len(cells) - HEAD_ROWS) :])
    if cells.dtype.kind == "U" or isinstance(cells.dtype, pd.StringDtype):
        return any(contains(part, _HINT).any() for part in ends if len(part))
    return any(isinstance(cell, str) and re.search(_HINT, cell) for part in ends for cell in part.to_numpy())


def _ends_with_a_mark(labels: "pd.Series[str]") -> bool:
    """Unless it is a category that other rows have too."""
    return bool(_ALONE.fullmatch(labels.iloc[-1]) and (labels == labels.iloc[-1]).sum() == 1)


def _inner_marks(labels: "pd.Series[str]") -> list[int]:
    """Subtotal, "North Total" next to the rows of North, or a bare Total in a column of numbers."""
    texts, filled = labels.to_numpy(), pd.Series(range(len(labels))).where((labels != "").to_numpy())
    above, below = filled.ffill().shift(1).to_numpy(), filled.bfill().shift(-1).to_numpy()
    hinted = np.flatnonzero(has_hint := contains(labels, _HINT))
    are_numbers = len(hinted) < len(labels) / 2 and not contains(labels[~has_hint], r"[^\d.]").any()
    sizes = labels.iloc[hinted].value_counts().to_dict()

    def is_a_total(row: int) -> bool:
        text = texts[row]
        if _NEVER_A_CASE.fullmatch(text) or (are_numbers and re.fullmatch("(?i)totals?:?", text)):
            return True
        group = sizes[text] == 1 and _OF_A_GROUP.fullmatch(text)
        beside = [texts[int(at)] for at in (above[row], below[row]) if not np.isnan(at)]
        return bool(group and (group[1] or group[2]) in beside)

    marked = [row for row in hinted.tolist() if is_a_total(row)]
    # One "Colgate Total" beside "Colgate" is a product.
    return marked if len(marked) > 1 or any(_NEVER_A_CASE.fullmatch(texts[row]) for row in marked) else []


def rows_that_sum_up(draft: Draft) -> Iterator[Verdict]:
    numbers = [each for each in (draft.target, *draft.explanatory) if not each.is_category]
    tried = numbers[:_MOST_COLUMNS_TRIED]
    searches = (
        _last_rows(numbers, draft.options.log_target),
        _subtotals(tried),
        _whole_total(tried),
        _total_levels(draft, tried),
    )
    for rows, what, repair in islice((found for search in searches for found in search), 1):
        table = draft.table.without(rows)
        found = f"Left out {draft.table.naming(rows)}, which hold{'s' * (len(rows) == 1)} {what}."
        yield Verdict(found, repair=repair, mend=partial(replace, table=table))


def _last_rows(numbers: Sequence[Column], log_target: bool) -> Iterator[_Found]:
    """The last row, or the last two, if each holds the sum or mean of the rest in most columns."""
    length = len(numbers[0].values)
    for rows in (np.arange(length - count, length) for count in (1, 2)):
        if summaries := _summaries(numbers, rows):
            # Release 0.1.0 tried the log of the target, which is no sum.
            as_before = not log_target or _summaries([_logged(numbers[0]), *numbers[1:]], rows)
            yield rows, summaries.replace("other rows", "rows above"), None if as_before else Repair.TOTAL


def _logged(column: Column) -> Column:
    return Column(column.name, np.log(np.where(column.values > 0, column.floats, np.nan)))


def _whole_total(numbers: Sequence[Column]) -> Iterator[_Found]:
    """A total of all other rows, wherever sorting has put it."""
    if (row := _towering_row(numbers)) is not None and (summaries := _summaries(numbers, np.array([row]))):
        yield np.array([row]), summaries, Repair.TOTAL


def _towering_row(numbers: Sequence[Column]) -> int | None:
    """One that is as large as a sum of many rows, in two columns. Rates in the others are averaged."""
    length = len(numbers[0].values)
    some = np.abs([each.values[spread(length, 50)] for each in numbers], dtype=np.float64)
    limits = np.median(np.nan_to_num(some), axis=1) * min(length, HEAD_ROWS) / 10
    tall = [
        (each, limit) for each, limit in zip(numbers, limits, strict=True) if 0 < limit < each.extremes[1]
    ]
    if len(tall) < 2:
        return None
    row = int(np.nanargmax(tall[0][0].values))
    return row if sum(each.values[row] > limit for each, limit in tall) >= 2 else None


def _total_levels(draft: Draft, numbers: Sequence[Column]) -> Iterator[_Found]:
    """A level such as Total or Mean, whose rows add up to all others, or each average the run before it."""
    for column in draft.explanatory:
        for place, level in enumerate(column.levels):
            if not (_ALONE.fullmatch(level) or level.lower() in ("all", "overall")):
                continue
            marked = np.asarray(column.values == place)
            fitting = [each.name for each in numbers if _summarises(np.nan_to_num(each.floats), marked)]
            if len(fitting) >= max(2, len(numbers) / 2):
                what = f"{quoted(level)} in {column.name}, and the other rows' sums or means in "
                what += listed(fitting[:3])
                yield np.flatnonzero(marked), what, Repair.TOTAL


def _summarises(values: Floats, marked: Flags) -> bool:
    rows, step = np.flatnonzero(marked), float(decimal_step(values[marked]))
    plain = np.where(marked, 0, values)
    sums, sizes = np.diff(plain.cumsum()[rows], prepend=0), np.diff(rows, prepend=-1) - 1
    are_means = (
        sizes.min() > 1 and np.abs(sums / sizes - values[rows]).max() <= min(step, 0.1 * values.std()) / 2
    )
    slack = min(step * np.sqrt(len(values)), 0.001 * abs(plain.sum()))
    return bool(are_means or (abs(values[rows].sum() - plain.sum()) < slack and 2 * len(rows) < len(values)))


def _subtotals(numbers: Sequence[Column]) -> Iterator[_Found]:
    """Rows all through the table that each add up the run of rows above them, or each that below."""
    length = len(numbers[0].values)
    reach = length if length > HEAD_ROWS and _towering_row(numbers) is not None else HEAD_ROWS
    for side, order in ("above", slice(None)), ("below", slice(None, None, -1)):
        head = np.nan_to_num(np.array([each.values[order][:reach] for each in numbers], np.float64))
        steps = decimal_step(head)[:, None]
        adding = _add_up(head, steps)
        needed = max(2, len(numbers) / 2)
        for first in np.flatnonzero(adding.sum(axis=0) >= needed)[:3]:
            summed = np.flatnonzero(adding[:, first]).tolist()
            values = np.nan_to_num(np.array([numbers[at].values[order] for at in summed], np.float64))
            if len(rows := _chain(values, steps[summed])):
                names = listed([numbers[at].name for at in summed[:3]])
                in_table = np.sort(np.arange(length)[order][rows])
                yield in_table, f"the sums of the rows {side}, as in {names}", Repair.TOTAL


def _add_up(values: Floats, steps: Floats) -> Flags:
    """The cells of (column, row) that hold the sum of all those before them, of which there are several."""
    before = values.cumsum(axis=1) - values
    counts = np.arange(values.shape[1])
    return np.asarray(_agree(values, before, steps * np.sqrt(counts)) & (counts > 1) & (values != 0))


def _agree(cells: Floats, sums: Floats, rounding: Floats) -> Flags:
    """A sheet adds up the numbers that it holds, and may show them rounded."""
    return np.abs(cells - sums) <= np.clip(rounding, 1e-6 * np.abs(cells), 0.005 * np.abs(cells))


def _chain(values: Floats, steps: Floats) -> Integers:
    """The subtotals, with any totals of those. None unless they reach the end and are beyond chance."""
    length, some = values.shape[1], values[:, spread(values.shape[1], HEAD_ROWS)]
    totals: list[int] = []
    runs: list[Floats] = []  # their sums
    start, window, log_chance = 0, 64, 0.0
    while start < length:
        # A total of one or more runs follows the last of them directly, and a run of one row repeats it.
        nested = np.cumsum(runs[::-1], axis=0)[1:].reshape(-1, len(values)).T
        part = values[:, start : start + window]
        agree = _agree(part, part.cumsum(axis=1) - part, steps * np.sqrt(np.arange(part.shape[1])))
        ends = agree.all(axis=0) & part.any(axis=0)
        if _agree(part[:, :1], nested, steps * np.sqrt(start)).all(axis=0).any():
            totals.append(start)
        elif ends.any():
            size = int(ends.argmax())
            totals.append(start + size)
            runs = [*runs[-HEAD_ROWS:], part[:, size]]
            alike = _agree(some, part[:, size, None], steps).mean(axis=1)
            log_chance += min(0.0, np.log(size * np.maximum(alike, 0.01).prod()))
        elif start + window < length:
            window *= 4
            continue
        else:
            break
        start = totals[-1] + 1
    # What is left may be a grand total, or a run that was too short to get a subtotal.
    limit = _BEYOND_CHANCE if len(runs) <= 3 else _BEYOND_SEARCH
    is_sure = length - start <= 3 and log_chance < np.log(limit)
    return np.array(totals if is_sure and len(runs) > 1 else [], np.int64)


def _summaries(columns: Sequence[Column], rows: Integers) -> str | None:
    """In words, what each of these rows holds of all others, if that is plain."""
    if len(columns[0].values) - len(rows) < _FEWEST_OTHER_ROWS:
        return None
    found: dict[str, list[str]] = {}
    for row in rows[::-1].tolist():
        if not (telling := _summary_in(columns, row, rows)):
            return None
        for name, kind in telling.items():
            found.setdefault(kind, []).append(name)
    names = dict.fromkeys(name for each in found.values() for name in each)
    return f"the {' or '.join(found)} of the other rows, as in {listed([*names][:3])}"


def _summary_in(columns: Sequence[Column], row: int, apart: Integers) -> dict[str, str]:
    """The columns in which a row holds the sum or the mean, if most do. One column alone may be chance."""
    filled = list(islice((each for each in columns if not np.isnan(each.values[row])), _MOST_COLUMNS_TRIED))
    found: dict[str, tuple[str, float]] = {}
    for tried, column in enumerate(filled):
        if tried - len(found) > len(filled) / 2:
            return {}
        if match := next(_matches(column, row, apart), None):
            found[column.name] = match
    telling = {name: chance for name, (_, chance) in found.items() if chance < _TELLING}
    if len(found) < len(filled) / 2 or len(telling) < 2 or np.prod([*telling.values()]) > _BEYOND_CHANCE:
        return {}
    return {name: found[name][0] for name in telling}


def _matches(column: Column, row: int, apart: Integers) -> Iterator[tuple[str, float]]:
    """The summaries that a cell equals as far as its digits go, and the chance that a case would."""
    value, others = float(column.values[row]), len(column.values) - len(apart)
    rounding = max(_last_digit(value) / 2, 1e-6 * abs(value))
    trial = np.arange(0, others, others // HEAD_ROWS + 1)
    some, aside = column.take(trial + len(apart) * (trial >= apart[0])).present, column.take(apart)
    count = others - column.gaps + aside.gaps
    if min(count, len(some)) < _FEWEST_OTHER_ROWS:
        return
    is_ordinary = some.min() < value < some.max() and abs(value - some.mean()) > some.std() / 4
    if others > 100 * HEAD_ROWS and is_ordinary and np.ptp(column.extremes) < 30 * some.std():
        return  # which spares adding up a long column
    total = column.total - aside.total
    slack = min(rounding + np.sqrt(count) * float(decimal_step(some)), 0.01 * abs(value))
    for kind, summary, margin in ("sums", total, slack), ("means", total / count, rounding):
        if abs(value - summary) <= margin and not _is_by_design(kind, column, row, margin):
            alike = np.maximum(np.mean(np.abs(some - value) <= margin), rounding / (some.std() or rounding))
            beyond_all = kind == "sums" and abs(value) > np.nanmax(np.abs(np.delete(column.floats, apart)))
            yield kind, 0.0 if beyond_all else float(alike)


def _is_by_design(kind: str, column: Column, row: int, margin: float) -> bool:
    """An experiment's centre point is the mean of the other settings, and a doubled dose nearly their sum."""
    recent = column.take(slice(max(row - 3, 0), row + 1)).floats
    if kind == "means":
        return bool(abs(recent[-1] - sum(column.extremes) / 2) <= margin)
    return len(recent) == 4 and all(recent) and np.allclose(recent[1:], 2 * recent[:-1], rtol=0.01, atol=0)


def _last_digit(value: float) -> float:
    """What the last decimal that it takes to write this number is worth, or 1."""
    return 10.0 ** -len(np.format_float_positional(value).partition(".")[2])
