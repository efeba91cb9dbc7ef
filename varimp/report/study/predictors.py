"""The report's section on each predictor's scores."""

from dataclasses import replace

import numpy as np

from varimp.analysis.findings import idle_credit
from varimp.analysis.levels import Factor, spread_out
from varimp.analysis.pooling import Means
from varimp.analysis.profiles import BOX_REPLICATIONS, MEDIAN, Boxes
from varimp.analysis.rates import Z_95
from varimp.base.arrays import Floats, Integers
from varimp.report.charts import (
    INK,
    Chart,
    Panel,
    Spec,
    Style,
    axis,
    grid_chart,
    merged,
    named_axis,
    numbers,
    panel_chart,
    translucent,
)
from varimp.report.page import Block
from varimp.report.study.subject import PERCENT, Subject, curve, factor_axis, sentences

_MOST_PREDICTORS, _MOST_COLUMNS, _MOST_SPLITS = 12, 6, 4
_SHARE = "Mean share"
_HEADROOM = 2.5


def leading(scores: Floats) -> Integers:
    """Of (..., predictor): the predictors that score highest anywhere, in the study's order."""
    highest = np.fmax.reduce(scores.reshape(-1, scores.shape[-1]), axis=0)
    return np.sort(
        np.argsort(-highest, kind="stable")[: min(_MOST_PREDICTORS, int(np.isfinite(highest).sum()))]
    )


def left_out_note(shown: int, count: int) -> str:
    return f" Of {count:,} predictors, the {shown} that score highest are shown." if shown < count else ""


def _names(subject: Subject, predictors: Integers, marked: bool = False) -> list[str]:
    profiles = subject.overview.profiles
    if profiles.by_place:
        return [f"{'place ' * marked}{place + 1}" for place in predictors]
    idle = np.asarray(profiles.without_effect.all(axis=0)) & marked
    return [subject.predictors[each] + " (β = 0)" * bool(idle[each]) for each in predictors]


def _mean_shares(subject: Subject) -> list[Chart]:
    profiles = subject.overview.profiles
    shares = profiles.shares()
    mean, error = shares.mean[0], shares.error[0]
    shown = leading(mean)
    if profiles.by_place or profiles.mixes_predictors or not len(shown):
        return []
    traces = []
    for style in subject.charted:
        bars = style.error_bars(Z_95 * error[subject.index(style), shown]) | {"color": INK, "width": 0}
        heights = numbers(mean[subject.index(style), shown])
        traces.append(style.trace(type="bar", y=heights, error_y=bars, hoverinfo="y+name"))
    x = named_axis(_names(subject, shown, marked=True))
    layout = {"xaxis": x, "yaxis": axis(_SHARE, **PERCENT), "bargap": 0.25}
    caption = sentences("Over all conditions that have the predictor.", subject.intervals, subject.gaps)
    return [
        Chart(
            "How does each method share out importance?",
            traces,
            layout,
            caption + left_out_note(len(shown), mean.shape[1]),
        )
    ]


def _without_effect(subject: Subject) -> list[Chart]:
    profiles = subject.overview.profiles
    along, pooled = profiles.along, profiles.shares(profiles.along)
    credit = None if profiles.by_place else idle_credit(subject.overview)
    # The curves pool all conditions, so what is said of the two must hold in each.
    if along is None or credit is None or credit.conditions < len(subject.overview.design.conditions):
        return []
    pair = credit.idle, credit.rival
    favoured, rival = (subject.predictors[each] for each in pair)
    looks: list[Spec] = [{}, {"line": {"dash": "dash"}, "marker": {"symbol": "circle-open"}}]
    keys = [
        Style(label, INK, "circle").trace(x=[None], y=[None], mode="lines+markers", **look)
        for label, look in zip((f"{favoured}, without an effect", f"{rival}, with one"), looks, strict=True)
    ]
    codes, panels = pooled.groups.levels[along.column].to_numpy(), []
    for style in subject.charted:
        traces = []
        for predictor, look in zip(pair, looks, strict=True):
            cell = slice(None), subject.index(style), predictor
            own = curve(replace(style, symbol="circle"), along, codes, pooled.mean[cell], pooled.error[cell])
            traces += [merged(trace, look | {"showlegend": False}) for trace in own]
        y = axis(_SHARE, rangemode="tozero", **PERCENT)
        panels.append(Panel(style.label, [*traces, *keys], factor_axis(along), y))
    title = f"Does {favoured}, which has no effect, outscore {rival}, which has one?"
    return [
        panel_chart(
            title,
            panels,
            sentences(subject.intervals, subject.gaps),
            columns=4,
            height=260,
            widest=400,
            share_x=True,
        )
    ]


def _truth_marks(truth: Floats, ceiling: float) -> list[Spec]:
    """A forest's truth can be so large that showing it would flatten the boxes."""
    within = Style("median truth", INK, "x-thin").trace(
        y=numbers(np.where(truth <= ceiling, truth, np.nan), 4),
        marker={"size": 6, "line": {"width": 1.2, "color": INK}},
    )
    beyond = Style("the same, above the scale", INK, "triangle-up-open").trace(
        y=numbers(np.where(truth > ceiling, ceiling, np.nan), 4),
        hovertext=numbers(truth, 3),
        hoverinfo="text",
    )
    return [
        marks | {"cliponaxis": False}
        for marks in (within, beyond)
        if any(value is not None for value in marks["y"])
    ]


def _box_panel(subject: Subject, style: Style, boxes: Boxes, predictors: Integers) -> Panel:
    quantiles, truth = (each[subject.index(style), predictors] for each in (boxes.quantiles, boxes.truth))
    known = np.flatnonzero(np.isfinite(quantiles[:, MEDIAN]))
    parts = zip(("lowerfence", "q1", "median", "q3", "upperfence"), quantiles[known].T, strict=True)
    box = style.trace(
        type="box",
        x=known.tolist(),
        width=0.6,
        line={"width": 1.2},
        fillcolor=translucent(style.colour, 0.3),
        hoverinfo="y",
        showlegend=False,
        **{name: numbers(values, 4) for name, values in parts},
    )
    marks = _truth_marks(truth, _HEADROOM * np.abs(quantiles[known]).max(initial=0))
    title = "Place" if subject.overview.profiles.by_place else "Predictor"
    x = named_axis(_names(subject, predictors), title, tickfont={"size": 10})
    return Panel(style.label, [box, *marks], x, axis("Score", rangemode="tozero", nticks=5))


def _boxes(subject: Subject) -> list[Chart]:
    boxes, design = subject.overview.profiles.boxes(), subject.overview.design
    if not boxes:
        return []
    shown = [leading(each.quantiles[..., MEDIAN]) for each in boxes]
    rows = [
        [_box_panel(subject, style, *each) for each in zip(boxes, shown, strict=True)]
        for style in subject.charted
    ]
    caption = "Boxes span the quartiles, whiskers the 5th to 95th percentile. Each panel has its own scale."
    if len(boxes) < len(design.conditions):
        caption += f" {len(boxes)} of {len(design.conditions):,} conditions are shown."
    if any(each.is_partial for each in boxes):
        caption += f" They use the first {BOX_REPLICATIONS:,} replications that are done."
    caption += left_out_note(max(map(len, shown)), max(each.truth.shape[1] for each in boxes))
    return [
        grid_chart(
            "How do each predictor's scores vary from one replication to the next?",
            rows,
            [subject.condition(each.condition) for each in boxes],
            [style.label for style in subject.charted],
            caption,
            height=140,
            share_y=False,
        )
    ]


def _curve_row(
    subject: Subject, curves: Means, along: Factor, groups: Integers, predictors: Integers
) -> list[Panel]:
    codes = curves.groups.levels[along.column].to_numpy()[groups]
    x, y, panels = factor_axis(along), axis(_SHARE, rangemode="tozero", **PERCENT), []
    for predictor, name in zip(predictors, _names(subject, predictors, marked=True), strict=True):
        traces = []
        for style in subject.charted:
            cell = groups, subject.index(style), predictor
            traces += curve(style, along, codes, curves.mean[cell], curves.error[cell])
        panels.append(Panel(name, [merged(trace, {"marker": {"size": 5}}) for trace in traces], x, y))
    return panels


def _curves(subject: Subject) -> list[Chart]:
    profiles = subject.overview.profiles
    along, split, curves = profiles.along, profiles.split, profiles.shares(profiles.split, profiles.along)
    started = np.flatnonzero(np.isfinite(curves.mean).any(axis=(1, 2)))
    if along is None or profiles.mixes_predictors or not len(started):
        return []
    levels = curves.groups.levels[split.column].to_numpy() if split else np.zeros(len(curves.mean), np.int64)
    rows, shown = {}, {}
    for level in spread_out(np.unique(levels[started]), _MOST_SPLITS).tolist():
        groups = np.flatnonzero(levels == level)
        name = f"{split.name} = {split.labels[level]}" if split else ""
        shown[name] = leading(curves.mean[groups])
        rows[name] = _curve_row(subject, curves, along, groups, shown[name])
    whose = "the leading predictors'" if profiles.by_place else "the predictors'"
    title = f"How do {whose} shares change with {along.name}?"
    caption = sentences(subject.intervals, subject.gaps) + left_out_note(
        _MOST_PREDICTORS, curves.mean.shape[2]
    )
    if len(subject.overview.factors) > 2:
        caption += " The other factors are pooled."
    if split and len(rows) < len(split.labels):
        caption += f" {len(rows)} of the {len(split.labels)} levels of {split.name} are shown."
    columns = {tuple(predictors) for predictors in shown.values()}
    if split and len(columns) == 1 and len(columns.pop()) <= _MOST_COLUMNS:
        headings = [panel.title for panel in next(iter(rows.values()))]
        return [grid_chart(title, list(rows.values()), headings, list(rows), caption, height=170)]
    return [
        panel_chart(f"{title} {name and f'({name})'}", row, caption, columns=4, height=170, share_x=True)
        for name, row in rows.items()
    ]


def predictor_blocks(subject: Subject) -> list[Block]:
    if subject.overview.sweep:
        return []
    charts = [*_mean_shares(subject), *_without_effect(subject), *_boxes(subject), *_curves(subject)]
    if charts and subject.overview.profiles.mixes_predictors:
        return [
            "The conditions use different columns, so x1 is the first of each, and none are pooled.",
            *charts,
        ]
    if not charts or not subject.overview.profiles.by_place:
        return [*charts]
    return [
        "This study treats all predictors alike, so x1 behaves just like x2. Here they are told apart by "
        f"their place: place 1 is the predictor that {subject.reference} puts first in a replication's "
        "population, or in its sample where it has no truth. Ties are placed arbitrarily.",
        *charts,
    ]
