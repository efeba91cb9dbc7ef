"""Notes and the progress bar, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from varimp.base.text import duration

_LOG_SECONDS = 30
_SILENT_SECONDS = 60

_console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)


def note(text: str) -> None:
    _console.print(text)


class HangingHint:
    """Says once what to do about users' code without a time limit, when jobs take far longer than planned."""

    def __init__(self, functions: list[str], job_seconds: float) -> None:
        self._functions, self._patience = functions, max(_SILENT_SECONDS, 3 * job_seconds)

    def __call__(self, silent_seconds: float) -> None:
        if self._functions and silent_seconds > self._patience:
            note(
                f"No job has finished for {duration(silent_seconds)}. If {' or '.join(self._functions)} "
                "hangs, Ctrl-C stops it, and `time_limit` in the study bounds each call."
            )
            self._functions = []


class _Clock:
    """The time left, from the pace after the first job, which also waits for workers and compiling."""

    def __init__(self, total: float) -> None:
        self.total, self.done = total, 0.0
        self._first = (0.0, 0.0)

    def advance(self, work: float) -> None:
        if not self.done:
            self._first = time.monotonic(), work
        self.done += work

    def left(self) -> str:
        start, uncounted = self._first
        elapsed, remaining = time.monotonic() - start, max(self.total - self.done, 0)
        # Jobs that start together end together, so the first few say little about the pace.
        pace = (
            elapsed / (self.done - uncounted) if elapsed > uncounted / 2 and self.done > uncounted else None
        )
        return f"about {duration(max(remaining * pace, 1))} left" if pace else "estimating the time left"


@contextmanager
def progress_bar(total: float, shown: bool) -> Iterator[Callable[[float], None]]:
    """Yields the function that reports finished work. A log gets a line now and then instead of a bar."""
    clock = _Clock(total)
    live = _console.is_terminal or _console.is_jupyter
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    logged = time.monotonic() - _LOG_SECONDS + 5
    with Progress(*columns, console=_console, transient=True, disable=not (shown and live)) as bar:
        task = bar.add_task("starting", total=total)

        def advance(work: float) -> None:
            nonlocal logged
            clock.advance(work)
            bar.update(task, completed=clock.done, description=clock.left())
            if shown and not live and time.monotonic() - logged > _LOG_SECONDS:
                logged = time.monotonic()
                note(f"{clock.done / total:.0%}, {clock.left()}")

        yield advance
