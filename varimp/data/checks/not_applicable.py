"""A level with two readings: "No internet service" is no answer about the TV, but repeats another column.

Left as it is, it hands each follow-up question the credit of the question that it follows. Here it counts as
the average of its column, so that the column says only what it adds. The model as a whole stays the same.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from varimp.base.messages import option
from varimp.base.text import listed, quoted
from varimp.data.checks.check import Verdict, spread
from varimp.data.columns import MISSING_LEVEL, Column
from varimp.data.doubt import Doubt, Repair
from varimp.data.draft import Draft

_NOT_APPLICABLE = re.compile(
    r"n[./]?a\.?|none|-|(no|not|does not|did not|doesn't|didn't|never)[ _].+|skipped"
)
_FEWEST_ROWS = 10  # on either side; fewer may coincide by chance
_TRIAL_ROWS = 2000

_Level = tuple[Column, float]


def shared_levels(draft: Draft) -> Iterator[Verdict]:
    columns = (*draft.predictors, *draft.controls)
    counts = Counter(level for column in columns for level in column.levels or ())
    followers = [
        (column, place)
        for column in draft.predictors
        if len(column.levels or ()) > 2 and column.name not in draft.options.as_is
        for place, level in enumerate(column.levels or ())
        if level == MISSING_LEVEL or _NOT_APPLICABLE.fullmatch(level.lower()) or counts[level] > 1
    ]
    if not followers:
        return
    used = slice(None) if draft.used.all() else np.flatnonzero(draft.used)
    trial = np.arange(len(draft.table))[used][spread(int(draft.used.sum()), _TRIAL_ROWS)]
    alike: defaultdict[bytes, list[_Level]] = defaultdict(list)
    for column in columns:
        for value in range(len(column.levels)) if column.levels else set(column.extremes):
            alike[np.packbits(column.values[trial] == value).tobytes()].append((column, value))
    taken: set[str] = set()
    for levels in (each for each in alike.values() if len(each) > 1):
        rows = [column.values_in(used) == value for column, value in levels]
        levels = [level for level, marks in zip(levels, rows, strict=True) if np.array_equal(marks, rows[0])]
        if not _FEWEST_ROWS <= np.count_nonzero(rows[0]) <= len(rows[0]) - _FEWEST_ROWS:
            continue
        may_follow = {(column.name, float(place)) for column, place in followers}
        leader = _leader(levels, may_follow)
        following = [
            replace(column, not_applicable=int(value))
            for column, value in levels
            if leader and column is not leader and (column.name, value) in may_follow
            if column.name not in taken and len(column.level_sizes(used)) > 2
        ]
        if leader and following:
            taken |= {leader.name, *(column.name for column in following)}
            yield _verdict(leader, following)


def _leader(levels: list[_Level], may_follow: set[tuple[str, float]]) -> Column | None:
    """The question that the others follow: one of two answers, or else the one that words the level its own
    way. A number must be one of two values, or a line through it would not tell those rows from the rest."""
    fit = [
        (each, value) for each, value in levels if each.levels or np.isin(each.present, each.extremes).all()
    ]
    if two := [column for column, _ in fit if len(column.levels or "..") == 2]:
        return two[0]
    words = [(column.levels or ())[int(value)] for column, value in fit]
    own = [column for (column, _), word in zip(fit, words, strict=True) if words.count(word) == 1]
    plain = [column for column, value in fit if (column.name, value) not in may_follow]
    return next((each[0] for each in (own, plain) if len(each) == 1), None)


def _verdict(leader: Column, following: list[Column]) -> Verdict:
    names = [column.name for column in following]
    words = dict.fromkeys(quoted((each.levels or ())[each.not_applicable or 0]) for each in following)
    found = (
        f"{listed(words)} in {listed(names)} only repeats an answer of {leader.name}, which gets the credit "
        "for it."
    )
    doubt = Doubt(found, {"To let them share the credit": option("as_is", names)}, Repair.NOT_APPLICABLE)
    return Verdict(doubt, partial(reduce, Draft.with_column, following))
