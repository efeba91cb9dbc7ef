"""What a study would cost, without computing or writing anything."""

import os
from dataclasses import dataclass
from pathlib import Path

from varimp.runtime.store import Store
from varimp.study.planner import next_plan
from varimp.study.study import Study
from varimp.study.workbook import planned_jobs

StoreInput = str | os.PathLike[str] | None

_FILES_PER_SEGMENT = 7


@dataclass(frozen=True)
class Estimate:
    jobs: int
    pending_jobs: int
    pending_seconds: float
    bytes: int
    files: int


def store_of(study: Study, store: StoreInput) -> Store:
    return Store(Path("results", f"{study.design.name}.zarr") if store is None else store)


def estimate(study: Study, store: Store) -> Estimate:
    plans = store.plans()
    if plan := next_plan(study, plans):
        plans.append(plan)
    segments = [segment for plan in plans for segment in plan.segments]
    stored = {segment.path: store.stored(segment) for segment in segments}
    pending = [
        segment.job_seconds(chunk)
        for _, segment, chunk in planned_jobs(plans)
        if chunk not in stored[segment.path]
    ]
    jobs = sum(segment.jobs for segment in segments)
    files = 1 + len(plans) + _FILES_PER_SEGMENT * len(segments) + jobs
    return Estimate(jobs, len(pending), sum(pending), sum(segment.bytes for segment in segments), files)
