"""What a study would cost, without computing or writing anything."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from varimp.store.catalog import holds_results, plans_of
from varimp.store.store import Store
from varimp.study.plan.extension import check_can_finish
from varimp.study.plan.parts import divided
from varimp.study.plan.plan import without_retired
from varimp.study.plan.planner import next_plan
from varimp.study.spec.study import Study

StoreInput = str | os.PathLike[str] | None

_FILES_PER_SEGMENT = 7
_PROCESS_BYTES = 500e6  # Python and its libraries, while kernels compile
_COPIES_OF_A_BLOCK = 4


@dataclass(frozen=True)
class Cost:
    jobs: int
    pending_jobs: int
    bytes: int
    files: int
    part_seconds: list[float]  # of each part's pending jobs
    memory: float  # bytes for each core at work


def store_of(study: Study, store: StoreInput) -> Store:
    return Store(Path("results", f"{study.design.name}.zarr") if store is None else store)


def estimate(study: Study, store: Store, parts: int = 1) -> Cost:
    plans = plans_of(store.ledger.entries())
    if plan := next_plan(study, plans, partial(holds_results, store)):
        plans = without_retired([*plans, plan])
    segments = [segment for plan in plans for segment in plan.segments]
    stored = {segment.path: store.stored(segment) for segment in segments}
    jobs, pending, part_seconds = 0, [], [0.0] * parts
    for number, job in divided(plans, study.design, parts):
        jobs += 1
        if job.chunk not in stored[job.segment.path]:
            pending.append(job)
            part_seconds[number - 1] += job.seconds
    check_can_finish(study, plans, pending)
    files = 1 + len(plans) + sum(_FILES_PER_SEGMENT + segment.jobs for segment in segments)
    block = max(segment.bytes / segment.jobs for segment in segments)
    memory = (
        _PROCESS_BYTES + _COPIES_OF_A_BLOCK * block + max(condition.bytes() for condition in study.conditions)
    )
    return Cost(jobs, len(pending), sum(segment.bytes for segment in segments), files, part_seconds, memory)
