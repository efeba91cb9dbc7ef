"""Running a study: plan it, open its store, and compute what is missing."""

from collections.abc import Iterator, Sequence

import xarray as xr
from distributed import Client

from varimp.api.estimate import StoreInput, store_of
from varimp.api.progress import note, progress_bar
from varimp.api.sweep import refine_sweep
from varimp.core.errors import RunError
from varimp.core.text import counted
from varimp.runtime.catalog import Catalog
from varimp.runtime.cluster import Where
from varimp.runtime.loop import Job, run_jobs
from varimp.runtime.store import Store
from varimp.runtime.view import open_view
from varimp.study.plan import Chunk, Plan, Segment, plan_path
from varimp.study.planner import next_plan
from varimp.study.study import Study, StudyInput, load_study
from varimp.study.workbook import Workbook, planned_jobs


def _join(study: Study, store: Store) -> Catalog:
    """Create or extend the store. Whoever loses the race for a plan's number starts from the winner's."""
    while plan := next_plan(study, plans := store.plans()):
        store.publish(plan_path(len(plans) + 1), plan.to_json())
    for plan in plans:
        for segment in plan.segments:
            store.prepare(segment, plan.field_names(segment))
    return Catalog(store, plans)


def _compute_pending(study: Study, store: Store, where: Where, progress: bool) -> Catalog:
    """Raises RunError where jobs stay pending."""
    say = note if progress else lambda text: None
    for text in study.notes:
        say(text)
    catalog = _join(study, store)
    if damaged := catalog.verify():
        say(f"{counted(damaged, 'damaged chunk')} will be computed again.")

    def pending() -> Iterator[tuple[Plan, Segment, Chunk]]:
        return (job for job in planned_jobs(catalog.plans) if job[2] not in catalog.stored[job[1].path])

    count, planned = sum(1 for _ in pending()), sum(segment.jobs for segment in catalog.segments)
    say(f"{study.design.name}: {study.design.size}; {count:,} of {counted(planned, 'job')} to do.")
    if not count:
        return catalog
    workbook = Workbook(study)
    jobs = (
        Job(
            str(store.location),
            segment.path,
            chunk,
            workbook.work(plan, segment, chunk),
            segment.job_seconds(chunk),
        )
        for plan, segment, chunk in pending()
    )
    seconds = sum(segment.job_seconds(chunk) for _, segment, chunk in pending())
    # A user's Python code holds the GIL, and may crash, so it gets processes.
    with (
        where.connect(count, processes=study.has_users_code) as connected,
        progress_bar(seconds, progress) as advance,
    ):
        problems = run_jobs(connected, jobs, advance)
    catalog = Catalog(store, catalog.plans)
    if left := sum(1 for _ in pending()):
        causes = (
            "; ".join(problems[:3]) or "the workers wrote to a file system that this process does not see"
        )
        raise RunError(
            f"{counted(left, 'job')} of {planned:,} could not be done: {causes}. Run again to continue."
        )
    return catalog


def compute(study: Study, store: Store, where: Where, progress: bool) -> Catalog:
    """Bring a store up to a study, and return what it then holds."""
    catalog = _compute_pending(study, store, where, progress)
    refine_sweep(study, catalog)
    return catalog


def run(
    study: StudyInput,
    store: StoreInput = None,
    client: Client | str | None = None,
    *,
    workers: int | None = None,
    overrides: Sequence[str] = (),
    progress: bool = True,
) -> xr.Dataset:
    """Run, resume or extend a study, and return its results.

    study: the path of a study file, or a dict with the same keys.
    store: where results are kept. By default, results/NAME.zarr.
    client: a distributed.Client or a scheduler's address. By default, a private cluster on this machine.
    workers: the size of that private cluster. By default, the cores that this process may use.
    overrides: changes to the study, as `varimp run --set` takes them: ["replications=100"].
    progress: whether notes and a progress bar go to standard error.
    """
    loaded = load_study(study, overrides)
    catalog = compute(loaded, store_of(loaded, store), Where(client, workers=workers), progress)
    if progress and (failed := int(catalog.tally().failed.sum())):
        note(f"{counted(failed, 'result')} failed. `varimp status {catalog.store.name}` gives the reasons.")
    return open_view(catalog)
