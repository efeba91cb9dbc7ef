"""Times varimp and a peer in turns, so that both meet the same machine."""

import time
from collections.abc import Callable
from dataclasses import dataclass

_LEAST_ROUNDS = 3
_SECONDS_PER_SIDE = 1.5


@dataclass(frozen=True)
class Comparison:
    work: str
    peer: str
    ours: Callable[[], object]
    theirs: Callable[[], object]
    target: float


def _fastest(call: Callable[[], object], seconds: float) -> float:
    """The best time of one or more calls that last about this long together."""
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def best_times(comparison: Comparison) -> tuple[float, float]:
    """Our best time and the peer's, in seconds. Compiling happens in a call that is not timed."""
    comparison.ours()
    turn = _SECONDS_PER_SIDE / _LEAST_ROUNDS
    rounds = [
        (_fastest(comparison.ours, turn), _fastest(comparison.theirs, turn)) for _ in range(_LEAST_ROUNDS)
    ]
    return min(ours for ours, _ in rounds), min(theirs for _, theirs in rounds)
