"""A job as a task that any scheduler can pass on, and that any worker can run or refuse."""

import inspect
from collections.abc import Callable
from functools import partial

import cloudpickle

from varimp.cluster import worker_check
from varimp.cluster.job import Job

SAME_EVERYWHERE = ("Python", "varimp", "numpy", "scipy", "numba", "zarr")

_CHECK = inspect.getsource(worker_check)
_CALL = "exec(check, scope := {}) or scope['check_and_run'](versions, job)"


def sealed(job: Job) -> Callable[[], tuple[str, str] | None]:
    """The task returns nothing, or an unfit worker's address and why it is unfit.

    It holds only text and bytes. A function sent by name needs varimp on the scheduler, and one sent by
    value is bytecode, which crashes another version of Python.
    """
    versions = [(name, worker_check.version_of(name)) for name in SAME_EVERYWHERE]
    return partial(eval, _CALL, {"check": _CHECK, "versions": versions, "job": cloudpickle.dumps(job)})
