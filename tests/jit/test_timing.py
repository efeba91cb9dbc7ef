"""A method is charged for its own work alone, on any clock."""

import gc
import subprocess
import sys
import time

import pytest

import varimp.jit.compiled  # noqa: F401  (it listens to numba)
from varimp.base import stopwatch
from varimp.base.stopwatch import timed
from varimp.usercode.helper_pool import call_in_helper

TICK = 1 / 64


@pytest.fixture
def clocks(monkeypatch):
    """Clocks that advance only when told to. Processor time comes in ticks, as on Windows."""

    class Clocks:
        passed = used = 0.0

        def work(self, seconds):
            self.passed, self.used = self.passed + seconds, self.used + seconds

    now = Clocks()
    monkeypatch.setattr(time, "perf_counter", lambda: now.passed)
    monkeypatch.setattr(time, "thread_time", lambda: now.used // TICK * TICK)
    monkeypatch.setattr(stopwatch, "_tick", stopwatch._tick.__wrapped__)
    return now


def test_coarse_clock_still_times_short_work_and_leaves_out_waiting(clocks):
    for seconds in (2e-6, 1e-3, 0.014, 0.02, 0.5) * 3:
        with timed() as watch:
            clocks.work(seconds)
        assert watch.seconds == pytest.approx(seconds)
    with timed() as watch:
        clocks.work(0.5)
        clocks.passed += 10
    assert watch.seconds == pytest.approx(0.5, abs=2 * TICK)


def test_collecting_garbage_and_compiling_are_not_charged(clocks):
    from numba.core.compiler_lock import global_compiler_lock

    class Garbage:
        def __init__(self):
            self.itself = self

        def __del__(self):
            clocks.work(5)

    callbacks = list(gc.callbacks)
    with timed() as watch:
        clocks.work(1)
        with global_compiler_lock:
            Garbage()
            gc.collect(0)
            clocks.work(7)
        Garbage()
        gc.collect(0)
        clocks.work(2)
    assert (clocks.used, watch.seconds) == (20, 3)
    assert gc.callbacks == callbacks


def test_helpers_time_counts_with_that_of_the_processes_that_it_awaits():
    spin = "import time\nwhile time.process_time() < 0.2: pass"
    with timed() as watch:
        call_in_helper(subprocess.check_call, [sys.executable, "-c", spin])
    assert watch.seconds >= 0.17
