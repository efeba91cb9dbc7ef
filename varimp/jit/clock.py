"""A method's time. It leaves out compiling and collecting garbage, which fall on whoever comes first."""

import gc
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from varimp.base.stopwatch import Stopwatch, pause_timing, resume_timing, running


class _Compiling(event.Listener):  # type: ignore[misc]
    """numba's lock covers compiling and loading from the cache."""

    def on_start(self, _: object) -> None:
        pause_timing()

    def on_end(self, _: object) -> None:
        resume_timing()


event.register("numba:compiler_lock", _Compiling())

_timing: set[Stopwatch] = set()
_lock = threading.Lock()


def _on_collection(phase: str, _: object) -> None:
    (pause_timing if phase == "start" else resume_timing)()


@contextmanager
def timed() -> Iterator[Stopwatch]:
    """This thread's processor time, and its helper processes'. Read `seconds` afterwards."""
    watch = Stopwatch(time.thread_time)
    # Python drops a Ctrl-C that arrives within such a callback, so it stays no longer than it is needed.
    with _lock:
        if not _timing:
            gc.callbacks.append(_on_collection)
        _timing.add(watch)
    try:
        with running(watch):
            yield watch
    finally:
        with _lock:
            _timing.remove(watch)
            if not _timing:
                gc.callbacks.remove(_on_collection)
