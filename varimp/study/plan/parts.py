"""Divides a store's planned jobs among the parts of a job array."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass

from varimp.base.errors import InputError
from varimp.study.plan.plan import Plan, PlannedJob, planned_jobs
from varimp.study.spec.design import Design

MAX_PARTS = 100_000


@dataclass(frozen=True)
class Part:
    number: int  # from 1
    count: int

    @classmethod
    def parse(cls, text: str) -> "Part":
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_PARTS:
            raise InputError(
                f"the part '{text}' must be I/N, with I from 1 to N and N at most {MAX_PARTS:,}."
            )
        return cls(int(match[1]), int(match[2]))


def divided(plans: list[Plan], design: Design, parts: int) -> Iterator[tuple[int, PlannedJob]]:
    """Each job goes to the part with the least work so far. What is already stored plays no role.

    So every part finds the same division whenever it starts, and gets its share of every kind of job.
    """
    loads = [(0.0, number) for number in range(1, parts + 1)]
    for job in planned_jobs(plans, design):
        load, number = loads[0]
        heapq.heapreplace(loads, (load + job.seconds, number))
        yield number, job
