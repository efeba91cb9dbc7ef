"""A finished sweep's curves, with their crossings and disputed stretches."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from varimp.analysis.crossings import Dispute, Line, line_disputes, sweep_lines, swept_orders
from varimp.analysis.facts import SweptOrders
from varimp.analysis.profiles import spread_out
from varimp.base.arrays import Floats
from varimp.study.spec.design import Design

_MOST_LINES = 4
SWEEP_POINTS, _CROWDED_POINTS = 400, 120


@dataclass(frozen=True)
class SweptLine:
    line: Line
    points: Floats
    scores: Floats  # (method, point, predictor)
    disputes: dict[str, list[Dispute]]  # of each other method with the reference


@dataclass(frozen=True)
class Sweep:
    factor: str
    lines: list[SweptLine]
    line_count: int  # with those left out
    orders: list[SweptOrders]  # along all lines


def _swept_line(results: xr.Dataset, design: Design, line: Line, points: int) -> SweptLine:
    on_line = np.ones(len(design.conditions), bool)
    for name, level in line["levels"].items():
        on_line &= [own == level for own in design.factors[name]]
    levels, members = np.array(design.factors[str(design.swept)], float), np.flatnonzero(on_line)
    members = spread_out(members[levels[members].argsort()], points)
    predictors = slice(design.conditions[members[0]].predictors)
    scores = results["importance"].isel(condition=members, replication=0, predictor=predictors).values
    others = [method for method in design.methods if method != design.reference]
    names = design.predictor_names(scores.shape[2])
    disputes = {method: list(line_disputes(line, method, design.reference, names)) for method in others}
    return SweptLine(line, levels[members], scores, disputes)


def sweep_of(results: xr.Dataset, design: Design) -> Sweep | None:
    if "sweep" not in results.attrs:
        return None
    lines = sweep_lines(results)
    shown = spread_out(np.arange(len(lines)), _MOST_LINES)
    points = SWEEP_POINTS if len(shown) * len(design.methods) <= 10 else _CROWDED_POINTS
    swept = [_swept_line(results, design, lines[each], points) for each in shown]
    return Sweep(str(design.swept), swept, len(lines), swept_orders(results))
