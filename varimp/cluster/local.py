"""The default cluster: a scheduler and a worker inside this process, with no port at all."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
from distributed import Client, Scheduler, SpecCluster, Worker
from distributed.comm.addressing import get_address_host, unparse_host_port
from distributed.comm.inproc import global_manager
from distributed.utils import get_ip

from varimp.usercode.helper_pool import end_abandoned_helpers

SHORT_LOGS = {"distributed.admin.low-level-log-length": 10}
"""A scheduler would keep its last 1,000 messages to each worker, with the jobs in them: 14 MB a worker."""

_QUIET = {
    **SHORT_LOGS,
    # Memory is the operating system's to manage: a paused worker would wait for ever.
    **{f"distributed.worker.memory.{limit}": False for limit in ("target", "spill", "pause", "terminate")},
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.worker-ttl": None,
    # Watching the event loop 50 times a second would take a twentieth of a core.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.limit": "1h",
}


class _NoWebServer:
    """Dask serves its status pages to anyone who can reach it, even with the dashboard off."""

    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        pass


class PrivateScheduler(_NoWebServer, Scheduler):
    pass


class PrivateWorker(_NoWebServer, Worker):
    def __init__(self, scheduler_ip: str, **options: Any) -> None:
        # Left to itself, a queue's worker listens on every interface, and tells the scheduler its address
        # towards the internet. On a node with no route there, that is loopback.
        if scheduler_ip.startswith("tls://") and not (options.get("host") or options.get("interface")):
            options["host"] = unparse_host_port(get_ip(get_address_host(scheduler_ip)))
        super().__init__(scheduler_ip, **options)

    async def close(self, *arguments: Any, **options: Any) -> Any:
        # After Ctrl-C, the jobs in flight are not waited for.
        options["executor_wait"] = False
        try:
            return await super().close(*arguments, **options)
        finally:
            end_abandoned_helpers()


@contextmanager
def local_client(threads: int) -> Iterator[Client]:
    # Otherwise Dask looks up a route to a public address, just to name its in-process queues.
    global_manager._ip = global_manager._ip or "127.0.0.1"
    scheduler = {"cls": PrivateScheduler, "options": {"protocol": "inproc://", "port": 0, "dashboard": False}}
    worker = {"cls": PrivateWorker, "options": {"protocol": "inproc://", "nthreads": threads}}
    with (
        dask.config.set(_QUIET),
        SpecCluster({"0": worker}, scheduler, silence_logs=logging.CRITICAL) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
