"""Workers in a queue system such as SLURM, through dask-jobqueue."""

import asyncio
import inspect
import logging
import math
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import dask
from distributed import Client
from pydantic import ConfigDict, Field

from varimp.core.errors import InputError, RunError, SettingError, reason_of, suggest
from varimp.core.settings import Settings, Whole
from varimp.runtime.local import SHORT_LOGS, PrivateScheduler, PrivateWorker
from varimp.runtime.tls import make_keys, security_from
from varimp.study.source import read_source
from varimp.study.validation import validate

_CLASSES = {
    "slurm": "SLURMCluster",
    "pbs": "PBSCluster",
    "sge": "SGECluster",
    "lsf": "LSFCluster",
    "oar": "OARCluster",
    "moab": "MoabCluster",
    "htcondor": "HTCondorCluster",
}
_OURS = {"security", "protocol", "processes", "n_workers", "scheduler_options", "scheduler_cls", "scheduler"}
_OURS |= {"self", "name", "loop", "asynchronous", "job_cls", "dashboard_address", "silence_logs"}
_TEND_SECONDS = 5
_LOST_SECONDS = 30  # long enough for a nanny to restart its worker
_STILLBORN_ROUNDS = 3


class QueueSettings(Settings):
    """A cluster file. Other keys, such as `queue`, `account` and `interface`, go to dask-jobqueue."""

    model_config = ConfigDict(extra="allow")

    kind: Literal["slurm", "pbs", "sge", "lsf", "oar", "moab", "htcondor"] = Field(
        "slurm", description="The queue system."
    )
    jobs: Whole = Field(ge=1, le=10_000, description="How many jobs to keep in the queue.")
    cores: Whole = Field(ge=1, le=4096, description="Cores for each job.")
    memory: str = Field(description="Memory for each job, such as 8GB.")
    walltime: str | None = Field(None, description="The time limit of each job, such as 01:00:00.")
    host: str | None = Field(
        None, description="This machine's name for the nodes. By default, its host name."
    )
    log_directory: str = Field("varimp-logs", description="A folder that the nodes see, for logs and keys.")


@dataclass(frozen=True)
class QueueFile:
    name: str
    settings: QueueSettings
    cluster_class: Any


def read_queue_file(path: str | os.PathLike[str]) -> QueueFile:
    try:
        import dask_jobqueue
    except ImportError:
        raise InputError(f"{path}: a queue system needs varimp's extra: pip install '.[cluster]'") from None
    source = read_source(path, "a cluster file has keys such as kind, jobs, cores and memory.")
    try:
        settings = validate(QueueSettings, source.values)
        cluster_class = getattr(dask_jobqueue, _CLASSES[settings.kind])
        classes = *cluster_class.__mro__[:2], *cluster_class.job_cls.__mro__[:-3]
        known = {name for each in classes for name in inspect.signature(each.__init__).parameters}
        for key in settings.model_extra or {}:
            if key in _OURS:
                raise SettingError("varimp sets this itself. Remove it.", key)
            if key not in known:
                choices = sorted({*known, *QueueSettings.model_fields} - _OURS)
                raise SettingError(f"this key is not known. {suggest(key, choices)}", key)
    except SettingError as error:
        raise source.error(error.key, str(error)) from None
    return QueueFile(source.name, settings, cluster_class)


def _cluster_options(settings: QueueSettings, keys: str) -> dict[str, Any]:
    options = settings.model_dump(exclude={"kind", "jobs", "host"}, exclude_none=True)
    scheduler: dict[str, Any] = {"dashboard": False, "dashboard_address": None}
    if settings.host or "interface" not in options:
        scheduler["host"] = settings.host or socket.gethostname()
    worker_class = f"{PrivateWorker.__module__}.{PrivateWorker.__name__}"
    private = ["--no-dashboard", "--worker-class", worker_class]
    return options | {
        # One worker for each job. With many threads it hands its work to processes.
        "processes": 1,
        "job_name": options.get("job_name", "varimp"),
        "worker_extra_args": [*options.get("worker_extra_args", []), *private],
        "security": security_from(keys),
        "scheduler_cls": PrivateScheduler,
        "scheduler_options": scheduler,
        "silence_logs": logging.CRITICAL,
    }


class Queue:
    """Keeps a number of jobs in the queue, and leaves none behind.

    dask-jobqueue writes and submits the jobs. Its own scaling misses one that ends before it connects.
    """

    def __init__(self, file: QueueFile, cluster: Any, client: Client, wanted: int) -> None:
        self._file, self._cluster, self.client, self._wanted = file, cluster, client, wanted
        self._jobs: dict[str, Any] = {}  # by their workers' names
        self._last_seen: dict[str, float] = {}
        self._changing = asyncio.Lock()
        self._tended = -math.inf
        self._submitted = self._stillborn = 0

    @classmethod
    @contextmanager
    def started(cls, file: QueueFile, tasks: int) -> Iterator["Queue"]:
        settings = file.settings
        Path(settings.log_directory).mkdir(parents=True, exist_ok=True)
        with (
            dask.config.set(SHORT_LOGS),
            tempfile.TemporaryDirectory(prefix="keys-", dir=settings.log_directory) as keys,
        ):
            make_keys(keys)
            try:
                cluster = file.cluster_class(**_cluster_options(settings, keys))
            except (ValueError, TypeError, RuntimeError) as error:
                raise InputError(f"{file.name}: this gives no cluster: {reason_of(error)}") from None
            with cluster, Client(cluster, set_as_default=False) as client:
                queue = cls(file, cluster, client, min(settings.jobs, math.ceil(tasks / settings.cores)))
                try:
                    yield queue
                finally:
                    cluster.sync(queue._keep, 0, [])

    def _in_slurm(self) -> set[str] | None:
        """The numbers of this user's jobs, where they can be known."""
        if self._file.settings.kind != "slurm":
            return None
        listing = subprocess.run(
            ["squeue", "--me", "--all", "--noheader", "--format=%i"], capture_output=True, text=True
        )
        return None if listing.returncode else set(listing.stdout.split())

    def _ended(self) -> list[str]:
        now = time.monotonic()
        connected = {worker.name for worker in list(self._cluster.scheduler.workers.values())}
        self._last_seen |= dict.fromkeys(connected, now)
        absent = [name for name in self._jobs if name not in connected]
        queued = self._in_slurm() if absent else None
        return [
            name
            for name in absent
            if now - self._last_seen.get(name, now) > _LOST_SECONDS
            or (queued is not None and self._jobs[name].job_id not in queued)
        ]

    async def _keep(self, count: int, ended: list[str]) -> None:
        """Cancel the jobs that have ended, and submit or cancel others until there are `count`."""
        self._wanted = count
        async with self._changing:  # Ctrl-C can come while a job is being submitted
            for name in ended if count else list(self._jobs):
                await self._jobs.pop(name).close()
            while len(self._jobs) < self._wanted:
                name, kind = f"varimp-{self._submitted + 1}", self._cluster.new_spec
                job = kind["cls"](self._cluster.scheduler.address, name=name, **kind["options"])
                await job.start()
                self._jobs[name] = job
                self._submitted += 1

    def tend(self) -> None:
        if time.monotonic() - self._tended < _TEND_SECONDS:
            return
        self._tended, ended = time.monotonic(), self._ended()
        any_connected = bool(self._cluster.scheduler.workers)
        self._stillborn = 0 if any_connected else self._stillborn + len(set(ended) - set(self._last_seen))
        if self._stillborn >= _STILLBORN_ROUNDS * self._wanted:
            logs = self._file.settings.log_directory
            raise RunError(f"The queue's jobs keep ending before they connect. Their logs are in {logs}.")
        try:
            self._cluster.sync(self._keep, self._wanted, ended)
        except (OSError, RuntimeError) as error:
            if not self._submitted:  # later, a busy controller or a full queue is worth another try
                cause = str(error).rpartition("stderr:")[2].strip()
                raise RunError(f"{self._file.name}: the queue system did not take a job: {cause}") from None
