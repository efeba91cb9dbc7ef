"""Predictors told apart by their places in an order, with one replication in each lane."""

import math

from varimp.core.arrays import Floats, Integers
from varimp.core.compiled import kernel
from varimp.core.vector_kernel import spread, vectors_in, where


@kernel
def pick_leaders(keys: Floats, fallback: Floats, values: Floats, out: Floats) -> None:
    """From (series, block, predictor, lane), the values of the predictors with the largest keys, in order.

    Equal keys keep their order. Where a key is NaN the fallback stands in, and without either `out` is NaN.
    """
    series, blocks, places, _ = out.shape
    size = keys.shape[1]
    for block in range(blocks):
        first, second = vectors_in(keys)[block * size :], vectors_in(fallback)[block * size :]
        last_key, last = spread(math.inf), spread(0.0)
        for place in range(places):
            best_key, best = spread(-math.inf), spread(math.nan)
            for j in range(size):
                key = where(first[j] == first[j], first[j], second[j])
                leads = ((key < last_key) | ((key == last_key) & (last < j))) & (key > best_key)
                best_key, best = where(leads, key, best_key), where(leads, j, best)
            last_key, last = best_key, best
            for own in range(block, series * blocks, blocks):
                picked = spread(math.nan)
                for j in range(size):
                    picked = where(best == j, vectors_in(values)[own * size + j], picked)
                vectors_in(out)[own * places + place] = picked


@kernel
def count_places(ranks: Floats, tied: Floats, method: int, reference: int, counts: Integers) -> None:
    """Count the predictors of (method, any) by their places under two methods, up to the last that fits."""
    last = len(counts) - 1.0
    for each in range(ranks.shape[1]):
        own = ranks[method, each] - (tied[method, each] + 1) / 2
        other = ranks[reference, each] - (tied[reference, each] + 1) / 2
        if own + other >= 0:  # not NaN
            counts[int(min(own, last)), int(min(other, last))] += 1
