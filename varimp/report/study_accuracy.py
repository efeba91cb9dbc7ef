"""The report's section on how well each method estimates its own value in the population."""

import numpy as np

from varimp.analysis.accuracy import Truth
from varimp.analysis.overview import Breakdown
from varimp.report.charts import Spec, axis, numbers
from varimp.report.page import Block
from varimp.report.study_parts import (
    PERCENT,
    Series,
    Subject,
    against_factors,
    counts_of,
    rows_of,
    with_error,
)
from varimp.report.tables import Cell, Table

VARIABLES: dict[Truth, str] = {"measured": "measured variables", "error_free": "error-free variables"}

_OWN_VALUE = (
    "Each method is held to its own value in the population, so accuracy does not say which method is right. "
    "In particular, permutation importance does not estimate the Shapley value: its benchmark is that of the "
    "true linear function, 2β² (twice the drop-one loss for conditional permutation). "
    "Forests have no benchmark where the outcome is not linear."
)


def _error_axis(breakdown: Breakdown) -> Spec:
    """Logarithmic where one method's errors would flatten the others'."""
    errors = np.concatenate([table["rmse"].dropna() for table in (breakdown.overall, *breakdown.by_factor)])
    if errors.size and errors.max() > 10 * errors.min() > 1e-9:
        ticks = np.outer(10.0 ** np.arange(-9, 6), [1, 3]).ravel()
        return axis("RMSE", type="log", tickvals=numbers(ticks), ticktext=[f"{tick:g}" for tick in ticks])
    return axis("RMSE", rangemode="tozero")


def _against(subject: Subject, truth: Truth, breakdown: Breakdown) -> list[Block]:
    variables, counts = VARIABLES[truth], ("done", "failed", "undefined_order")
    rows: list[list[Cell]] = [
        [
            subject.styles[row["method"]],
            *(with_error(row, name, 4) for name in ("bias", "rmse")),
            *(with_error(row, name, 1, percent=True) for name in ("true_top", "true_order")),
            *counts_of(row, counts),
        ]
        for row in rows_of(breakdown.overall)
    ]
    header = [
        "method",
        "bias",
        "RMSE",
        "true top found",
        "true order found",
        "done",
        "failed",
        "no true order",
    ]
    caption = (
        "Bias and root-mean-square error are means over predictors, in units of the outcome's variance; "
        "± is one Monte Carlo standard error. Pairs that tie in truth are ignored."
    )
    blocks: list[Block] = [Table(f"Against the population of the {variables}", header, rows, caption)]
    for question, statistic, y in (
        ("How far are scores from their population values?", "rmse", _error_axis(breakdown)),
        ("How often is the true top predictor found?", "true_top", axis("True top found", **PERCENT)),
    ):
        series = [Series(style, statistic) for style in subject.charted]
        title = question if len(subject.overview.accuracy) == 1 else f"{question} ({variables})"
        blocks += against_factors(
            subject, title, breakdown, series, y, f"The truth is that of the {variables}."
        )
    return blocks


def accuracy_blocks(subject: Subject) -> list[Block]:
    accuracy = subject.overview.accuracy
    blocks: list[Block] = [_OWN_VALUE] if accuracy else []
    if "measured" not in accuracy:
        blocks.append(
            "This study draws no samples: the methods see the population of the measured variables itself, "
            "so their scores have no sampling error."
        )
    for truth, breakdown in accuracy.items():
        blocks += _against(subject, truth, breakdown)
    return blocks
