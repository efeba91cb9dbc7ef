"""An explanation as a page with charts."""

from collections.abc import Iterator

import pandas as pd

from varimp.base.text import listed
from varimp.explain.explanation import Explanation
from varimp.methods.registry import METHODS
from varimp.report.charts import SHADES, Chart, Spec, axis, method_styles, named_axis, numbers, plain
from varimp.report.explain import tables
from varimp.report.page import Page, Section
from varimp.report.tables import Cell, TextTable, number

_MOST_CHARTED = 30
_SURROUND = 170  # pixels for a chart's title, axis and legend


def explanation_page(found: Explanation) -> Page:
    styles = method_styles(found.methods)
    definitions: list[list[Cell]] = [[styles[name], METHODS[name].summary] for name in found.methods]
    return Page(
        f"What explains {found.target}?",
        found.source,
        [
            *filter(
                None, [_leaders(found), found.fit, found.basis, found.agreement, tables.errors_line(found)]
            ),
            *found.notes,
        ],
        [
            Section("Importance", [_scores_chart(found), tables.scores(found, found.methods)]),
            Section("Agreement", [_ranks_chart(found), _taus(found)] if found.agreement else []),
            Section("Certainty", [*_differences_chart(found), *tables.intervals(found)]),
            Section("Dominance", [*_dominance_chart(found), *tables.dominance(found)]),
            Section("Methods", [TextTable("Definitions", ["method", "score"], definitions, text_columns=2)]),
        ],
    )


def _leaders(found: Explanation) -> str:
    method = found.methods[0]
    if found.shares[method].isna().all():
        return f"By {method}, the predictors together explain nothing, so there are no shares."
    top = [
        f"{name} ({number(share, 0, True)})"
        for name, share in found.shares[method].head(3).items()
        if share > 0
    ]
    return f"By {method}, the largest shares go to {listed(top)}."


def _charted(found: Explanation) -> tuple[list[str], str]:
    """The predictors that charts show, and a sentence if those are not all."""
    names = list(found.importance.index)
    cut = f" The first {_MOST_CHARTED} of {len(names)} predictors are shown."
    return names[:_MOST_CHARTED], cut if len(names) > _MOST_CHARTED else ""


def _scores_chart(found: Explanation) -> Chart:
    names, cut = _charted(found)
    traces, count = [], len(found.methods)
    for place, (method, style) in enumerate(method_styles(found.methods).items()):
        scores = found.importance.loc[names, method]
        above = below = 2 * found.standard_error.loc[names, method]
        if found.intervals is not None:
            bounds = found.intervals[found.intervals["method"] == method].set_index("predictor").loc[names]
            above, below = bounds["score_high"] - scores, scores - bounds["score_low"]
        offset = 0.7 * (place - (count - 1) / 2) / count
        traces.append(
            style.trace(
                x=numbers(scores),
                y=[row + offset for row in range(len(names))],
                text=[plain(name) for name in names],
                hovertemplate="%{text}: %{x:.4f}",
                **({"error_x": style.error_bars(above, below)} if above.notna().any() else {}),
            )
        )
    if found.bootstrap:
        bars = f"Bars are {100 * found.bootstrap.confidence:g}% bootstrap intervals."
    else:
        bars = (
            "Bars are two standard errors of a method's own sampling. " if tables.errors_line(found) else ""
        )
        bars += "For the uncertainty that comes from the data, add a bootstrap."
    layout = {
        "xaxis": axis("Score, in units of the target's variance", rangemode="tozero"),
        "yaxis": named_axis(names, downward=True, showgrid=True),
    }
    height = _SURROUND + len(names) * (14 + 6 * count)
    return Chart("How much does each predictor matter?", traces, layout, bars + cut, height)


def _ranks_chart(found: Explanation) -> Chart:
    names, cut = _charted(found)
    ranks, rows = found.ranks.loc[names], list(range(len(names)))
    spans = {
        "type": "scatter",
        "mode": "lines",
        "x": [
            end for ends in zip(ranks.min(axis=1), ranks.max(axis=1), strict=True) for end in (*ends, None)
        ],
        "y": [end for row in rows for end in (row, row, None)],
        "line": {"color": SHADES[1][1], "width": 2},
        "hoverinfo": "skip",
    }
    points = [
        style.trace(
            x=numbers(ranks[method]),
            y=rows,
            text=[plain(name) for name in names],
            hovertemplate="%{text}: rank %{x}",
            marker={"symbol": f"{style.symbol}-open", "size": 11, "line": {"width": 1.8}},
        )
        for method, style in method_styles(found.methods).items()
    ]
    layout = {
        "xaxis": axis("Rank", tick0=1, dtick=1 + len(found.ranks) // 32, zeroline=False),
        "yaxis": named_axis(names, downward=True),
    }
    caption = f"A line joins the ranks of a predictor on which the methods differ.{cut}"
    return Chart(
        "Which ranks do the methods dispute?", [spans, *points], layout, caption, _SURROUND + 22 * len(names)
    )


def _taus(found: Explanation) -> TextTable:
    styles = method_styles(found.methods)
    rows: list[list[Cell]] = [
        [styles[str(name)], *(number(tau, 2) for tau in row)] for name, row in found.kendall_tau.iterrows()
    ]
    return TextTable(
        "Kendall's tau", ["method", *found.methods], rows, "1 is the same order, and 0 no relation."
    )


def _grid(title: str, cells: pd.DataFrame, across: Spec, trace: Spec, caption: str) -> Chart:
    heatmap = {"type": "heatmap", "z": numbers(cells), "colorscale": SHADES, "xgap": 2, "ygap": 2, "zmin": 0}
    layout = {"xaxis": across, "yaxis": named_axis(list(cells.index), downward=True)}
    return Chart(title, [heatmap | trace], layout, caption, _SURROUND + 40 + 24 * len(cells))


def _differences_chart(found: Explanation) -> Iterator[Chart]:
    names, cut = _charted(found)
    if found.differences is None:
        return
    pairs = found.differences[found.differences["method"] == found.methods[0]].dropna()
    if not pairs.empty:
        clear = pairs.pivot(index="a", columns="b", values="clear").reindex(index=names, columns=names)
        yield _grid(
            f"Which predictors are clearly above which, by {found.methods[0]}?",
            0.2 + 0.8 * clear.astype(float),
            named_axis(names),
            {"zmax": 1, "showscale": False, "hoverinfo": "skip"},
            "Dark: the row is above the column, and the interval of their difference excludes 0. Light: the "
            f"data cannot tell them apart. Each pair is judged by itself.{cut}",
        )


def _dominance_chart(found: Explanation) -> Iterator[Chart]:
    if (gains := found.conditional_dominance) is not None:
        names, cut = _charted(found)
        yield _grid(
            "What does a predictor add as the model grows?",
            gains.loc[names],
            named_axis(list(gains.columns), "Other predictors in the model"),
            {
                "colorbar": {"title": {"text": f"Gain in {found.measure_words}"}, "thickness": 12},
                "zmin": min(float(gains.to_numpy().min()), 0),
                "hovertemplate": "%{z:.4f}<extra></extra>",
            },
            f"The mean of a row is the predictor's Shapley value.{cut}",
        )
