"""Tables of a page, and how their numbers are written."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from varimp.report.charts import Style

MISSING = "–"


@dataclass(frozen=True)
class Code:
    """Text to be copied exactly, as a table's cell or a block of its own."""

    text: str


Cell = str | Code | Style  # a Style shows its method's colour and label


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    text_columns: int = 1  # those after them hold numbers, and align right
    most_rows: int = 200  # the page says how many it left out
    folded: bool = False  # closed until the reader opens it


def number(value: float, decimals: int = 3, percent: bool = False) -> str:
    if not math.isfinite(value):
        return MISSING
    shown = 100 * value if percent else value
    text = f"{shown:z,.{decimals}f}" if abs(shown) < 1e9 else f"{shown:.3g}"
    return text.replace("-", "−") + "%" * percent


def estimate(value: float, error: float, decimals: int = 3, percent: bool = False) -> str:
    """A value with its standard error, where that is known."""
    text = number(value, decimals, percent)
    if not math.isfinite(value + error):
        return text
    return f"{text.removesuffix('%')}\u00a0±\u00a0{number(error, decimals, percent)}"
