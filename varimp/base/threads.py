"""Threads for kernels, which release the GIL, and how one learns that nobody wants its result any more."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from threading import Event
from typing import TypeVar

from varimp.base.cores import usable_cores
from varimp.base.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")
Sign = Callable[[], bool]

_signs: ContextVar[tuple[Sign, ...]] = ContextVar("signs", default=())


@contextmanager
def abandoned_when(*signs: Sign) -> Iterator[None]:
    """Helpers that work for this block are ended once any of these is true. Another thread asks them."""
    token = _signs.set((*_signs.get(), *signs))
    try:
        yield
    finally:
        _signs.reset(token)


def signs_of_abandonment() -> tuple[Sign, ...]:
    return _signs.get()


def thread_count(workers: int | None) -> int:
    """The caller's choice, or else the number of cores that this process may use."""
    if workers is None:
        return usable_cores()
    if not isinstance(workers, Integral) or workers < 1:
        raise InputError(
            f"workers is {workers!r}. Give a whole number from 1, or leave it out to use every core."
        )
    return int(workers)


def map_in_order(function: Callable[[Task], Result], tasks: Iterable[Task], threads: int) -> Iterator[Result]:
    """Like `map`. Few tasks are handed out ahead, so memory stays flat and Ctrl-C waits only for those."""
    if threads <= 1:
        yield from map(function, tasks)
        return
    over, signs = Event(), signs_of_abandonment()

    def while_wanted(task: Task) -> Result:
        with abandoned_when(over.is_set, *signs):
            return function(task)

    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[Result]] = deque()
        try:
            for task in tasks:
                ahead.append(pool.submit(while_wanted, task))
                if len(ahead) == 2 * threads:
                    yield ahead.popleft().result()
            yield from (future.result() for future in ahead)
        finally:
            over.set()
