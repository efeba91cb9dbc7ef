"""The report's section on how far the methods agree."""

import numpy as np
import pandas as pd

from varimp.analysis.agreement import COUNTS
from varimp.analysis.findings import rankable_drivers
from varimp.analysis.overview import Agreement
from varimp.analysis.rates import Z_95
from varimp.base.arrays import Floats
from varimp.base.text import counted, duration
from varimp.report.charts import GREY, INK, Chart, Panel, Spec, axis, named_axis, numbers, panel_chart, tint
from varimp.report.page import Block
from varimp.report.study.subject import (
    PERCENT,
    UP_TO_ONE,
    Plotted,
    Subject,
    against_factors,
    all_of,
    counts_of,
    rate,
    rows_of,
    sentences,
    with_error,
    written_levels,
)
from varimp.report.tables import Cell, TextTable, number

_MOST_TERMS = 8
_SLATE = "#4a6d94"
_TAU = "Kendall's tau-b"
_TIES = (
    "Predictors that tie in the truth of both methods, or of the one that has a truth, may take each other's "
    "place at the top and in the order. Tau (tau-b) and rho take the scores as they are, and are undefined "
    "where a method ties all predictors."
)


def _counts(agreement: Agreement) -> list[str]:
    return [name for name in COUNTS if name in ("done", "failed") or agreement.pairs[name].any()]


def _order_table(subject: Subject, agreement: Agreement) -> TextTable:
    counts = _counts(agreement)
    rows: list[list[Cell]] = [
        [
            *(subject.styles[row[side]] for side in ("method", "reference")),
            *(with_error(row, name) for name in ("kendall_tau", "spearman_rho")),
            *(rate(row, name) for name in ("same_top", "same_order")),
            *counts_of(row, counts),
        ]
        for row in rows_of(agreement.pairs)
    ]
    header = [
        "method",
        "compared with",
        "Kendall's tau",
        "Spearman's rho",
        "same top predictor",
        "same whole order",
    ]
    return TextTable(
        "Agreement of orders, over all conditions",
        [*header, *(COUNTS[name] for name in counts)],
        rows,
        sentences(subject.errors, _TIES, subject.gaps),
        text_columns=2,
        folded=len(rows) > 15,
    )


def _level_table(subject: Subject, agreement: Agreement) -> list[TextTable]:
    """The figures behind the charts by factor."""
    counts = _counts(agreement)
    rows: list[list[Cell]] = [
        [
            written_levels({factor.name: factor.labels[row[factor.column]]}),
            subject.styles[row["method"]],
            with_error(row, "kendall_tau"),
            rate(row, "same_top"),
            *counts_of(row, counts),
        ]
        for factor, table in zip(subject.overview.factors, agreement.with_reference.by_factor, strict=True)
        for row in rows_of(table.sort_values(factor.column, kind="stable"))
    ]
    header = [
        "level",
        "method",
        "Kendall's tau",
        "same top predictor",
        *(COUNTS[name] for name in counts),
    ]
    title = f"Agreement with {subject.reference}, level by level"
    return (
        [TextTable(title, header, rows, text_columns=2, folded=True)]
        if rows and not subject.overview.sweep
        else []
    )


def _size_table(subject: Subject, agreement: Agreement) -> TextTable:
    comparison = agreement.comparison
    columns = {
        "top_k_overlap": f"top-{comparison.top_k} overlap",
        "reversed_pairs": "reversed pairs",
        "reversals_that_matter": "reversals that matter",
        "rms_difference": "RMS difference of shares",
        "max_difference": "largest difference of shares",
    }
    rows: list[list[Cell]] = [
        [
            *(subject.styles[row[side]] for side in ("method", "reference")),
            *(
                with_error(row, name, 2, percent=True) if "difference" in name else rate(row, name)
                for name in columns
            ),
        ]
        for row in rows_of(agreement.pairs)
    ]
    return TextTable(
        "Reversals and differences in size",
        ["method", "compared with", *columns.values()],
        rows,
        "A reversal matters where the second method puts the two predictors more than "
        f"{comparison.tolerance:g} of its total apart; that column is a share of the reversals. "
        "Pairs that tie in the population are never reversed.",
        text_columns=2,
        folded=len(rows) > 6,
    )


def _heatmap(values: Floats, text: list[list[str]], colour: str, lowest: float = 0) -> Spec:
    return {
        "type": "heatmap",
        "z": numbers(values, 3),
        "text": text,
        "texttemplate": "%{text}",
        "hoverinfo": "z",
        "hoverongaps": False,
        "colorscale": [[0, tint(GREY, 0.04)], [1, tint(colour, 0.65)]],
        "textfont": {"size": 12, "color": INK},
        "zmin": lowest,
        "zmax": 1,
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
    }


def _matrix(subject: Subject, agreement: Agreement) -> list[Chart]:
    labels = [style.label for style in subject.charted]
    if len(labels) < 3:
        return []
    size = len(labels) - 1
    tau, text = np.full((size, size), np.nan), [[""] * size for _ in range(size)]
    for row in rows_of(agreement.pairs):
        if {row["method"], row["reference"]} <= set(labels):
            down, across = labels.index(row["method"]) - 1, labels.index(row["reference"])
            tau[down, across] = row["kendall_tau"]
            text[down][across] = with_error(row, "kendall_tau").replace("\u00a0±", "<br>±")
    bare: Spec = {"showline": False, "ticks": ""}
    layout = {
        "xaxis": named_axis(labels[:-1], **bare),
        "yaxis": named_axis(labels[1:], downward=True, **bare),
        "margin": {"r": max(24, 700 - 150 * size)},
    }
    lowest = min(0.5, np.nanmin(tau, initial=1) - 0.05)
    caption = sentences(
        f"Mean {_TAU}: 1 is the same order, 0 an unrelated one. Any ± is one standard error.", subject.gaps
    )
    trace = _heatmap(tau, text, _SLATE, lowest)
    return [Chart("Which methods order the predictors alike?", [trace], layout, caption, 130 + 48 * size)]


def _by_factor(subject: Subject, agreement: Agreement) -> list[Chart]:
    def chart(title: str, statistic: str, y: Spec) -> list[Chart]:
        plotted = [
            Plotted(style, statistic, is_rate=statistic == "same_top") for style in subject.charted[1:]
        ]
        return against_factors(subject, title, agreement.with_reference, plotted, y)

    reference = subject.reference
    return [
        *chart(
            f"When do the methods order predictors as {reference} does?",
            "kendall_tau",
            axis(_TAU, **UP_TO_ONE),
        ),
        *chart(
            f"When do they pick the same top predictor as {reference}?",
            "same_top",
            axis("Same top predictor", **PERCENT),
        ),
    ]


def _drivers(subject: Subject, agreement: Agreement) -> list[Chart]:
    table = pd.DataFrame(rankable_drivers(subject.overview, agreement))
    if table.empty:
        return []
    ordered = table.sort_values("variance_explained", ascending=False)["term"].unique().tolist()
    terms, traces = ordered[:_MOST_TERMS], []
    for style in subject.charted[1:]:
        own = table[(table["method"] == style.label) & table["term"].isin(terms)]
        reach = Z_95 * own["variance_explained_se"]
        bars = style.error_bars(reach, np.minimum(reach, own["variance_explained"])) | {
            "color": INK,
            "width": 0,
        }
        x, y = numbers(own["variance_explained"]), [terms.index(term) for term in own["term"]]
        bar = style.trace(type="bar", orientation="h", x=x, y=y, error_x=bars, hoverinfo="x+name")
        traces.append(bar)
    layout = {
        "xaxis": axis(f"Share of the variance of {_TAU} explained", rangemode="nonnegative", **PERCENT),
        "yaxis": named_axis(terms, downward=True),
        "bargap": 0.3,
    }
    caption = (
        "A pair of factors is credited with what it explains beyond the two alone. "
        f"What is left varies mostly between replications of one condition. {subject.intervals}"
    )
    if absent := [each.label for each in subject.charted[1:] if each.label not in set(table["method"])]:
        caption += f" Left out, as tau never varies or is missing in too many conditions: {all_of(absent)}."
    if len(ordered) > len(terms):
        caption += f" {counted(len(ordered) - len(terms), 'smaller term')} left out."
    title = f"Which factors drive disagreement with {subject.reference}?"
    return [Chart(title, traces, layout, caption, 170 + len(terms) * (16 + 7 * len(traces)))]


def _cost(subject: Subject, agreement: Agreement) -> list[Chart]:
    rows = {row["method"]: row for row in rows_of(agreement.with_reference.overall)}
    rows[subject.reference] = {"kendall_tau": 1.0, "kendall_tau_se": np.nan}
    seconds = subject.overview.seconds
    traces = [
        style.trace(
            x=numbers([seconds[style.label]], 3),
            y=numbers([rows[style.label]["kendall_tau"]]),
            error_y=style.error_bars([Z_95 * rows[style.label]["kendall_tau_se"]]),
            marker={"size": 11},
        )
        for style in subject.charted
        if seconds[style.label] > 0
    ]
    ticks = 10.0 ** np.arange(-9, 4)
    known = np.log10([trace["x"][0] for trace in traces] or [1])
    x = axis(
        "Time for one replication, on one core",
        type="log",
        tickvals=ticks.tolist(),
        ticktext=[duration(tick) for tick in ticks],
        range=[np.floor(known.min() - 0.1), np.ceil(known.max() + 0.1)],
    )
    caption = sentences(
        "The reference stands at 1 by definition. Times differ from run to run.",
        subject.intervals,
        subject.gaps,
    )
    title = f"What does agreement with {subject.reference} cost?"
    return [Chart(title, traces, {"xaxis": x, "yaxis": axis(_TAU)}, caption, 370)]


def _rank_tables(subject: Subject, agreement: Agreement) -> Chart:
    tables, styles = agreement.ranks, subject.charted[1:]
    size = tables.counts.shape[1]
    names = [*map(str, range(1, size)), f"{size}{'+' if tables.predictors > size else ''}"]
    x = named_axis(names, f"Rank under {subject.reference}", showline=False, ticks="", tickangle=0)
    y = named_axis(names, "Rank under the method", downward=True, showline=False, ticks="")
    panels = []
    for style in styles:
        counts = tables.counts[subject.index(style)]
        shares = counts / np.maximum(counts.sum(axis=0), 1)
        text = [[number(100 * share, 0) if share > 0.005 else "" for share in row] for row in shares]
        panels.append(Panel(style.label, [_heatmap(shares, text, style.colour)], x, y))
    caption = (
        f"Of the predictors that {subject.reference} gives a rank (column), the percentage that the method "
        f"gives each rank (row), in the conditions with {tables.predictors} predictors. "
        "Tied scores all take the best of their places."
    )
    title = f"Where do the ranks of {subject.reference} go under the other methods?"
    return panel_chart(title, panels, caption, height=270, share_x=True, widest=400)


def _share_scatter(subject: Subject, agreement: Agreement) -> Chart:
    shares = agreement.sample.shares
    reference = shares[subject.index(subject.charted[0])]
    ends = np.nanmin(reference, initial=0), np.nanmax(reference, initial=0.01)
    diagonal = {"type": "line", "x0": ends[0], "y0": ends[0], "x1": ends[1], "y1": ends[1]}
    diagonal |= {"line": {"color": GREY, "width": 1, "dash": "dot"}}
    x, y = axis(f"Share under {subject.reference}", **PERCENT), axis("Share under the method", **PERCENT)
    panels = []
    for style in subject.charted[1:]:
        marker = {"size": 3.5, "opacity": 0.45, "symbol": "circle"}
        own = numbers(shares[subject.index(style)], 3)
        points = style.trace(x=numbers(reference, 3), y=own, marker=marker, showlegend=False)
        panels.append(Panel(style.label, [points], x, y, [diagonal]))
    caption = "Each point is one predictor in one replication. On the dotted line the two methods agree."
    if agreement.sample.fraction < 1:
        caption += f" A random sample of {counted(len(reference), 'point')} is shown."
    title = f"Do the methods give a predictor the same share as {subject.reference}?"
    return panel_chart(title, panels, caption, height=270, share_x=True, widest=400)


def agreement_blocks(subject: Subject) -> list[Block]:
    agreement = subject.overview.agreement
    if agreement is None:
        return []
    blocks: list[Block] = [
        "Methods have different totals, so their sizes are compared as shares: each score over the sum of "
        "that method's absolute scores in the replication. Orders need no such scaling.",
        _order_table(subject, agreement),
    ]
    if not agreement.pairs["done"].any():
        return blocks
    blocks += [_size_table(subject, agreement), *_matrix(subject, agreement)]
    if not agreement.with_reference.overall["done"].any():
        return blocks
    return [
        *blocks,
        *_by_factor(subject, agreement),
        *_level_table(subject, agreement),
        *_drivers(subject, agreement),
        *_cost(subject, agreement),
        _rank_tables(subject, agreement),
        _share_scatter(subject, agreement),
    ]


def worst_case_blocks(subject: Subject) -> list[Block]:
    agreement = subject.overview.agreement
    if agreement is None or agreement.worst.empty:
        return []
    rows: list[list[Cell]] = [
        [
            subject.styles[row["method"]],
            subject.condition(row["condition"]) or "the only one",
            subject.replay(row["condition"], row["replication"]),
            number(row["kendall_tau"], 2),
            number(row["rms_difference"], 1, percent=True),
        ]
        for row in rows_of(agreement.worst)
    ]
    return [
        TextTable(
            f"The replications in which each method is furthest from {subject.reference}",
            ["method", "condition", "to see it again", "tau-b", "RMS difference"],
            rows,
            "Those with the lowest tau, and among equals those whose shares differ most.",
            text_columns=3,
        )
    ]
