"""Put a category's levels in an order for each tree, from the tree's bag alone.

An order by mean outcome would let a category of pure noise fit much of the bag, and leave little for the
real drivers. So a level's mean counts as far as it is reliable, and chance decides the rest:

    key = B · (the level's mean − the bag's mean) / τ + (1 − B) · a standard normal number
    B = τ² / (τ² + σ² · Σw² / (Σw)²)

The sums are over the level's weights in the bag. τ² and σ² are the variances between and within levels, by
the analysis of variance. A level that the bag lacks has B = 0, and so has every level where τ² = 0.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from varimp.base.arrays import Floats, Integers, Keys
from varimp.jit.compiled import inline_step, kernel
from varimp.jit.instructions import add_at
from varimp.jit.memory import scratch_array
from varimp.methods.forest.cut_kernel import Counts
from varimp.numerics.random_kernel import normal

_WEIGHT, _TOTAL, _SQUARED_WEIGHTS, _SQUARES = _TERMS = range(4)
_TERM_COUNT = len(_TERMS)
_MOST_RELIABLE = 1 - 1e-9  # so that chance also orders equal means, and no keys tie


class Observations(NamedTuple):
    """The independent parts of a category's levels: rows, or a cluster's rows of one level."""

    row: Integers  # any of its own, as they enter a bag together
    level: Integers
    weight: Floats
    mean: Floats


@inline_step
def _sum_by_level(observed: Observations, bag: Counts, sums: Floats) -> None:
    for level in range(len(sums)):
        for term in range(_TERM_COUNT):
            sums[level, term] = 0.0
    for each in range(len(observed.row)):
        weight, mean = bag[uint64(observed.row[each])] * observed.weight[each], observed.mean[each]
        terms = weight, weight * mean, weight * weight, weight * mean * mean
        add_at(sums[uint64(observed.level[each])], uint64(0), terms)


@inline_step
def _variances(sums: Floats) -> tuple[float, float, float]:
    """The bag's mean, τ² and σ²: what gives the sums of squares between and within their expected sizes."""
    weight = total = squared_weights = squares = fitted = own_shares = squared_sizes = 0.0
    for level in range(len(sums)):
        size = sums[level, _WEIGHT]
        inverse = 1 / max(size, 1e-300)
        weight, total, squares = weight + size, total + sums[level, _TOTAL], squares + sums[level, _SQUARES]
        squared_weights += sums[level, _SQUARED_WEIGHTS]
        squared_sizes += size * size
        fitted += sums[level, _TOTAL] * sums[level, _TOTAL] * inverse
        own_shares += sums[level, _SQUARED_WEIGHTS] * inverse
    free_within, free_between = weight - own_shares, weight - squared_sizes / weight
    if min(free_within, free_between) < 1e-9 * weight:  # one observation in each level, or one level
        return 0.0, 0.0, 0.0
    within = max(squares - fitted, 0.0) / free_within
    by_chance = within * (own_shares - squared_weights / weight)
    return total / weight, max(fitted - total * total / weight - by_chance, 0.0) / free_between, within


@kernel
def draw_keys(observed: Observations, bags: Counts, streams: Keys, keys: Floats) -> None:
    """As (tree, level): the numbers that put the levels in order."""
    sums = scratch_array((keys.shape[1], _TERM_COUNT), np.float64)
    for tree in range(len(bags)):
        _sum_by_level(observed, bags[tree], sums)
        mean, between, within = _variances(sums)
        stream, scale = streams[tree], 1 / np.sqrt(between)
        for level in range(len(sums)):
            key, size = normal(stream), sums[level, _WEIGHT]
            if between * size * size > 0:
                spread = between * size * size
                reliable = _MOST_RELIABLE * spread / (spread + within * sums[level, _SQUARED_WEIGHTS])
                key += reliable * ((sums[level, _TOTAL] / size - mean) * scale - key)
            keys[tree, level] = key
