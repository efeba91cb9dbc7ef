"""Sweeps: where a method's ranks cross, and the stretches in which two methods' orders differ.

A *line* is the conditions that differ only in the swept factor. Its points bracket the crossings, and a
root finder refines each. Two crossings of one pair between neighbouring points cancel and are not seen.
"""

import json
from collections.abc import Callable, Iterator
from itertools import combinations, pairwise
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd
import xarray as xr

from varimp.analysis.agreement import method_pairs
from varimp.analysis.ranks import rank
from varimp.analysis.tiles import method_labels
from varimp.core.arrays import Floats
from varimp.core.errors import InputError
from varimp.study.design import Label, predictor_names

_PRECISION = 1e-10
_SAME_PLACE = 1e-7


class Orders(TypedDict):
    """One method along one line."""

    crossings: list[tuple[float, int, int]]  # where, the predictor that rises, and the one that it passes
    rough: list[float]  # crossings that could not be refined, put midway between their points
    ends: list[float]  # of the stretches with one order, from the line's start to its end
    ranks: list[list[float]]  # in each of those


class Line(TypedDict):
    levels: dict[str, Label]  # of the other factors
    interval: list[float]
    methods: dict[str, Orders]


class Dispute(NamedTuple):
    start: float
    stop: float
    order: str
    reference_order: str


def _distinct(places: list[float]) -> list[float]:
    places = sorted(places)
    return places[:1] + [place for before, place in pairwise(places) if place - before > _SAME_PLACE]


def trace_orders(
    points: Floats, scores: Floats, interval: list[float], score: Callable[[float], Floats]
) -> Orders:
    """Refine the crossings that (point, predictor) brackets. `score` gives the scores at any level."""
    from scipy.optimize import brentq

    def gap(level: float, first: int, second: int) -> float:
        return float(np.subtract(*score(level)[[first, second]]))

    ranks = rank(scores).ranks
    found, rough = [], []
    for first, second in combinations(range(scores.shape[1]), 2):
        signs = np.sign(ranks[:, second] - ranks[:, first])
        for before, after in pairwise(np.flatnonzero(np.abs(signs) == 1)):
            if signs[before] != signs[after]:
                try:
                    place = brentq(gap, points[before], points[after], args=(first, second), xtol=_PRECISION)
                except ValueError:  # the method fails somewhere between the two points
                    place = round(float(points[before] + points[after]) / 2, 9)
                    rough.append(place)
                rising, passed = (first, second) if signs[after] > 0 else (second, first)
                found.append((round(place, 9) + 0.0, rising, passed))
    ends = _distinct([*interval, *(place for place, _, _ in found)])
    # Off the middle, where a symmetric sweep has scores that touch without crossing.
    inside = [rank(score(start + 0.382 * (stop - start))).ranks.tolist() for start, stop in pairwise(ends)]
    return {"crossings": sorted(found), "rough": rough, "ends": ends, "ranks": inside}


def sweep_lines(results: xr.Dataset) -> list[Line]:
    if "sweep" not in results.attrs:
        raise InputError(
            "these results have no crossings. They come from a finished sweep: one replication of a fixed "
            "population, with a numeric factor and no sample. `varimp new sweep-correlation` is an example."
        )
    lines: list[Line] = json.loads(results.attrs["sweep"])
    return lines


def _table(
    results: xr.Dataset, rows: Callable[[Line], Iterator[tuple[Any, ...]]], columns: list[str]
) -> pd.DataFrame:
    lines = sweep_lines(results)
    others = [f"{name}_level" if name in ("factor", *columns) else name for name in lines[0]["levels"]]
    swept = results.attrs["swept"]
    found = [(*line["levels"].values(), swept, *row) for line in lines for row in rows(line)]
    return pd.DataFrame(found, columns=[*others, "factor", *columns])


def crossings(results: xr.Dataset) -> pd.DataFrame:
    """Each level of the swept factor at which one predictor `rises` above another, which `falls`."""
    names = predictor_names(int(results["predictor_count"].max()))

    def rows(line: Line) -> Iterator[tuple[Any, ...]]:
        for method in method_labels(results):
            for place, rising, passed in line["methods"][method]["crossings"]:
                yield (
                    method,
                    place,
                    names[rising],
                    names[passed],
                    *line["interval"],
                    place not in line["methods"][method]["rough"],
                )

    return _table(
        results, rows, ["method", "value", "rises", "falls", "interval_from", "interval_to", "refined"]
    )


def _order_at(orders: Orders, level: float) -> str:
    """Such as x1 > x3 = x2."""
    ranks = np.array(orders["ranks"][int(np.searchsorted(orders["ends"], level)) - 1])
    names = np.array(predictor_names(len(ranks)))
    return " > ".join(" = ".join(names[ranks == place]) for place in np.unique(ranks[~np.isnan(ranks)]))


def line_disputes(line: Line, method: str, reference: str) -> Iterator[Dispute]:
    both = line["methods"][method], line["methods"][reference]
    for start, stop in pairwise(_distinct(both[0]["ends"] + both[1]["ends"])):
        own, other = (_order_at(orders, (start + stop) / 2) for orders in both)
        if own and other and own != other:
            yield Dispute(start, stop, own, other)


def disputes(results: xr.Dataset, *, reference: str | None = None) -> pd.DataFrame:
    """The stretches of a sweep in which a method and the reference order the predictors differently."""
    labels = method_labels(results)

    def rows(line: Line) -> Iterator[tuple[Any, ...]]:
        for first, second in method_pairs(results, reference):
            for dispute in line_disputes(line, labels[first], labels[second]):
                yield labels[first], labels[second], *dispute

    return _table(results, rows, ["method", "reference", "from", "to", "order", "reference_order"])
