"""The options that describe a user's table, for every command that reads one."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def _or_none(
    context: click.Context, option: click.Parameter, names: tuple[str, ...]
) -> tuple[str, ...] | None:
    return names or None


def _groups(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for text in texts:
        name, _, members = text.partition("=")
        if not (name.strip() and members.strip()):
            raise click.BadParameter(f"'{text}' should be a name and its columns, as Size=area,rooms.")
        groups.setdefault(name, []).append(members)
    return groups


def _codes(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for text in texts:
        column, _, values = text.rpartition("=")
        # A code may hold a comma itself, as "No, never" does.
        codes.setdefault(column or "*", []).extend([*values.split(","), values])
    return codes


def _columns(*names: str, help: str) -> Callable[[Command], Command]:
    return click.option(*names, multiple=True, callback=_or_none, metavar="A,B", help=help)


_OPTIONS: list[Callable[[Any], Any]] = [
    click.argument("data"),
    click.option("--target", required=True, metavar="Y", help="The column to explain."),
    _columns("--predictors", help="The columns to rank.  [default: all but ids and constants]"),
    _columns("--exclude", help="Columns to leave out."),
    click.option(
        "--group",
        "--groups",
        "groups",
        multiple=True,
        callback=_groups,
        metavar="NAME=A,B",
        help="Columns that count as one predictor. Repeat for more groups.",
    ),
    _columns("--controls", help="Columns that are in every model and get no score."),
    _columns("--categorical", help="Columns of numbers to take as categories. Text always is."),
    _columns("--as-is", help="Columns to take as they stand, whatever a check suspects."),
    click.option("--weights", metavar="COLUMN", help="Case weights."),
    click.option("--respondent", metavar="COLUMN", help="Marks rows that belong to one respondent."),
    click.option(
        "--missing",
        type=click.Choice(["listwise", "pairwise", "level"]),
        default="listwise",
        show_default=True,
        help="Use complete rows; all rows that a pair of columns has; or missing as a category.",
    ),
    click.option(
        "--missing-codes",
        multiple=True,
        callback=_codes,
        metavar="COLUMN=98,99",
        help="Values that mean missing. Repeat for more columns; without COLUMN=, in all of them.",
    ),
    click.option("--log-target", is_flag=True, help="Explain the log of the target."),
    click.option("--matrix", is_flag=True, help="DATA is a correlation or covariance matrix."),
    click.option(
        "--diagonal",
        type=click.Choice(["variances", "reliabilities", "absent"]),
        help="What a matrix has on its diagonal, where that is in doubt.",
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where it is in doubt."),
    click.option(
        "--sheet", metavar="NAME", help="The workbook's sheet.  [default: the first with the target]"
    ),
    click.option("--hidden-rows", type=click.Choice(["use", "skip"]), help="For rows that the sheet hides."),
]


def data_options(command: Command) -> Command:
    """Adds the argument `data`, and options that arrive as the keywords of `data.options.data_options`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
