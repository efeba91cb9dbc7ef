"""What a suite describes, and how calls and commands are timed."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

_TURN_SECONDS = 0.25
_CORES = sorted(os.sched_getaffinity(0))

Call = Callable[[], object]


class Seconds(float):
    """What a call returns if only a part of its time counts, or if it does a known share of the work."""


@dataclass(frozen=True)
class Larger:
    """Our side at ten times the size."""

    of: str  # what there is ten times as much of
    prepare: Callable[[], Call]  # makes the input, which is not timed


@dataclass(frozen=True)
class Comparison:
    work: str
    peer: str
    ours: Call
    theirs: Call
    target: float | None  # the least ratio of the peer's time to ours
    larger: Larger | None = None
    cores: int = 1
    rounds: int = 3
    most_bytes: float | None = None


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Threads and processes that start within this block inherit the limit."""
    os.sched_setaffinity(0, _CORES[-count:])
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, _CORES)


def seconds_of(call: Call) -> float:
    start = time.perf_counter()
    result = call()
    return result if isinstance(result, Seconds) else time.perf_counter() - start


def fastest(call: Call) -> float:
    """The best time of one or more calls that fill a turn."""
    times = [seconds_of(call)]
    while sum(times) < _TURN_SECONDS:
        times.append(seconds_of(call))
    return min(times)


def python(*arguments: object, **environment: str) -> str:
    """Run a new interpreter in an empty folder. Returns its standard output."""
    command = [sys.executable, "-P", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
        )
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def varimp_command(*arguments: object) -> None:
    python("-m", "varimp", *arguments)
