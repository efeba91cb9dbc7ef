"""`varimp explain`."""

import ast
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from varimp.cli.data_options import data_options
from varimp.cli.output_option import output_option
from varimp.cli.spelling import notes_with_flags


def _value(text: str) -> object:
    """A number, list, True, False or None as Python spells it, or else the word itself."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _arguments(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> object:
    arguments = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"'{text}' should be a name and a value, as alpha=0.5.")
        arguments[key.strip()] = _value(value)
    return arguments or None


@click.command()
@data_options
@click.option(
    "--methods",
    "--method",
    multiple=True,
    metavar="A,B",
    help="Such as drop_one, pmvd or forest_permutation.  [default: shapley,relative_weights]",
)
@click.option(
    "--measure",
    metavar="NAME",
    help="What linear fits measure: r2 or adjusted_r2.  [default: adjusted_r2 with groups or categories]",
)
@click.option("--bootstrap", type=int, default=0, metavar="N", help="Give intervals from N resamples.")
@click.option("--confidence", type=float, default=0.95, show_default=True, help="The level of the intervals.")
@click.option("--dominance", is_flag=True, help="Add conditional and complete dominance.")
@click.option(
    "--exact/--no-exact",
    default=None,
    help="Exact or sampled Shapley values.  [default: exact up to 30 predictors]",
)
@click.option("--error", type=float, help="The standard error of sampled Shapley values, as a share of R².")
@click.option("--trees", type=int, help="Trees in a forest.")
@click.option("--features-per-split", type=_value, metavar="N", help="A count, a fraction, sqrt or all.")
@click.option("--min-leaf", type=int, help="Fewest distinct rows in a leaf.")
@click.option("--max-depth", type=int, help="Most splits from the root to a leaf.")
@click.option("--threshold", type=float, help="The correlation above which forest_conditional conditions.")
@click.option("--game", type=click.Choice(["forest", "raw_forest"]), help="For methods that refit forests.")
@click.option("--fits", type=int, metavar="N", help="How many forests forest_shapley fits.")
@click.option("--batches", type=int, metavar="N", help="Forests that forest_drop_one fits to each subset.")
@click.option("--learner", metavar="CLASS", help="A scikit-learn regressor to take the forest's place.")
@click.option(
    "--learner-options",
    multiple=True,
    callback=_arguments,
    metavar="KEY=VALUE",
    help="An argument of the learner. Repeat for more.",
)
@click.option("--folds", type=int, help="Held-out folds on which a learner is scored.")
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
