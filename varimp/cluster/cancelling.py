"""Dask cannot stop a task that is running, but the task can stop the helper process that it waits for."""

from contextlib import AbstractContextManager

from distributed import Status, get_worker

from varimp.base.abandoning import abandoned_when


def until_cancelled() -> AbstractContextManager[None]:
    """A task is cancelled when its run is interrupted, or when its client has gone."""
    worker = get_worker()
    key = worker.get_current_task()

    def is_cancelled() -> bool:
        task = worker.state.tasks.get(key)
        return not task or task.state == "cancelled" or worker.status in (Status.closing, Status.closed)

    return abandoned_when(is_cancelled)
