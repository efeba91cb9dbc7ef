"""Where jobs run, and the connection to that place."""

import asyncio
import logging
import os
import ssl
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from distributed import Client, Security
from distributed.comm.core import connect
from distributed.deploy.cluster import Cluster
from distributed.utils import silence_logging_cmgr

from varimp.base.errors import InputError, RunError, reason_of
from varimp.base.messages import option
from varimp.base.threads import thread_count
from varimp.cluster.local import local_client
from varimp.cluster.queue import Queue
from varimp.cluster.queue_file import QueueFile, read_queue_file
from varimp.cluster.tls import security_from

ClientInput = Client | Cluster | str | None

WAIT_SECONDS = 120.0
QUEUE_WAIT_SECONDS = 24 * 3600.0

_KNOCK_SECONDS = 30
_ANSWER_SECONDS = 60


def _to_standard_error(text: str) -> None:
    print(text, file=sys.stderr)


@dataclass(frozen=True)
class Connection:
    client: Client
    wait: float = WAIT_SECONDS  # how long the cluster may be without workers
    advice: str = "Start some, and run again to continue."  # for when it has been
    tend: Callable[[], None] = lambda: None  # called about once a second
    say: Callable[[str], None] = _to_standard_error

    def workers(self) -> dict[str, dict[str, Any]]:
        """What the scheduler knows of each worker, by its address."""
        self.tend()
        try:
            if self.client.status != "running" or self.client.scheduler is None:
                raise ConnectionError("the connection is closed")
            answer = self.client.sync(
                self.client.scheduler.identity, n_workers=-1, callback_timeout=_ANSWER_SECONDS
            )
        except (OSError, RuntimeError):
            raise RunError("The Dask scheduler is gone. Start it, and run again to continue.") from None
        return dict(answer["workers"])


def _check_usable(given: object) -> None:
    name = type(given).__name__
    if not isinstance(given, Client | Cluster):
        raise InputError(
            f"client is of the type {name}. Give a Dask Client, a Dask cluster or a scheduler's address."
        )
    if given.asynchronous:
        raise InputError(
            f"this {name} is asynchronous, and varimp would block the event loop that it needs. Make it "
            "without asynchronous=True, or call varimp in another thread, as asyncio.to_thread does."
        )
    if getattr(given.status, "name", given.status) in ("closing", "closed"):
        raise InputError(f"this {name} is closed. Make a new one, or leave client out to use this machine.")


@dataclass(frozen=True)
class Where:
    """On a given client, cluster or scheduler, in a queue system, or else on this machine."""

    client: ClientInput = None
    cluster: str | os.PathLike[str] | None = None  # a file of settings for a queue system
    workers: int | None = None
    keys: str | os.PathLike[str] | None = None  # a folder of TLS keys for a scheduler's address
    wait: float | None = None
    _queue: QueueFile | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        """Refuse what is wrong before a store is made."""
        chosen = {
            "a scheduler": self.client,
            "a cluster file": self.cluster,
            "a number of workers": self.workers,
        }
        if len(given := [name for name, value in chosen.items() if value is not None]) > 1:
            raise InputError(f"{given[0]} and {given[1]} both say where the work runs. Give one of them.")
        if not isinstance(self.client, str | None):
            _check_usable(self.client)
        if self.keys is not None and not isinstance(self.client, str):
            raise InputError("TLS keys are for a scheduler's address. Give that too.")
        if isinstance(self.client, str):
            certificate = self._security().get_tls_config_for_role("client")["ca_file"]
            if self.client.startswith("tls://") and not certificate:
                raise InputError(
                    f"{self.client} needs " + option("keys") + ", with the folder of the cluster's TLS keys."
                )
        thread_count(self.workers)
        if self.cluster is not None:
            object.__setattr__(self, "_queue", read_queue_file(self.cluster))

    def _security(self) -> Security:
        return Security() if self.keys is None else security_from(self.keys)

    def _remote(self, address: str, wait: float) -> Client:
        async def knock() -> None:
            options = self._security().get_connection_args("client")
            await (await connect(address, timeout=min(max(wait, 1), _KNOCK_SECONDS), **options)).close()

        try:
            # A Client that fails to connect holds up the interpreter's exit for a minute, so knock first.
            with ThreadPoolExecutor(1) as pool:
                pool.submit(asyncio.run, knock()).result()
            return Client(address, security=self._security(), set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            cause = error.__cause__ or error
            problem = reason_of(cause)
            if isinstance(cause, ssl.SSLCertVerificationError):
                problem = (
                    f"the one there has other TLS keys, or expired ones ({cause.verify_message}). "
                    "Start it and its workers with this run's keys."
                )
            raise RunError(f"No Dask scheduler answers at {address}: {problem}") from None

    @contextmanager
    def connect(self, jobs: int) -> Iterator[Connection]:
        """A new cluster is no larger than its `jobs` need."""
        wait = (QUEUE_WAIT_SECONDS if self._queue else WAIT_SECONDS) if self.wait is None else self.wait
        with ExitStack() as stack:
            if self._queue:
                queue = stack.enter_context(Queue.started(self._queue, jobs, _to_standard_error))
                yield Connection(
                    queue.client, wait, f"Its jobs may not have started. {queue.advice}", queue.tend
                )
            elif self.client is None:
                threads = min(thread_count(self.workers), jobs)
                yield Connection(stack.enter_context(local_client(threads)), wait)
            elif isinstance(self.client, str):
                stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
                yield Connection(stack.enter_context(self._remote(self.client, wait)), wait)
            elif isinstance(self.client, Cluster):
                yield Connection(stack.enter_context(Client(self.client, set_as_default=False)), wait)
            else:
                yield Connection(self.client, wait)
