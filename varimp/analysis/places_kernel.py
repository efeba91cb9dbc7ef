"""Predictors told apart by their places in an order, with one replication in each lane."""

import math

from varimp.analysis.lanes_kernel import read_block
from varimp.base.arrays import Floats, Integers
from varimp.jit.compiled import kernel
from varimp.jit.vectors import spread, vectors_in, where


@kernel
def pick_leaders(keys: Floats, run: int, values: Floats, room: Floats, out: Floats) -> None:
    """From (series, block, predictor, lane), the values of the predictors with the largest keys, in order.

    Keys come as runs of rows. Equal ones keep their order, and NaN picks NaN.
    """
    size, left = keys.shape[1], vectors_in(room)
    for block in range(values.shape[1]):
        read_block(keys, run, block, room)
        for place in range(out.shape[2]):
            largest, leader = spread(-math.inf), spread(math.nan)
            for j in range(size):
                leader = where(left[j] > largest, j, leader)
                largest = where(left[j] > largest, left[j], largest)
            for j in range(size):
                left[j] = where(leader == j, math.nan, left[j])
            for series in range(len(values)):
                own, picked = vectors_in(values[series, block]), spread(math.nan)
                for j in range(size):
                    picked = where(leader == j, own[j], picked)
                vectors_in(out[series, block])[place] = picked


@kernel
def count_places(ranks: Floats, tied: Floats, method: int, reference: int, counts: Integers) -> None:
    """Count the predictors of (method, any) by their places under two methods, up to the last that fits."""
    last = len(counts) - 1.0
    for each in range(ranks.shape[1]):
        own = ranks[method, each] - (tied[method, each] + 1) / 2
        other = ranks[reference, each] - (tied[reference, each] + 1) / 2
        if own + other >= 0:  # not NaN
            counts[int(min(own, last)), int(min(other, last))] += 1
