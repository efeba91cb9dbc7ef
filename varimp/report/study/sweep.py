"""The report's section on a sweep: every predictor's curve under each method."""

from textwrap import shorten

import numpy as np

from varimp.analysis.sweeps import LineOfSweep, Stretch, SweepCurves, SweptLine, SweptOrders, covered
from varimp.base.arrays import Floats, Integers
from varimp.report.charts import INK, Chart, Panel, Spec, Style, axis, numbers, panel_chart
from varimp.report.page import Block
from varimp.report.study.predictors import leading, left_out_note
from varimp.report.study.subject import Subject, all_of, written_levels
from varimp.report.tables import Cell, TextTable, decimals_for, number, percentage

_DASHES = ("solid", "9px,4px", "2px,3px", "9px,3px,2px,3px", "18px,5px", "5px,6px")
_MOST_SHADES, _MOST_LETTERS = 200, 150
_MOST_NAMED, _MOST_LINES = 5, 4
_SHADE = "rgba(102,113,126,0.2)"


def _stretches(stretches: list[Stretch]) -> str:
    if len(stretches) > _MOST_NAMED:
        return f"in {len(stretches):,} stretches"
    return all_of([_ends(stretch) for stretch in stretches])


def _ends(stretch: Stretch) -> str:
    decimals = decimals_for(stretch[1] - stretch[0], 4) or 4
    return f"from {number(stretch[0], decimals)} to {number(stretch[1], decimals)}"


def _length(stretches: list[Stretch]) -> float:
    return sum(stop - start for start, stop in stretches)


def _along(fact: SweptOrders, line: LineOfSweep, reference: str) -> str:
    levels = written_levels(line.levels) and f" at {written_levels(line.levels)}"
    both = f"As {fact.factor} runs {_ends(line.interval)}{levels}, {fact.method} and {reference}"
    if not line.compared:
        return f"{both} cannot be compared: there is no stretch in which the orders of both are known."
    if not line.is_whole:
        both += f" can be compared only {_stretches(line.compared)}. There they"
    if not line.disputed:
        return f"{both} order the predictors alike{' throughout' * line.is_whole}."
    share = percentage(min(1, _length(line.disputed) / _length(line.compared)))
    return f"{both} order the predictors differently over {share} of the way: {_stretches(line.disputed)}."


def sweep_sentences(fact: SweptOrders, reference: str) -> list[str]:
    """One for each line. Of many lines, their counts and the one that is disputed most."""
    lines = fact.lines
    if len(lines) <= _MOST_LINES:
        return [_along(fact, line, reference) for line in lines]
    disputed = [line for line in lines if line.disputed]
    text = (
        f"Somewhere along {fact.factor}, {fact.method} and {reference} order the predictors differently in "
        f"{len(disputed):,} of the {len(lines):,} combinations of the other factors."
    )
    if partial := sum(not line.is_whole for line in lines):
        text += f" In {partial:,} of the {len(lines):,} they cannot be compared all the way."
    if disputed:
        widest = max(disputed, key=lambda line: _length(line.disputed) / _length(line.compared))
        text += f" The widest dispute follows. {_along(fact, widest, reference)}"
    return [text]


def _shading(stretches: list[tuple[float, float]]) -> Spec:
    """One shape, with an outline that keeps the thinnest stretch visible."""
    widest = sorted(stretches, key=lambda ends: ends[0] - ends[1])[:_MOST_SHADES]
    path = "".join(f"M{start:.9f},0H{stop:.9f}V1H{start:.9f}Z" for start, stop in widest)
    return {
        "type": "path",
        "path": path,
        "yref": "y domain",
        "fillcolor": _SHADE,
        "layer": "below",
        "line": {"width": 0.8, "color": _SHADE},
    }


def _end_labels(names: list[str], x: float, ends: Floats, gap: float) -> list[Spec]:
    """Each curve's name at its end, pushed up where it would cover another."""
    labels, floor = [], -np.inf
    for place in np.argsort(ends)[: np.isfinite(ends).sum()]:
        floor = max(float(ends[place]), floor + gap)
        labels.append({"text": names[place], "x": x, "y": floor, "xanchor": "left", "xshift": 2})
    return labels


def _crossing_marks(swept: SweptLine, style: Style, scores: Floats, shown: Integers) -> Spec:
    crossings = swept.line["methods"][style.label]["crossings"]
    visible = [(place, first) for place, first, second in crossings if first in shown and second in shown]
    return Style("ranks cross", INK, "circle-open").trace(
        x=[place for place, _ in visible],
        y=numbers([np.interp(place, swept.points, scores[:, first]) for place, first in visible]),
        marker={"size": 8},
        hovertemplate="%{x:.6f}<extra></extra>",
    )


def _panel(subject: Subject, factor: str, swept: SweptLine, style: Style, shown: Integers) -> Panel:
    scores, all_names = swept.scores[subject.index(style)], subject.predictors
    names = [all_names[predictor] for predictor in shown]
    traces = [
        style.trace(
            x=numbers(swept.points, 7),
            y=numbers(scores[:, predictor], 4),
            mode="lines",
            name=name,
            line={"dash": _DASHES[place % len(_DASHES)], "width": 2, "simplify": False},
            showlegend=False,
        )
        for place, (predictor, name) in enumerate(zip(shown, names, strict=True))
    ]
    every = [dispute for disputes in swept.disputes.values() for dispute in disputes]
    stretches = covered(swept.disputes.get(style.label, every))
    start, stop = swept.line["interval"]
    x = axis(factor, range=[start, stop + 0.07 * (stop - start)], zeroline=False, showgrid=False)
    gap = 0.05 * float(np.nanmax(np.abs(swept.scores), initial=0))
    return Panel(
        style.label,
        [*traces, _crossing_marks(swept, style, scores, shown)],
        x,
        axis("Score", rangemode="tozero"),
        [_shading(stretches)] if stretches else [],
        _end_labels(names, float(swept.points[-1]), scores[-1, shown], gap),
    )


def _chart(subject: Subject, factor: str, swept: SweptLine) -> Chart:
    shown = leading(swept.scores)
    panels = [_panel(subject, factor, swept, style, shown) for style in subject.charted]
    levels = written_levels(swept.line["levels"])
    caption = "Scores are in units of the outcome's variance."
    if swept.disputes:
        caption += f" Shading marks where a method and {subject.reference} order the predictors differently."
    if np.isnan(swept.scores).any():
        caption += " Where a method fails it has no curves, and nothing is shaded for it."
    if sum(map(len, swept.disputes.values())) > _MOST_SHADES:
        caption += f" Each panel shades at most its {_MOST_SHADES} widest stretches."
    return panel_chart(
        f"How does each predictor's importance change with {factor}? {levels and f'({levels})'}",
        panels,
        caption + left_out_note(len(shown), swept.scores.shape[2]),
        columns=2,
        height=340,
        share_x=True,
    )


def _tables(subject: Subject, sweep: SweepCurves, swept: SweptLine) -> list[TextTable]:
    names, styles = subject.predictors, subject.styles
    disputes: list[list[Cell]] = [
        [
            styles[method],
            *(shorten(order, _MOST_LETTERS) for order in orders),
            number(start, 6),
            number(stop, 6),
        ]
        for method, found in swept.disputes.items()
        for start, stop, *orders in found
    ]
    crossings: list[list[Cell]] = [
        [
            styles[method],
            f"{names[rising]} rises above {names[passed]}",
            "about " * (place in orders["rough"]) + number(place, 6),
        ]
        for method, orders in swept.line["methods"].items()
        for place, rising, passed in orders["crossings"]
    ]
    start, stop = (number(end, 6) for end in swept.line["interval"])
    header = ["method", "its order", f"order under {subject.reference}", f"from {sweep.factor}", "to"]
    tables = [
        TextTable("Disputed stretches", header, disputes, text_columns=3, most_rows=40),
        TextTable(
            "Where ranks cross",
            ["method", "crossing", sweep.factor],
            crossings,
            f"The sweep runs from {start} to {stop}. "
            "Crossings are refined between its points, unless the method fails there.",
            text_columns=2,
            most_rows=40,
        ),
    ]
    return [table for table in tables if table.rows]


def sweep_blocks(subject: Subject) -> list[Block]:
    sweep = subject.overview.sweep
    if sweep is None:
        return []
    blocks: list[Block] = []
    if len(sweep.lines) < sweep.line_count:
        blocks.append(
            f"{len(sweep.lines)} of the {sweep.line_count:,} combinations of the other factors are shown. "
            "The command varimp export gives the crossings of all."
        )
    for swept in sweep.lines:
        blocks += [_chart(subject, sweep.factor, swept), *_tables(subject, sweep, swept)]
    return blocks
