"""Small multiples: several panels in one chart."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from varimp.report.charts import Chart, Spec, merged, plain

# In pixels, at the page's full width.
_WIDTH, _SURROUND = 900, 150


@dataclass(frozen=True)
class Panel:
    title: str  # raw text
    traces: Sequence[Spec]
    x: Spec
    y: Spec
    shapes: Sequence[Spec] = field(default=())  # their xref and yref are "x", "y", "x domain" or "y domain"
    notes: Sequence[Spec] = field(default=())  # annotations, likewise


def _placed(item: Spec, number: str) -> Spec:
    return item | {
        f"{side}ref": item.get(f"{side}ref", side).replace(side, side + number, 1) for side in "xy"
    }


def _heading(title: str, letters: int) -> Spec:
    place = {"xref": "x domain", "yref": "y domain", "x": 0.5, "y": 1, "yanchor": "bottom"}
    return place | {"text": plain(title, letters), "font": {"size": 13, "weight": 600}}


def panel_chart(
    title: str,
    panels: Sequence[Panel],
    caption: str = "",
    *,
    columns: int = 3,
    height: int = 220,
    share_x: bool = False,
    share_y: bool = True,
) -> Chart:
    """Panels of one height, row by row. Shared axes have one range, and are titled only at the edge."""
    rows = -(-len(panels) // columns)
    columns = columns if rows > 1 and len(panels) % columns == 0 else -(-len(panels) // rows)
    titled = any(panel.title for panel in panels)
    across, down = (24 if share_y else 72) / _WIDTH, (32 if share_x else 62) + 22 * titled
    width, total = (1 - across * (columns - 1)) / columns, rows * height + (rows - 1) * down
    layout: Spec = {"annotations": [], "shapes": []}
    traces = []
    for place, panel in enumerate(panels):
        row, column = divmod(place, columns)
        number = str(place + 1) if place else ""
        left, top = column * (width + across), 1 - row * (height + down) / total
        x: Spec = {"domain": [left, min(1, left + width)], "anchor": f"y{number}"}
        y: Spec = {"domain": [max(0, top - height / total), top], "anchor": f"x{number}"}
        if share_x and place:
            x["matches"] = "x"
        if share_x and place + columns < len(panels):
            x["title"] = {"text": ""}
        if share_y and place:
            y |= {"matches": "y", "showticklabels": column == 0}
        if column:
            y |= {"title": {"text": ""}} if panel.y["title"] == panels[0].y["title"] else {}
        layout[f"xaxis{number}"], layout[f"yaxis{number}"] = merged(panel.x, x), merged(panel.y, y)
        traces += [trace | {"xaxis": f"x{number}", "yaxis": f"y{number}"} for trace in panel.traces]
        notes = [_heading(panel.title, int(width * _WIDTH / 7)), *panel.notes] if panel.title else panel.notes
        layout["annotations"] += [_placed(note, number) | {"showarrow": False} for note in notes]
        layout["shapes"] += [_placed(shape, number) for shape in panel.shapes]
    return Chart(title, traces, layout, caption, total + _SURROUND)
