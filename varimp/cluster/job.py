"""A job, and what a worker checks before it computes or writes anything."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Lock

from distributed import get_worker
from threadpoolctl import ThreadpoolController

from varimp.cluster.cancelling import until_cancelled
from varimp.cluster.saving import compute_and_save
from varimp.store.store import Store
from varimp.study.plan.plan import Block, Chunk, Layout
from varimp.usercode.helper_pool import call_elsewhere

_MOST_THREADS = 4  # beyond this, the Python between kernels would queue for the GIL


class _SerialAlgebra:
    """Holds BLAS to one thread while any job runs: more crowd the cores and can change last digits."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._jobs = 0
        self._libraries: ThreadpoolController | None = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            self._jobs += 1
            if self._jobs == 1:
                self._libraries = self._libraries or ThreadpoolController()
                self._limits = self._libraries.limit(limits=1)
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
    segment: Layout
    chunk: Chunk
    work: Callable[[], Block]
    seconds: float

    def run(self) -> str | None:
        """Returns why this worker is unfit, where it is."""
        task = partial(compute_and_save, self.work, Store(self.store), self.segment, self.chunk)
        with until_cancelled():
            if get_worker().state.nthreads > _MOST_THREADS:
                saved = call_elsewhere(task)
            else:
                with _serial_algebra():
                    saved = task()
        return None if saved else f"it does not see the store {self.store}"
