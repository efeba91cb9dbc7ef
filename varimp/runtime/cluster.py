"""Dask clusters: a private one on this machine, or one that the user names."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, Nanny, Scheduler, Security, SpecCluster, Worker
from distributed.comm.inproc import global_manager

from varimp.core.errors import RunError, reason_of
from varimp.core.threads import thread_count

_LOOPBACK = "127.0.0.1"
_QUIET = {
    # Memory is the operating system's to manage: a paused worker would wait for ever.
    **{f"distributed.worker.memory.{limit}": False for limit in ("target", "spill", "pause", "terminate")},
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.worker-ttl": None,
    "distributed.admin.tick.limit": "1h",
}


class _NoWebServer:
    """Dask serves its status pages to anyone on the machine, even with the dashboard off."""

    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        pass


class _PrivateScheduler(_NoWebServer, Scheduler):
    pass


class _PrivateWorker(_NoWebServer, Worker):
    async def close(self, *arguments: Any, **options: Any) -> Any:
        # After Ctrl-C, the jobs in flight are not waited for.
        options["executor_wait"] = False
        return await super().close(*arguments, **options)


def _specification(workers: int, processes: bool) -> dict[str, Any]:
    if processes:
        network: dict[str, Any] = {"protocol": "tls", "host": _LOOPBACK, "security": Security.temporary()}
        options = {"nthreads": 1, "worker_class": _PrivateWorker, "silence_logs": logging.CRITICAL}
        members = {number: {"cls": Nanny, "options": network | options} for number in range(workers)}
    else:
        # Otherwise Dask looks up a route to a public address, just to name its in-process queues.
        global_manager._ip = global_manager._ip or _LOOPBACK
        network = {"protocol": "inproc://"}
        members = {0: {"cls": _PrivateWorker, "options": network | {"nthreads": workers}}}
    scheduler = {"cls": _PrivateScheduler, "options": network | {"port": 0, "dashboard": False}}
    return {"scheduler": scheduler, "workers": members, "security": network.get("security")}


@contextmanager
def local_client(workers: int, processes: bool) -> Iterator[Client]:
    """Threads of this process, with no port; or processes that talk over loopback with temporary keys."""
    with (
        dask.config.set(_QUIET),
        SpecCluster(**_specification(workers, processes), silence_logs=logging.CRITICAL) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def remote_client(address: str) -> Iterator[Client]:
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise RunError(f"No Dask scheduler answers at {address}: {reason_of(error)}") from None
    with client:
        yield client


@dataclass(frozen=True)
class Where:
    """Where jobs run: on a given client or scheduler, in a queue system, or else on this machine."""

    client: Client | str | None = None
    cluster: str | os.PathLike[str] | None = None  # a file of settings for a queue system
    workers: int | None = None

    def connect(self, jobs: int, processes: bool = False) -> AbstractContextManager[Client]:
        if self.client is not None:
            return remote_client(self.client) if isinstance(self.client, str) else nullcontext(self.client)
        # Dask's count also heeds a container's quota of cores.
        return local_client(
            min(thread_count(self.workers) if self.workers is not None else CPU_COUNT, jobs), processes
        )
