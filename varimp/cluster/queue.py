"""Workers in a queue system such as SLURM, through dask-jobqueue."""

import asyncio
import math
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dask
from distributed import Client
from distributed.comm.addressing import get_address_host

from varimp.base.errors import InputError, RunError, reason_of
from varimp.cluster import slurm
from varimp.cluster.local import SHORT_LOGS
from varimp.cluster.queue_file import QueueFile, cluster_options
from varimp.cluster.tls import make_keys, security_from

_LOST_SECONDS = 30  # long enough for a nanny to restart its worker
_STILLBORN_ROUNDS = 3


class Backoff:
    """Ever longer pauses between calls to the queue system's controller, which all its users share."""

    def __init__(self) -> None:
        self._pause, self.until = 5.0, -math.inf

    def pause(self, now: float) -> None:
        self.until, self._pause = now + self._pause, min(2 * self._pause, 300)


def _why(error: BaseException, options: dict[str, Any]) -> str:
    """Dask buries the error of a scheduler that cannot listen under those of its cleaning up."""
    first = error
    while first.__context__ and not isinstance(first, OSError):
        first = first.__context__
    if (
        isinstance(first, OSError)
        and not first.filename
        and (host := options["scheduler_options"].get("host"))
    ):
        return f"nothing can listen at {host} ({first.strerror}). Set `host:` to an address of this machine."
    return reason_of(error)


class Queue:
    """Keeps a number of jobs in the queue, and leaves none behind.

    dask-jobqueue writes and submits the jobs. Its own scaling misses one that ends before it connects.
    """

    def __init__(
        self, file: QueueFile, cluster: Any, client: Client, wanted: int, say: Callable[[str], None]
    ) -> None:
        self._file, self._cluster, self.client, self._wanted, self._say = file, cluster, client, wanted, say
        self._slurm = slurm.Slurm() if file.settings.kind == "slurm" else None
        self._host = get_address_host(cluster.scheduler.address)
        self._jobs: dict[str, Any] = {}  # by their workers' names
        self._last_seen: dict[str, float] = {}
        self._changing = asyncio.Lock()
        self._listing, self._submitting = Backoff(), Backoff()
        self._listing.pause(time.monotonic())
        self._refusals: set[str] = set()
        self._submitted = self._stillborn = 0

    @classmethod
    @contextmanager
    def started(cls, file: QueueFile, tasks: int, say: Callable[[str], None]) -> Iterator["Queue"]:
        settings = file.settings
        file.logs.mkdir(parents=True, exist_ok=True)
        with dask.config.set(SHORT_LOGS), tempfile.TemporaryDirectory(prefix="keys-", dir=file.logs) as keys:
            make_keys(keys)
            options = cluster_options(file, security_from(keys))
            try:
                cluster = file.cluster_class(**options)
            except (ValueError, TypeError, RuntimeError) as error:
                raise InputError(f"{file.name}: this gives no cluster: {_why(error, options)}") from None
            with cluster, Client(cluster, set_as_default=False) as client:
                queue = cls(file, cluster, client, min(settings.jobs, math.ceil(tasks / settings.cores)), say)
                if queue._is_hidden():
                    say(f"Only jobs on this machine can connect, as it listens on loopback. {queue.advice}")
                try:
                    yield queue
                finally:
                    cluster.sync(queue._keep, 0, [])

    def _is_hidden(self) -> bool:
        """SLURM names its nodes, so there an address was found that suits them."""
        return not (self._slurm or self._file.settings.host) and self._host.startswith("127.")

    @property
    def advice(self) -> str:
        """Where to look when no job connects."""
        return (
            f"The jobs' logs are in {self._file.logs}. If the nodes cannot reach this machine at "
            f"{self._host}, set `host:` in {self._file.name} to an "
            "address that they can, or `interface:` to the network that they share with it."
        )

    def _ended(self, now: float) -> list[str]:
        connected = {worker.name for worker in list(self._cluster.scheduler.workers.values())}
        self._last_seen |= dict.fromkeys(connected, now)
        absent = {job.job_id: name for name, job in self._jobs.items() if name not in connected}
        ended = {name for name in absent.values() if now - self._last_seen.get(name, now) > _LOST_SECONDS}
        if self._slurm and absent and now >= self._listing.until:
            ended |= {absent[number] for number in self._slurm.ended(absent)}
            self._listing.pause(time.monotonic())
        self._stillborn = 0 if connected else self._stillborn + len(ended - self._last_seen.keys())
        return list(ended)

    async def _cancel(self, names: list[str]) -> None:
        jobs = [self._jobs.pop(name) for name in names]
        if self._slurm:
            await asyncio.to_thread(slurm.cancel, [job.job_id for job in jobs])
        else:
            for job in jobs:
                await job.close()

    async def _submit(self) -> None:
        name, kind = f"varimp-{self._submitted + 1}", self._cluster.new_spec
        # The options name the TLS files already. dask-jobqueue would add them again, without quotes.
        job = kind["cls"](self._cluster.scheduler.address, name=name, **kind["options"] | {"security": None})
        await job.start()
        self._jobs[name] = job
        self._submitted += 1

    async def _keep(self, count: int, ended: list[str]) -> None:
        """Cancel the jobs that have ended, and submit or cancel others until there are `count`."""
        self._wanted = count
        async with self._changing:  # Ctrl-C can come while a job is being submitted
            await self._cancel(ended if count else list(self._jobs))
            while len(self._jobs) < self._wanted and time.monotonic() >= self._submitting.until:
                await self._submit()

    def tend(self) -> None:
        ended = self._ended(time.monotonic())
        if self._stillborn >= _STILLBORN_ROUNDS * self._wanted:
            raise RunError(f"The queue's jobs keep ending before they connect. {self.advice}")
        try:
            self._cluster.sync(self._keep, self._wanted, ended)
        except (OSError, RuntimeError) as error:
            cause = " ".join(str(error).rpartition("stderr:")[2].split())
            refusal = f"{self._file.name}: the queue system did not take a job: {cause}"
            if not self._submitted:
                raise RunError(refusal) from None
            # A busy controller or a full queue is worth another try.
            self._submitting.pause(time.monotonic())
            if refusal not in self._refusals:
                self._refusals.add(refusal)
                self._say(f"{refusal}. The run goes on, and tries again later.")
