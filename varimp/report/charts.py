"""The one style of all charts. They are plain dicts, since the classes of plotly are slow to import."""

import html
import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

Spec = dict[str, Any]  # a trace, a layout, or a part of either

INK, GREY, GRID = "#1d2733", "#66717e", "#e7eaee"
FONT = "Helvetica, Arial, sans-serif"
# For quantities that belong to no method.
SHADES = [[0, "#f7f9fb"], [0.5, "#93a9c0"], [1, "#1f3a57"]]

# Okabe and Ito's palette, continued from Paul Tol's. Symbols tell methods apart in grey print too.
_COLOURS = "#0072B2 #E69F00 #009E73 #CC79A7 #D55E00 #56B4E9 #332288 #999933 #882255 #000000".split()  # noqa: SIM905
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_TITLE_LETTERS = 100
# In pixels, at the page's full width.
_WIDTH, _SURROUND, _LETTER, _LINE = 900, 140, 7, 16


def plain(name: object, most: int = 40) -> str:
    """A user's name as text that plotly shows literally. Pass every such name through here, once.

    Plotly reads tags and entities in any text, and %{...} in hover templates. A long name loses its middle.
    """
    text = _UNPRINTABLE.sub(" ", str(name))
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
    return html.escape(text, quote=False).replace("%", "&#37;")


def numbers(values: ArrayLike, digits: int = 5) -> list[Any]:
    """An array as short JSON numbers, with None where it is not finite."""
    array = np.asarray(values, float)
    if array.ndim > 1:
        return [numbers(row, digits) for row in array]
    form = f"%.{digits}g"
    return [float(form % value) if math.isfinite(value) else None for value in array.tolist()]


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white, for colour scales, where transparency does not blend evenly."""
    return "#" + bytes(round(255 - strength * (255 - part)) for part in bytes.fromhex(colour[1:])).hex()


@dataclass(frozen=True)
class Style:
    """How one method looks in every chart."""

    label: str
    colour: str
    symbol: str

    def trace(self, **attributes: Any) -> Spec:
        """A trace in this style, by default of markers. All of a method's traces share one legend entry."""
        return merged(
            {
                "type": "scatter",
                "mode": "markers",
                "name": plain(self.label),
                "legendgroup": f"{self.colour} {self.symbol} {plain(self.label, 12)}",
                "marker": {"color": self.colour, "symbol": self.symbol, "size": 7},
                "line": {"color": self.colour, "width": 1.8},
            },
            attributes,
        )

    def error_bars(self, above: ArrayLike, below: ArrayLike | None = None) -> Spec:
        """For a trace's `error_x` or `error_y`: distances from its points."""
        bars = {
            "type": "data",
            "array": numbers(above, 3),
            "color": self.colour,
            "thickness": 1.2,
            "width": 3,
        }
        return bars if below is None else bars | {"symmetric": False, "arrayminus": numbers(below, 3)}


def method_styles(labels: Iterable[str]) -> dict[str, Style]:
    return {
        label: Style(label, _COLOURS[place % len(_COLOURS)], _SYMBOLS[place % len(_SYMBOLS)])
        for place, label in enumerate(labels)
    }


def merged(base: Spec, changes: Spec) -> Spec:
    """`base` with `changes`, at every depth."""
    return base | {
        key: merged(base[key], value) if isinstance(value, dict) and key in base else value
        for key, value in changes.items()
    }


def axis(title: str = "", **attributes: Any) -> Spec:
    """A numeric axis. Its title is escaped here."""
    base = {
        "type": "linear",
        "title": {"text": plain(title, 80), "standoff": 8, "font": {"size": 13}},
        "automargin": True,
        "showline": True,
        "linecolor": GREY,
        "ticks": "outside",
        "ticklen": 4,
        "tickcolor": GREY,
        "tickfont": {"size": 12},
        "gridcolor": GRID,
        "zerolinecolor": "#c3c9d1",
        "exponentformat": "power",
    }
    return merged(base, attributes)


def named_axis(names: Sequence[object], title: str = "", downward: bool = False, **attributes: Any) -> Spec:
    """An axis with names, escaped here, at 0, 1, 2, ... Names that look alike or like dates stay apart."""
    ends = [-0.5, len(names) - 0.5]
    named = {
        "tickvals": list(range(len(names))),
        "ticktext": [plain(name, 28) for name in names],
        "range": ends[::-1] if downward else ends,
        "autotickangles": [0, -35, -90],
        "ticklabeloverflow": "allow",
        "showgrid": False,
        "zeroline": False,
    }
    return axis(title, **(named | attributes))


def _with_legend(traces: Sequence[Spec]) -> list[Spec]:
    """The first trace of each legend group stands for it."""
    shown, listed = [], set()
    for trace in traces:
        group = trace.get("legendgroup")
        is_entry = trace.get("showlegend", group is not None and group not in listed)
        if is_entry:
            listed.add(group)
        shown.append(trace | {"showlegend": is_entry})
    return shown


@dataclass(frozen=True)
class Chart:
    title: str  # the question that it answers; title and caption are raw text
    traces: Sequence[Spec]
    layout: Spec
    caption: str = ""
    height: int = 400
    headroom: int = 0  # below the title, for the headings of panels

    @property
    def figure(self) -> Spec:
        lines = textwrap.wrap(self.title, _TITLE_LETTERS, max_lines=2, placeholder="…")
        title = "<br>".join(plain(line, _TITLE_LETTERS) for line in lines)
        base = {
            "title": {"text": title, "font": {"size": 16, "weight": 600}, "x": 0, "y": 1, "yanchor": "top"}
            | {"pad": {"t": 24 if len(lines) > 1 else 12, "l": 8}},
            "font": {"family": FONT, "size": 13, "color": INK},
            "height": self.height,
            "margin": {"l": 64, "r": 24, "t": 28 + 20 * len(lines) + self.headroom, "b": 48},
            "paper_bgcolor": "#fff",
            "plot_bgcolor": "#fff",
            "legend": {"orientation": "h", "x": 0.5, "xanchor": "center", "traceorder": "normal"}
            | {"y": 0, "yref": "container", "yanchor": "bottom"},
            "hovermode": "closest",
            "hoverlabel": {"namelength": -1},
        }
        return {"data": _with_legend(self.traces), "layout": merged(base, self.layout)}


@dataclass(frozen=True)
class Panel:
    """One of several small charts in one."""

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
