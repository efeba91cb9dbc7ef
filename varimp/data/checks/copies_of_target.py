"""Columns that are not predictors: the target again, as its rank, its bands or in other units.

Such a column orders the rows without one exception. So may a very strong driver, but its groups lie apart
on the target, whereas bands are cut from it and touch.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import lgamma, prod

import numpy as np

from varimp.base.arrays import Floats
from varimp.base.messages import option
from varimp.data.checks.check import Verdict, as_scores, both_present, correlation, decimal_step, spread
from varimp.data.checks.row_names import left_out
from varimp.data.columns import Column, is_whole
from varimp.data.doubt import Doubt, Repair
from varimp.data.draft import Draft

_TRIAL_ROWS = 100
_MOST_BANDS = 12  # numbers with so few values may be codes, in any order
_BEYOND_CHANCE = 18  # the log of the number of orders in which the values could have stood
_FEWEST_IN_A_LINE = 6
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
    verdicts: dict[str, Verdict | None] = {}
    for column in draft.unasked:
        if _is_converted(column.take(rows), some) and _is_converted(column, target.floats):
            verdicts[column.name] = _copy(column.name, "is the target in other units")
        elif _in_step(column.take(rows), some) is not None:
            verdicts[column.name] = _verdict(column, target)
    found = [column for column in draft.predictors if verdicts.get(column.name)]
    # With nothing else to rank, they are what the user asks about.
    if len(found) < len(draft.predictors) and not _are_crossed(found, target):
        yield from filter(None, verdicts.values())


def _copy(name: str, relation: str) -> Verdict:
    return left_out(name, f"it {relation}.", _as_driver(name), Repair.LEFT_OUT)


def _as_driver(name: str) -> dict[str, str]:
    return {"If it is a driver all the same": option("as_is", [name])}


def _are_crossed(columns: list[Column], target: Column) -> bool:
    """Factors in all their combinations, from which the target follows without noise, are its causes."""
    if len(columns) < 2:
        return False
    combinations = len(np.unique([each.floats for each in columns], axis=1).T)
    product = prod(len(np.unique(each.present)) for each in columns)
    return combinations == product == len(np.unique(target.present))


def _is_converted(column: Column, target: Floats) -> bool:
    """Whether only rounding keeps the rows off one line."""
    x, y = both_present(column.floats, target)
    if column.levels or len(x) < _FEWEST_IN_A_LINE or not _is_close(x - x.mean(), y - y.mean()):
        return False
    slope = np.sign(correlation(x, y)) * y.std() / x.std()
    errors = np.abs(y - y.mean() - slope * (x - x.mean()))
    rounding = abs(slope) * decimal_step(x) + decimal_step(y) + 1e-9 * y.std()
    return bool(errors.max() <= rounding and len(np.unique(y)) >= _FEWEST_IN_A_LINE)


def _is_close(x: Floats, y: Floats) -> bool:
    return bool(abs(x @ y) > 0.9999 * np.sqrt(x @ x) * np.sqrt(y @ y))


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
    doubt = {"If it is no driver": option("exclude", [name])} | _as_driver(name)
    pairs = len(np.unique(x + 1j * y))
    is_rank = column.levels is None and is_whole(2 * x) and 0.9 * len(x) < np.ptp(x) < 1.25 * len(x)
    if is_rank and len(x_points) >= len(y_points):
        relation = "is the rank of the target"
    elif min(len(x_points), len(y_points)) > _MOST_BANDS and not (_is_sorted(y) or _lie_apart(x, y)):
        relation = "is the target in other terms"  # however each was rounded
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
    elif len(y_points) > _MOST_BANDS and _is_sorted(y):
        found = f"{name} and {target.name} move in step in every row, so one may be made from the other."
        return Verdict(Doubt(found, doubt)) if len(y) >= _FEWEST_IN_A_TREND else None
    else:
        relation = "is the target in other terms"
    return _copy(name, relation)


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
