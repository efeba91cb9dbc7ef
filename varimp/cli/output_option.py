"""The option -o, which is the same for every command."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click


def output_option(help: str, metavar: str = "FILE") -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    what, bracket, default = help.partition("  [")
    return click.option(
        "-o",
        "--output",
        "outputs",
        type=Path,
        multiple=True,
        metavar=metavar,
        help=f"{what} Repeat for more.{bracket}{default}",
    )
