"""An explanation in the terminal."""

import sys
from collections.abc import Iterable

import click

from varimp.cli.terminal import print_table, print_text
from varimp.explain.explanation import Explanation
from varimp.report.explain import tables
from varimp.report.tables import TextTable

_METHODS_SIDE_BY_SIDE = 2


def print_explanation(found: Explanation) -> None:
    print_text(f"What explains {found.target}?", style="bold")
    print_text(f"{found.fit} {found.basis}".strip())
    for start in range(0, len(found.methods), _METHODS_SIDE_BY_SIDE):
        print_report_table(tables.scores(found, found.methods[start : start + _METHODS_SIDE_BY_SIDE]))
    for line in filter(None, [found.agreement, tables.errors_line(found)]):
        print_text(line)
    for table in (*tables.intervals(found), *tables.dominance(found)):
        print_text(f"\n{table.title}", style="bold")
        print_report_table(table)
        print_text(table.caption)


def print_notes(notes: Iterable[str]) -> None:
    for text in filter(None, notes):
        click.echo(f"Note: {text}", err=True)


def print_report_table(table: TextTable) -> None:
    # ASCII signs, so that figures can be copied into other programs.
    rows = ([str(cell).replace("−", "-").replace("\u00a0", " ") for cell in row] for row in table.rows)
    # A terminal is narrow, and folds a header best at a space.
    header = [name.replace("_", " ") if sys.stdout.isatty() else name for name in table.header]
    print_table(header, rows, table.text_columns)
