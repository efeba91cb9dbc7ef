"""The report's section on how well each method estimates its own value in the population."""

import numpy as np

from varimp.analysis.accuracy import Truth
from varimp.analysis.overview import Breakdown
from varimp.methods.registry import METHODS
from varimp.report.charts import Spec, axis, numbers
from varimp.report.page import Block
from varimp.report.study.parts import (
    PERCENT,
    Series,
    Subject,
    against_factors,
    counts_of,
    listed,
    rate,
    rows_of,
    sentences,
    with_error,
)
from varimp.report.tables import Cell, Table, decimals_for, number

VARIABLES: dict[Truth, str] = {"measured": "measured variables", "error_free": "error-free variables"}

_OWN_VALUE = (
    "Each method is held to its own truth, so accuracy does not say which method is right, and the figures "
    "of methods with different truths cannot be compared."
)
_IN_A_TABLE = (
    "A method's truth is its score on the whole table, averaged over many runs where it is random. "
    "What error remains in that mean is part of the standard errors here."
)
_IN_A_POPULATION = "A method that needs only correlations has its value in the population as its truth."
_ON_ROWS = (
    "A forest or learner is held to the true function. Permutation importance does not estimate the Shapley "
    "value: its truth is 2β². Conditional permutation has that times the predictor's variance given those "
    "that are held, unless a correlation lies at its threshold. No forest has a truth with products, "
    "squares, rating scales or a skewed outcome."
)
_OF_USERS = (
    "A function of your own has no truth if it takes rows or random numbers, and no error-free one, "
    "since it may itself correct for errors."
)
_COUNTS = {"done": "done", "failed": "failed", "no_truth": "no truth", "all_tie": "all tie in truth"}


def _error_axis(breakdown: Breakdown) -> Spec:
    """Logarithmic where one method's errors would flatten the others'."""
    errors = np.concatenate([table["rmse"].dropna() for table in (breakdown.overall, *breakdown.by_factor)])
    if errors.size and errors.max() > 10 * errors.min() > 1e-9:
        ticks = np.outer(10.0 ** np.arange(-9, 6), [1, 3]).ravel()
        return axis("RMSE", type="log", tickvals=numbers(ticks), ticktext=[f"{tick:g}" for tick in ticks])
    return axis("RMSE", rangemode="tozero")


def _table(subject: Subject, truth: Truth, breakdown: Breakdown) -> Table:
    table = breakdown.overall.assign(all_tie=lambda table: table["undefined_order"] - table["no_truth"])
    counts = [name for name in _COUNTS if name == "done" or table[name].any()]
    rows: list[list[Cell]] = [
        [
            subject.styles[row["method"]],
            with_error(row, "mean_absolute_bias", 4),
            with_error(row, "rmse", 4),
            *(rate(row, name) for name in ("true_top", "true_order")),
            number(chance := row["absolute_bias_by_chance"], decimals_for(chance, 4) or 4),
            *counts_of(row, counts),
        ]
        for row in rows_of(table)
    ]
    header = ["method", "mean absolute bias", "RMSE", "true top found", "true order found", "bias by chance"]
    caption = sentences(
        "Each predictor's bias is taken within each condition, and its size is then averaged. A method "
        "without any bias would still show about the figure under “bias by chance”. Biases and "
        "RMSE are in units of the outcome's variance. Pairs that tie in truth are ignored.",
        subject.errors,
        _uneven(breakdown),
        subject.gaps,
    )
    title = f"Against the population of the {VARIABLES[truth]}"
    return Table(title, [*header, *(_COUNTS[name] for name in counts)], rows, caption)


def _uneven(breakdown: Breakdown) -> str:
    table = breakdown.overall
    partly = table["method"][(table["no_truth"] > 0) & (table["no_truth"] < table["done"])].tolist()
    return (
        f"Only some replications have a truth for {listed(partly)}, and only those count." if partly else ""
    )


def _against(subject: Subject, truth: Truth, breakdown: Breakdown) -> list[Block]:
    variables, blocks = VARIABLES[truth], list[Block]([_table(subject, truth, breakdown)])
    caption = sentences(f"Each method is held to its own truth for the {variables}.", _uneven(breakdown))
    for question, statistic, y in (
        ("How far are scores from their truths?", "rmse", _error_axis(breakdown)),
        ("How often is the true top predictor found?", "true_top", axis("True top found", **PERCENT)),
    ):
        series = [Series(style, statistic, is_rate=statistic == "true_top") for style in subject.charted]
        title = question if len(subject.overview.accuracy) == 1 else f"{question} ({variables})"
        blocks += against_factors(subject, title, breakdown, series, y, caption)
    return blocks


def _truths(subject: Subject) -> str:
    design = subject.overview.design
    if all("data" in design.settings[keys.population] for keys in design.conditions):
        return sentences(_OWN_VALUE, _IN_A_TABLE)
    kinds = {design.settings[key]["kind"] for keys in design.conditions for key in keys.methods}
    on_rows = any(kind in METHODS and METHODS[kind].needs_rows for kind in kinds)
    return sentences(
        _OWN_VALUE, _IN_A_POPULATION, _ON_ROWS * on_rows, _OF_USERS * (not kinds <= METHODS.keys())
    )


def accuracy_blocks(subject: Subject) -> list[Block]:
    accuracy = subject.overview.accuracy
    blocks: list[Block] = [_truths(subject)] if accuracy else []
    if "measured" not in accuracy:
        blocks.append(
            "This study draws no samples: the methods see the population of the measured variables itself."
        )
    for truth, breakdown in accuracy.items():
        blocks += _against(subject, truth, breakdown)
    return blocks
