"""Tables on standard output. Users' names are never read as markup."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

_WIDTH_IN_A_FILE = 200
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def _console() -> Console:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_FILE
    return console


def _printable(value: object) -> str:
    return _CONTROL.sub("?", str(value))


def print_text(text: str, style: str | None = None) -> None:
    console = _console()
    console.print(_printable(text), style=style, soft_wrap=not console.is_terminal)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    """Names to the left and figures to the right. A narrow terminal folds cells and never cuts them."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for place, header in enumerate(headers):
        table.add_column(
            _printable(header), justify="left" if place < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(_printable, row))
    _console().print(table)


def print_pairs(pairs: Mapping[str, object]) -> None:
    table = Table.grid(padding=(0, 3))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in pairs.items():
        table.add_row(_printable(name), _printable(value))
    _console().print(table)


def with_error(value: float, error: float, digits: int = 3, percent: bool = False) -> str:
    """A figure and its standard error, with more digits where that needs them; or a share and its bound."""
    from varimp.report.tables import bounded, decimals_for

    if math.isnan(value):
        return "undefined"
    if percent and (text := bounded(value, error)):
        return text.replace("\u00a0", " ")
    scale, unit = (100, "%") if percent else (1, "")
    if (needed := decimals_for(error * scale, digits)) is None:
        return f"{value * scale:z.{digits}f}{unit}"
    return f"{value * scale:z.{needed}f}{unit} ± {error * scale:.{needed}f}"
