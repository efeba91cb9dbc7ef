"""The memory that a call needs, from Linux's high-water marks of resident memory."""

import ctypes
import gc
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event

import pyarrow as pa

from benchmarks.timing import Call, seconds_of

_POLL_SECONDS = 0.05
_SELF = Path("/proc/self")


def _high_water(process: Path) -> int:
    with suppress(OSError):  # it may just have ended
        if found := re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text()):
            return 1024 * int(found[1])
    return 0


def _children() -> set[Path]:
    numbers = []
    for listing in _SELF.glob("task/*/children"):
        with suppress(OSError):
            numbers += listing.read_text().split()
    return {Path("/proc", number) for number in numbers}


def _start_afresh() -> None:
    """Hand freed memory back, or the call would reuse it unseen."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
    (_SELF / "clear_refs").write_text("5")


def _watch_commands(earlier: set[Path], finished: Event) -> int:
    most = 0
    while not finished.wait(_POLL_SECONDS):
        most = max(most, sum(map(_high_water, _children() - earlier)))
    return most


def seconds_and_bytes(call: Call) -> tuple[float, int]:
    """One call's time, and the most that it added to this process plus all of any command that it ran."""
    _start_afresh()
    before, finished = _high_water(_SELF), Event()
    with ThreadPoolExecutor(1) as pool:
        commands = pool.submit(_watch_commands, _children(), finished)
        try:
            seconds = seconds_of(call)
        finally:
            finished.set()
    return seconds, max(_high_water(_SELF) - before, 0) + commands.result()
