"""Small multiples: several panels in one chart."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from varimp.report.charts import Chart, Spec, merged, plain

# In pixels, at the page's full width.
_WIDTH, _SURROUND, _LETTER, _LINE = 900, 140, 7, 16


@dataclass(frozen=True)
class Panel:
    title: str  # raw text
    traces: Sequence[Spec]
    x: Spec
    y: Spec
    shapes: Sequence[Spec] = ()  # their xref and yref are "x", "y", "x domain" or "y domain"
    notes: Sequence[Spec] = ()  # annotations, likewise


def _suffix(place: int) -> str:
    """Plotly's axes are x, x2, x3, ..."""
    return str(place + 1) if place else ""


def _placed(item: Spec, number: str) -> Spec:
    return item | {
        f"{side}ref": item.get(f"{side}ref", side).replace(side, side + number, 1) for side in "xy"
    }


def _label(text: str, pixels: float, **place: object) -> Spec:
    """A bold label of up to two lines, placed on a panel's frame."""
    letters = int(pixels / _LETTER)
    first, *rest = textwrap.wrap(text, letters) or [""]
    lines = [first, " ".join(rest)] if rest else [first]
    text = "<br>".join(plain(line, letters) for line in lines)
    return {
        "text": text,
        "font": {"size": 13, "weight": 600},
        "xref": "x domain",
        "yref": "y domain",
        **place,
    }


def panel_chart(
    title: str,
    panels: Sequence[Panel],
    caption: str = "",
    *,
    columns: int = 3,
    height: int = 220,
    widest: int = _WIDTH,
    share_x: bool = False,
    share_y: bool | Literal["row"] = True,
) -> Chart:
    """Panels of one size, row by row. Shared axes have one range, and are titled only at the edge."""
    rows = -(-len(panels) // columns)
    columns = -(-len(panels) // rows)
    titled = any(panel.title for panel in panels[columns:])
    across, down = (22 if share_y else 56) / _WIDTH, (34 if share_x else 64) + 22 * titled
    width = min((1 - across * (columns - 1)) / columns, widest / _WIDTH)
    indent = max(0, 1 - columns * width - across * (columns - 1)) / 2
    total = rows * height + (rows - 1) * down
    layout: Spec = {"annotations": [], "shapes": []}
    traces = []
    for place, panel in enumerate(panels):
        row, column = divmod(place, columns)
        number = _suffix(place)
        left, top = indent + column * (width + across), 1 - row * (height + down) / total
        x: Spec = {"domain": [left, min(1, left + width)], "anchor": f"y{number}"}
        y: Spec = {"domain": [max(0, top - height / total), top], "anchor": f"x{number}"}
        if share_x and place and "range" not in panel.x:
            x["matches"] = "x"
        if share_x and place + columns < len(panels):
            x["title"] = {"text": ""}
        leader = place - column if share_y == "row" else 0
        if share_y and place != leader:
            y |= {"matches": f"y{_suffix(leader)}", "showticklabels": column == 0}
        if column and panel.y["title"] == panels[0].y["title"]:
            y["title"] = {"text": ""}
        layout[f"xaxis{number}"], layout[f"yaxis{number}"] = merged(panel.x, x), merged(panel.y, y)
        # Plotly drops the axes of a panel without a trace.
        traces += [trace | {"xaxis": f"x{number}", "yaxis": f"y{number}"} for trace in panel.traces or [{}]]
        heading = [_label(panel.title, width * _WIDTH, x=0.5, y=1, yanchor="bottom")] if panel.title else []
        layout["annotations"] += [
            _placed(note, number) | {"showarrow": False} for note in (*heading, *panel.notes)
        ]
        layout["shapes"] += [_placed(shape, number) for shape in panel.shapes]
    headroom = 2 * _LINE if panels[0].title else 0
    return Chart(title, traces, layout, caption, total + _SURROUND + headroom, headroom)


def grid_chart(
    title: str,
    rows: Sequence[Sequence[Panel]],
    column_names: Sequence[str],
    row_names: Sequence[str],
    caption: str,
    *,
    height: int,
    share_y: bool = True,
) -> Chart:
    """Rows of equally many panels, named along the top and the right instead of by their own titles."""
    panels = []
    for place, (name, row) in enumerate(zip(row_names, rows, strict=True)):
        titles = [""] * len(row) if place else column_names
        *others, last = (replace(panel, title=title) for panel, title in zip(row, titles, strict=True))
        side = _label(name, height + _LINE, x=1, y=0.5, xanchor="left", xshift=4, textangle=90)
        panels += [*others, replace(last, notes=[*last.notes, side])]
    columns = len(column_names)
    chart = panel_chart(
        title, panels, caption, columns=columns, height=height, share_x=True, share_y=share_y and "row"
    )
    return replace(chart, layout=chart.layout | {"margin": {"r": 3 * _LINE}})
