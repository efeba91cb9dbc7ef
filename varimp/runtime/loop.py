"""Runs jobs on a Dask cluster, a few more at a time than it has threads."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from queue import Empty, SimpleQueue
from threading import Lock

from distributed import Client, Future, KilledWorker
from threadpoolctl import threadpool_limits

from varimp.core.errors import RunError, reason_of
from varimp.runtime.store import Store
from varimp.study.plan import Block, Chunk

WORKER_WAIT_SECONDS = 600

_POLL_SECONDS = 1.0
_ERRORS_IN_A_ROW = 10


class _SerialAlgebra:
    """Holds BLAS to one thread while any job runs: more crowd the cores and can change last digits."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._jobs = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            self._jobs += 1
            if self._jobs == 1:
                self._limits = threadpool_limits(1)
        try:
            yield
        finally:
            with self._lock:
                self._jobs -= 1
                if self._jobs == 0:
                    self._limits.restore_original_limits()


_serial_algebra = _SerialAlgebra()


@dataclass(frozen=True)
class Job:
    """Computes one block and stores it. Running it twice does no harm."""

    store: str
    segment: str
    chunk: Chunk
    work: Callable[[], Block]
    seconds: float

    def run(self) -> None:
        with _serial_algebra():
            block = self.work()
        Store(self.store).write(self.segment, self.chunk, block)


class _Threads:
    """The cluster's thread count, asked for now and then."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._count = 0
        self._asked = -_POLL_SECONDS
        self._last_seen = time.monotonic()

    def count(self) -> int:
        now = time.monotonic()
        if now - self._asked >= _POLL_SECONDS:
            try:
                self._asked, self._count = now, sum(self._client.nthreads().values())
            except (OSError, RuntimeError, AttributeError) as error:
                raise RunError(f"The Dask scheduler is gone ({reason_of(error)}).") from None
        if self._count:
            self._last_seen = now
        elif now - self._last_seen > WORKER_WAIT_SECONDS:
            raise RunError(f"The cluster has had no workers for {WORKER_WAIT_SECONDS // 60} minutes.")
        return self._count


def run_jobs(client: Client, jobs: Iterable[Job], advance: Callable[[float], None]) -> list[str]:
    """Run the jobs, and return why some stay pending. `advance` gets each one's estimated seconds."""
    waiting = iter(jobs)
    running: dict[Future[None], float] = {}
    finished: SimpleQueue[Future[None]] = SimpleQueue()
    threads = _Threads(client)
    problems: dict[str, None] = {}
    errors_in_a_row = 0
    try:
        while True:
            room = 2 * threads.count() + 2 - len(running) if errors_in_a_row < _ERRORS_IN_A_ROW else 0
            for job in islice(waiting, max(room, 0)):
                future = client.submit(job.run, key=f"varimp-{uuid.uuid4().hex}")
                future.add_done_callback(finished.put)
                running[future] = job.seconds
            if not running:
                return list(problems)
            try:
                future = finished.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            seconds = running.pop(future)
            if future.status == "finished":
                errors_in_a_row = 0
                advance(seconds)
            elif future.status == "error" and isinstance(future.exception(), KilledWorker):
                problems["workers died while they ran them"] = None
            else:
                errors_in_a_row += 1
                problems[
                    reason_of(future.exception()) if future.status == "error" else "they were cancelled"
                ] = None
            future.release()
    finally:
        for future in running:
            future.release()
