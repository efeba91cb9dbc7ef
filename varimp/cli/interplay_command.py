"""`varimp interplay`."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from varimp.cli.cluster_options import cluster_options
from varimp.cli.data_options import Command, data_options
from varimp.cli.method_options import method_options
from varimp.cli.output_option import output_option
from varimp.cli.spelling import notes_with_flags


def _choice(name: str, *choices: str, help: str) -> Callable[[Command], Command]:
    return click.option(name, type=click.Choice(choices), default=choices[0], show_default=True, help=help)


@click.command()
@data_options
@_choice("--game", "forest", "raw_forest", "linear", help="What a subset of the predictors is worth.")
@_choice("--estimator", "paired", "permutations", help="The stable one, or the original over random orders.")
@click.option(
    "--fits",
    type=int,
    metavar="N",
    help="The most subsets to fit.  [default: until the edges settle, or 10000]",
)
@click.option(
    "--threshold",
    type=float,
    help="The least strength of an edge, in R².  [default: 0.003; more with few rows]",
)
@click.option("--orders", type=int, metavar="N", help="For permutations: how many orders.  [default: 100]")
@click.option("--lasso", is_flag=True, help="For permutations: cut the edges by the LASSO.")
@click.option(
    "--bootstrap", type=int, default=0, metavar="N", help="Widen the errors by N resamples of the rows."
)
@click.option("--store", metavar="PATH_OR_URL", help="Keep the fits, to resume or to reuse with more --fits.")
@cluster_options
@_choice("--format", "table", "csv", help="What goes to standard output.")
@_choice("--table", "pairs", "predictors", "triples", "gains", help="What CSV holds.")
@output_option("Also write .html, .svg, .csv or .graphml.")
@click.option("--trees", type=int, help="Trees in each forest.  [default: 100]")
@method_options("forest_shapley", but=("game", "fits", "trees"))
@click.option("--seed", type=int, default=0, show_default=True, help="For forests, sampling and resampling.")
def interplay(format: str, table: str, outputs: tuple[Path, ...], **options: Any) -> None:
    """Graph which predictors substitute for or complement each other.

    \b
    For example:
      varimp interplay houses.csv --target price --log-target -o houses.html
    """
    from varimp.base.progress import note
    from varimp.cli.explain_output import print_notes
    from varimp.cli.interplay_output import print_interplay
    from varimp.interplay.interplay import interplay
    from varimp.report.files import write_csv
    from varimp.report.interplay.files import check_names, save, tidy_table

    check_names(outputs, options["data"], options["store"])
    if table == "gains" and options["estimator"] != "permutations":
        raise click.BadParameter("gains come from --estimator permutations.", param_hint="--table")

    found = interplay(progress=True, **options)
    found = replace(found, notes=notes_with_flags(found.notes))
    try:
        if format == "csv":
            write_csv([tidy_table(found, table)], sys.stdout)
            print_notes([found.method, found.rule, found.coverage])
        else:
            print_interplay(found)
        print_notes(found.notes)
    finally:
        save(found, outputs, table)
    for output in outputs:
        note(f"Wrote {output}")
