"""Processor time for a piece of work, without the stretches that say nothing about it."""

import gc
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

_COARSE_TICK = 1 / 64


@cache
def _tick() -> float:
    """Windows and some sandboxes advance processor time in coarse ticks, yet report a fine resolution."""
    return _COARSE_TICK if len({time.thread_time() for _ in range(200)}) <= 2 else 0.0


class Stopwatch:
    """Processor time is right only to a tick, so within that margin the time that has passed stands in."""

    def __init__(self, processor_time: Callable[[], float]) -> None:
        self._processor_time, self._tick = processor_time, _tick()
        self.seconds = 0.0
        self._pauses = 1

    def resume(self) -> None:
        if self._pauses == 1:
            self._since = time.perf_counter(), self._processor_time()
        self._pauses -= 1

    def pause(self) -> None:
        self._pauses += 1
        if self._pauses == 1:
            used = self._processor_time() - self._since[1]
            passed = time.perf_counter() - self._since[0]
            self.seconds += min(passed, used + self._tick) if self._tick else used


class _Running(threading.local):
    watches: tuple[Stopwatch, ...] = ()


_running = _Running()


@contextmanager
def running(watch: Stopwatch) -> Iterator[Stopwatch]:
    outer = _running.watches
    watch.resume()
    _running.watches = (*outer, watch)
    try:
        yield watch
    finally:
        _running.watches = outer
        watch.pause()


def pause_timing() -> None:
    """For the stopwatches of this thread."""
    for watch in _running.watches:
        watch.pause()


def resume_timing() -> None:
    for watch in _running.watches:
        watch.resume()


@contextmanager
def untimed() -> Iterator[None]:
    pause_timing()
    try:
        yield
    finally:
        resume_timing()


def add_time(seconds: float) -> None:
    """Count what another process has spent for this thread."""
    for watch in _running.watches:
        watch.seconds += seconds


_timing: set[Stopwatch] = set()
_lock = threading.Lock()


def _on_collection(phase: str, _: object) -> None:
    (pause_timing if phase == "start" else resume_timing)()


@contextmanager
def timed() -> Iterator[Stopwatch]:
    """This thread's processor time, and its helper processes'. Read `seconds` afterwards.

    It leaves out compiling and collecting garbage, which fall on whoever comes first.
    """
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
