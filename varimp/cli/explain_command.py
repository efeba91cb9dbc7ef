"""`varimp explain`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from varimp.cli.data_options import data_options
from varimp.cli.method_options import method_options
from varimp.cli.output_option import output_option
from varimp.cli.spelling import notes_with_flags


@click.command()
@data_options
@click.option(
    "--methods",
    "--method",
    multiple=True,
    metavar="A,B",
    help="Such as drop_one, pmvd or forest_permutation.  [default: shapley,relative_weights]",
)
@click.option("--bootstrap", type=int, default=0, metavar="N", help="Give intervals from N resamples.")
@click.option("--confidence", type=float, default=0.95, show_default=True, help="The level of the intervals.")
@click.option("--dominance", is_flag=True, help="Add conditional and complete dominance.")
@method_options()
@click.option("--seed", type=int, default=0, show_default=True, help="For forests, sampling and resampling.")
@click.option(
    "--workers", type=click.IntRange(1, 4096), metavar="N", help="Threads to use.  [default: all cores]"
)
@click.option(
    "--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True
)
@output_option("Also write a page (.html), .csv or .json.")
def explain(form: str, outputs: tuple[Path, ...], methods: tuple[str, ...], **options: Any) -> None:
    """Rank the predictors in a table: CSV, Excel or Parquet.

    \b
    For example:
      varimp explain survey.csv --target Overall --weights weight --bootstrap 1000 -o survey.html
    """
    from varimp.base.progress import note
    from varimp.cli.explain_output import print_explanation, print_notes
    from varimp.explain.explain import explain
    from varimp.report.explain.files import as_csv, as_json, check_names, save

    check_names(outputs, options["data"])
    found = explain(methods=methods or None, progress=True, **options)
    found = replace(found, notes=notes_with_flags(found.notes))
    try:
        if form == "table":
            print_explanation(found)
        else:
            click.echo(as_csv(found) if form == "csv" else as_json(found), nl=False)
        print_notes(found.notes if form != "csv" else [found.fit, found.basis, found.agreement, *found.notes])
    finally:
        save(found, outputs, options["data"])
    for output in outputs:
        note(f"Wrote {output}")
