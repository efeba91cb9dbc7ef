"""Columns that are not predictors: the target again, as its rank, its bands or in other units.

Such a column orders the rows without one exception. So may a very strong driver, but its groups lie apart
on the target, whereas bands are cut from it and touch.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import lgamma

import numpy as np

from varimp.core.arrays import Floats
from varimp.core.messages import option
from varimp.data.checks.check import Verdict, as_scores, both_present, correlation, spread
from varimp.data.checks.row_names import left_out
from varimp.data.columns import Column, is_whole
from varimp.data.doubt import Doubt, Repair
from varimp.data.draft import Draft

_TRIAL_ROWS = 100
_MOST_BANDS = 12  # numbers with so few values may be codes, in any order
_BEYOND_CHANCE = 18  # the log of the number of orders in which the values could have stood
_FEWEST_IN_A_TREND = 30  # fewer rows may well rise together
_APART = 1.6  # between two groups' quartiles, over the distance within one


def functions_of_the_target(draft: Draft) -> Iterator[Verdict]:
    target = draft.target
    trial = spread(len(target.values), _TRIAL_ROWS)
    rows = np.arange(*trial.indices(len(target.values)))
    if target.is_constant(rows):  # a rare event
        rows = np.append(rows, np.flatnonzero(target.values == target.extremes[1])[:_TRIAL_ROWS])
    rows = rows[np.argsort(target.values[rows], kind="stable")]
    some = target.take(rows).floats
    suspects = [each for each in draft.unasked if _in_step(each.take(rows), some) is not None]
    verdicts = [verdict for column in suspects if (verdict := _verdict(column, target))]
    if len(verdicts) < len(draft.predictors):  # with nothing else to rank, they are what the user asks about
        yield from verdicts


def _in_step(column: Column, target: Floats) -> tuple[Floats, Floats] | None:
    """The column's scores and the target, if no two rows are ordered one way by one and the other way by
    the other. A function of a target of few values counts too, as a flag for the middle ratings does."""
    x, y = both_present(as_scores(column, target), target)
    if len(x) < 2 or _rise_together(x, y):
        return x, y
    if _rise_together(-x, y):
        return -x, y
    points, places = np.unique(x, return_inverse=True)
    if len(points) > min(_MOST_BANDS, len(x) / 3):
        return None
    means = (np.bincount(places, y) / np.bincount(places))[places]
    if _rise_together(means, y):
        return means, y
    ratings = len(np.unique(y))
    is_function = ratings <= min(_MOST_BANDS, len(y) / 3) and len(np.unique(places + 1j * y)) == ratings
    return (x, y) if is_function else None


def _rise_together(x: Floats, y: Floats) -> bool:
    ordered = x[np.lexsort((x, y))]
    return bool((ordered[1:] >= ordered[:-1]).all())


def _verdict(column: Column, target: Column) -> Verdict | None:
    if len(column.values) > 100 * _TRIAL_ROWS:  # a rare value, which the trial missed, mostly ends it here
        rare = np.flatnonzero(column.values != np.nanmedian(column.values[:_TRIAL_ROWS]))[:_TRIAL_ROWS]
        rows = np.append(rare, np.arange(10 * _TRIAL_ROWS))
        if _in_step(column.take(rows), target.take(rows).floats) is None:
            return None
    if (pair := _in_step(column, target.floats)) is None:
        return None
    (x, y), name = pair, column.name
    (x_points, x_sizes), (y_points, y_sizes) = (np.unique(each, return_counts=True) for each in pair)
    if (
        lgamma(len(x) + 1) - max(sum(map(lgamma, each[each > 1] + 1)) for each in (x_sizes, y_sizes))
        < _BEYOND_CHANCE
    ):
        return None
    as_driver: dict[str, str] = {"If it is a driver all the same": option("as_is", [name])}
    doubt = {"If it is no driver": option("exclude", [name])} | as_driver
    pairs = len(np.unique(x + 1j * y))
    is_rank = column.levels is None and is_whole(2 * x) and 0.9 * len(x) < np.ptp(x) < 1.25 * len(x)
    if is_rank and len(x_points) >= len(y_points):
        relation = "is the rank of the target"
    elif pairs == len(y_points) > len(x_points) and len(x_points) < len(x) / 3:
        if _lie_apart(x, y):
            return None
        relation = "is the target cut into bands"
    elif len(y_points) < min(len(column.levels or x_points), len(x) / 3):
        if pairs > len(x_points) or _lie_apart(y, x):
            return None
        found = f"{name} settles {target.name} without one exception, as if the target were cut from it."
        return Verdict(Doubt(found, doubt))
    elif min(len(x_points), len(y_points)) < 0.8 * pairs:
        return None
    elif len(y_points) > _MOST_BANDS and _is_sorted(y) and abs(correlation(x, y)) < 1 - 1e-9:
        found = f"{name} and {target.name} move in step in every row, so one may be made from the other."
        return Verdict(Doubt(found, doubt)) if len(y) >= _FEWEST_IN_A_TREND else None
    else:
        relation = "is the target in other terms"
    return left_out(name, f"it {relation}.", as_driver, Repair.LEFT_OUT)


def _is_sorted(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _lie_apart(groups: Floats, scale: Floats) -> bool:
    """Whether most neighbouring groups have a valley between them on the scale."""
    points, firsts = np.unique(scale, return_index=True)
    bands = np.split(points, np.flatnonzero(np.diff(groups[firsts])) + 1)[: 2 * _MOST_BANDS]
    widest = 2.5 if len(scale) > 3 * len(points) else 8  # values that recur lie on a grid
    votes = 0
    for low, high in pairwise(bands):
        if (size := min(len(low), len(high))) > 1:
            (a, b), (c, d) = np.percentile(low, [25, 75]), np.percentile(high, [25, 75])
            step = max(np.median(np.diff(low)), np.median(np.diff(high)))
            gap = (high[0] - low[-1]) / step
            is_valley = gap > widest or (gap > 2 and c - b > _APART * (max(b - a, d - c) + step))
            votes += size if is_valley else -size
    return votes > 0
