"""Time that leaves out compiling, which happens once and says nothing about the work."""

import threading
import time

from numba.core import event

from varimp.core.elsewhere import delegated


class _Compiling(event.Listener, threading.local):  # type: ignore[misc]
    """Each thread's processor time under numba's lock, which covers compiling and loading from the cache."""

    depth = 0
    seconds = 0.0

    def on_start(self, _: object) -> None:
        self.depth += 1
        if self.depth == 1:
            self.seconds -= time.thread_time()

    def on_end(self, _: object) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.seconds += time.thread_time()


_compiling = _Compiling()
event.register("numba:compiler_lock", _compiling)


def working_time() -> float:
    """This thread's processor time, and its helper processes', without compiling."""
    return time.thread_time() - _compiling.seconds + delegated.seconds
