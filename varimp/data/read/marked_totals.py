"""Rows whose label leaves no doubt that they are totals. They go first, as it may stand among numbers."""

import re

import numpy as np
import pandas as pd

from varimp.base.text import listed, quoted
from varimp.data.columns import HEAD_ROWS
from varimp.data.doubt import Doubt, Repair
from varimp.data.read.text_arrays import TEXT, contains
from varimp.data.table import RawTable

_SUMMARY = (
    r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|mean|average|median"
    r"|(?:st|std|standard)\.? ?dev(?:iation|\.)?):?"
)
_ALONE = re.compile(_SUMMARY, re.IGNORECASE)
_OF_A_GROUP = re.compile(rf"(.+?)[ -]+{_SUMMARY}|{_SUMMARY}[ -]+(?:for |of )?(.+)", re.IGNORECASE)
_NEVER_A_CASE = re.compile(r"(grand |sub-? ?)(totals?|average|mean):?", re.IGNORECASE)
_HINT = "(?i)total|sum|gesamt|mean|average|median|dev"
_LABEL_COLUMNS = 3


def is_marked(text: str) -> bool:
    return bool(_ALONE.fullmatch(text)) or text.lower() in ("all", "overall")


def without_marked_totals(table: RawTable) -> RawTable:
    columns = map(table.fetch, range(len(table.names))[:_LABEL_COLUMNS])
    labels = [each.astype(TEXT).fillna("").str.strip() for each in columns if _may_have_marks(each)]
    last = len(table)
    while last > 1 and any(_ends_with_a_mark(each.iloc[:last]) for each in labels):
        last -= 1
    inner = [row for each in labels for row in _inner_marks(each.iloc[:last])]
    for rows, repair in (np.arange(last, len(table)), None), (np.unique(inner), Repair.TOTAL):
        if len(rows):
            marks = (each.iloc[row] for row in rows[:20] for each in labels)
            words = listed(dict.fromkeys(quoted(mark) for mark in marks if re.search(_HINT, mark)), 3)
            found = (
                f"Left out {table.naming(rows)}, which {'is' if len(rows) == 1 else 'are'} marked {words}."
            )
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
    texts, places = labels.to_numpy(), pd.Series(range(len(labels))).where((labels != "").to_numpy())
    above, below = places.ffill().shift(1).to_numpy(), places.bfill().shift(-1).to_numpy()
    hinted = np.flatnonzero(contains(labels, _HINT))
    are_numbers = (
        not contains(labels.mask(contains(labels, _HINT), ""), r"[^\d.]").any()
        and len(hinted) < len(labels) / 2
    )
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
