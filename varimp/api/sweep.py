"""Refines a finished sweep's crossings, and keeps them in its store."""

from contextlib import suppress
from functools import partial

import numpy as np

from varimp.analysis.sweeps import Line, has_edges, trace_orders
from varimp.base.arrays import Floats
from varimp.store.catalog import Catalog
from varimp.store.store import DamagedChunk
from varimp.store.view import open_view
from varimp.study.spec.design import Label
from varimp.study.spec.factors import Combination, Level
from varimp.study.spec.study import Study
from varimp.study.work.replications import draw, score

_EDGE = 1e-6  # how far inside an open interval its outermost probes lie, as a share of its width


def _scores_at(study: Study, combination: Combination, method: int, level: float) -> Floats:
    condition = study.builder.condition(combination | {str(study.design.swept): Level(level, level)})
    variables, failures = score(condition.methods[method], draw(condition, range(1)))
    return np.full(condition.predictors, np.nan) if failures else variables["importance"][0]


def _trace_line(study: Study, levels: dict[str, Label], members: list[int], stored: Floats) -> Line:
    design = study.design
    points = np.array([design.factors[str(design.swept)][member] for member in members], np.float64)
    interval = design.intervals[members[0]] if design.intervals else [points.min(), points.max()]
    probes = [end + _EDGE * (other - end) for end, other in (interval, interval[::-1]) if design.intervals]
    points = np.concatenate([points, probes])
    order = points.argsort()
    methods = {}
    for method, label in enumerate(design.methods):
        scores_at = partial(_scores_at, study, study.combinations[members[0]], method)
        on_grid = stored[method, members, : design.conditions[members[0]].predictors]
        scores = np.vstack([on_grid, *map(scores_at, probes)])
        methods[label] = trace_orders(points[order], scores[order], interval, scores_at)
    return {"levels": levels, "interval": interval, "methods": methods}


def refine_sweep(study: Study, catalog: Catalog) -> None:
    """Only exact scores have crossings: with anything random, each level is another draw."""
    design = study.design
    exact = design.swept and all(condition.is_exact for condition in study.conditions)
    with suppress(DamagedChunk):
        if not exact or (catalog.sweep is not None and has_edges(catalog.sweep)):
            return
    catalog.sweep = None
    members: dict[tuple[tuple[str, Label], ...], list[int]] = {}
    for condition in range(len(design.conditions)):
        others = tuple(item for item in design.levels(condition).items() if item[0] != design.swept)
        members.setdefault(others, []).append(condition)
    stored = open_view(catalog)["importance"].values[:, :, 0]
    lines = [_trace_line(study, dict(others), line, stored) for others, line in members.items()]
    catalog.keep_sweep(lines)
