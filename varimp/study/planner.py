"""Lays out what a study adds to a store, in jobs that last seconds."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from varimp.core.text import byte_size
from varimp.core.vector_kernel import LANES
from varimp.study.condition import Condition
from varimp.study.design import DRAW_VARIABLES, METHOD_VARIABLES, Cell
from varimp.study.extension import check_extends, retirable
from varimp.study.plan import Field, Plan, Segment, plan_path
from varimp.study.study import Study

MAX_STORE_BYTES = 10e12

_CHUNK_BYTES = 16e6
_BYTE_SECONDS = 1.5e-9  # for gathering and storing results
_CONDITION_SECONDS = 2e-4  # what a job spends in Python on each of its conditions
_COST_RATIO = 3  # between the dearest and the cheapest condition of a segment


class _Likeness(NamedTuple):
    """What the conditions of one segment have in common."""

    methods: tuple[int, ...]
    first: int
    fields: tuple[Field, ...]
    cost_class: int


def _job_seconds(total: float) -> float:
    """Short enough to keep a laptop's cores level; longer in a large study, to keep files few."""
    return min(max(total / 128, 0.25), 3.0) if total < 60_000 else min(total / 20_000, 60.0)


def _fields(condition: Condition) -> tuple[Field, ...]:
    fields = [Field(None, variable, 1) for variable in DRAW_VARIABLES]
    for slot, chosen in enumerate(condition.methods):
        fields += [Field(slot, variable, 1) for variable in METHOD_VARIABLES]
        fields += [Field(slot, variable, condition.predictors) for variable in condition.outputs(chosen)]
    return tuple(fields)


def _row_bytes(fields: tuple[Field, ...]) -> int:
    return 8 * sum(field.width for field in fields)


def _fewest_rows(condition: Condition, seconds: float, replications: int) -> float:
    """Drawing one replication takes as long as drawing LANES, so where draws are dear a job has that many."""
    return (
        0 if condition.table else min(replications, LANES, 4 * LANES * condition.drawing_seconds() / seconds)
    )


def _missing(study: Study, earlier: list[Plan]) -> Iterator[tuple[int, tuple[int, ...], int]]:
    """Conditions, with methods that lack replications and the first that they lack. No cell comes twice."""
    planned: dict[Cell, int] = {
        cell: segment.first + segment.replications
        for plan in earlier
        for segment in plan.segments
        for cell, _, _ in plan.cells(segment)
    }
    for number, (keys, condition) in enumerate(zip(study.design.conditions, study.conditions, strict=True)):
        groups = defaultdict(list)
        for method, chosen in enumerate(condition.methods):
            first = planned.get(keys.cell(method), 0)
            planned[keys.cell(method)] = study.design.replications
            if first < study.design.replications:
                # A user's method may kill its process, and must not take other results with it.
                groups[first, method if chosen.is_users else None].append(method)
        yield from ((number, tuple(methods), first) for (first, _), methods in groups.items())


def _even(length: int, most: float) -> int:
    """The size of equal parts of `length`, none larger than `most` unless that is below one."""
    return math.ceil(length / math.ceil(length / max(1, int(most))))


def next_plan(
    study: Study, earlier: list[Plan], only_failed: Callable[[list[Segment]], bool] = lambda segments: False
) -> Plan | None:
    """The plan that brings a store up to the study, or None where its latest already does."""
    retired: list[str] = []
    if earlier:
        if earlier[-1].design == study.design:
            return None
        given_up = retirable(study, earlier, only_failed)
        check_extends(study, earlier[-1].design, given_up)
        retired = sorted({path for paths in given_up.values() for path in paths})
    costs: dict[_Likeness, dict[int, float]] = defaultdict(dict)
    fewest: dict[_Likeness, float] = defaultdict(float)
    for number, methods, first in _missing(study, earlier):
        condition = study.conditions[number]
        condition = replace(condition, methods=tuple(condition.methods[method] for method in methods))
        fields, replications = _fields(condition), study.design.replications - first
        seconds = condition.seconds() + _BYTE_SECONDS * _row_bytes(fields) + _CONDITION_SECONDS / replications
        likeness = _Likeness(methods, first, fields, math.floor(math.log(seconds, _COST_RATIO)))
        fewest[likeness] = max(fewest[likeness], _fewest_rows(condition, seconds, replications))
        costs[likeness][number] = seconds
    total = sum((study.design.replications - like.first) * sum(each.values()) for like, each in costs.items())
    segments: list[Segment] = []
    for likeness, each in costs.items():
        replications = study.design.replications - likeness.first
        in_time = max(_job_seconds(total) / max(each.values()), fewest[likeness])
        rows = min(in_time, _CHUNK_BYTES / _row_bytes(likeness.fields))
        segments.append(
            Segment(
                path=f"{plan_path(len(earlier) + 1)}/segment-{len(segments) + 1}",
                conditions=list(each),
                methods=list(likeness.methods),
                first=likeness.first,
                replications=replications,
                chunk=[_even(len(each), rows / replications), _even(replications, rows)],
                fields=list(likeness.fields),
                seconds=sum(each.values()) / len(each),
            )
        )
    if (size := sum(segment.bytes for segment in segments)) > MAX_STORE_BYTES:
        problem = f"the results would fill {byte_size(size)}, and the limit is {byte_size(MAX_STORE_BYTES)}."
        raise study.source.error(("replications",), f"{problem} Use fewer replications.")
    return Plan(study.design, segments, retired)
