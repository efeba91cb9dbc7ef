"""Draws with replacement, counted as they are made."""

from varimp.base.arrays import Keys
from varimp.jit.compiled import kernel
from varimp.numerics.moments import Counts
from varimp.numerics.random_kernel import below


@kernel
def count_draws(streams: Keys, counts: Counts) -> None:
    """Adds to each row of counts (stream, unit) as many draws as there are units."""
    for place in range(len(streams)):
        stream, own = streams[place], counts[place]
        for _ in range(len(own)):
            own[below(stream, len(own))] += 1
