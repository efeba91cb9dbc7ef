"""How a thread that waits for a helper process learns that nobody wants its result any more."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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
