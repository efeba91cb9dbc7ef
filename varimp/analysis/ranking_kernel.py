"""Ranks with ties, and the statistics that compare two rankings, with one replication in each lane.

Plain input comes as rows, in runs of equal length: a condition's replications. Each run starts a new block,
and its spare lanes hold NaN, as whatever is undefined does. Rankings are (method, block, predictor, lane).
"""

import math

import numpy as np

from varimp.base.arrays import Floats, Integers
from varimp.jit.compiled import inline_step, kernel, step
from varimp.jit.lanes import read_lanes
from varimp.jit.memory import scratch_array
from varimp.jit.vectors import LANES, Mask, Vector, Vectors, any_lane, scratch, spread, vectors_in, where
from varimp.numerics.ranks import ABSOLUTE_TIE, RELATIVE_TIE

AGREEMENT = (
    "kendall_tau",
    "spearman_rho",
    "same_top",
    "top_k_overlap",
    "same_order",
    "reversed_pairs",
    "reversals_that_matter",  # a count, to be weighed by that of all reversals
    "rms_difference",
    "max_difference",
    "reversals",
)
STATISTICS = len(AGREEMENT)
TAU, RHO, TOP, OVERLAP, ORDER, REVERSED, MATTER, RMS, LARGEST, REVERSALS = range(STATISTICS)


@step
def read_block(rows: Floats, run: int, block: int, target: Floats) -> None:
    """One block of (row, item) into (item, lane), with NaN in spare lanes."""
    runs_before, blocks_before = divmod(block, -(-run // LANES))
    first, end = runs_before * run + blocks_before * LANES, (runs_before + 1) * run
    read_lanes(rows, first, end - 1, vectors_in(target))
    for lane in range(end - first, LANES):
        for item in range(len(target)):
            target[item, lane] = math.nan


@inline_step
def one_if(mask: Mask) -> Vector:
    return where(mask, 1.0, 0.0)


@inline_step
def larger(first: Vector, second: Vector) -> Vector:
    return where(first > second, first, second)


@inline_step
def smaller(first: Vector, second: Vector) -> Vector:
    return where(first < second, first, second)


@step
def _rank(scores: Vectors, size: int, ranks: Vectors, tied: Vectors) -> None:
    """Mean ranks from 1 for the largest score, and the size of each tie."""
    largest = unknown = pairs_apart = spread(0.0)
    for j in range(size):
        largest = larger(largest, abs(scores[j]))
        unknown *= scores[j]
    margin = RELATIVE_TIE * largest + ABSOLUTE_TIE
    for j in range(size):
        above, high = unknown, scores[j] + margin
        for k in range(size):
            above += one_if(scores[k] > high)
        ranks[j], tied[j] = above + 1, unknown + 1
        pairs_apart += above
    if any_lane(pairs_apart < size * (size - 1) / 2):
        for j in range(size):
            others, low = size - ranks[j], scores[j] - margin
            for k in range(size):
                others -= one_if(scores[k] < low)
            ranks[j] += others / 2
            tied[j] += others


@kernel
def rank_blocks(rows: Floats, run: int, out: Floats) -> None:
    """Fill four arrays: scores, ranks, sizes of ties, and shares of the absolute total."""
    size = rows.shape[1]
    for block in range(out.shape[1]):
        read_block(rows, run, block, out[0, block])
        scores, shares, total = vectors_in(out[0, block]), vectors_in(out[3, block]), spread(0.0)
        _rank(scores, size, vectors_in(out[1, block]), vectors_in(out[2, block]))
        for j in range(size):
            total += abs(scores[j])
        for j in range(size):
            shares[j] = where(total > ABSOLUTE_TIE, scores[j] / total, math.nan)


@inline_step
def part_of_top(rank: Vector, tied: Vector, count: int) -> Vector:
    """How far a predictor belongs to the top `count`: a tie across the edge shares the places left."""
    part = (count - rank + (tied + 1) / 2) / tied
    return where(part > 1, 1.0, larger(part, spread(0.0)))


@inline_step
def is_top(rank: Vector, tied: Vector) -> Mask:
    return 2 * rank == tied + 1


@inline_step
def _compare_pairs(
    a: Vectors, b: Vectors, size: int, sizes: Vectors, tolerance: float, untied: Vector, out: Vectors
) -> None:
    """`untied` is the product of the two rankings' counts of pairs without a tie."""
    alike = opposed = matter = 0.0 * untied
    for j in range(size):
        for k in range(j):
            direction = (a[j] - a[k]) * (b[j] - b[k])
            alike += one_if(direction > 0)
            opposed += one_if(direction < 0)
            matter += one_if((direction < 0) & (abs(sizes[j] - sizes[k]) > tolerance))
    out[TAU] = (alike - opposed) / math.sqrt(untied)
    out[REVERSED] = opposed / (size * (size - 1) / 2)
    out[MATTER] = matter
    out[REVERSALS] = opposed


@inline_step
def _compare_ranks(
    a: Vectors, b: Vectors, size: int, tied_a: Vectors, tied_b: Vectors, top: int, out: Vectors
) -> Vector:
    """Returns what `_compare_pairs` calls `untied`."""
    middle, unknown = (size + 1) / 2, 0.0 * a[0] * b[0]
    untied_a = untied_b = product = spread_a = spread_b = overlap = unknown
    same_top = same_order = unknown + 1
    for j in range(size):
        untied_a += (size - tied_a[j]) / 2
        untied_b += (size - tied_b[j]) / 2
        from_a, from_b = a[j] - middle, b[j] - middle
        product += from_a * from_b
        spread_a += from_a * from_a
        spread_b += from_b * from_b
        same_order *= one_if(a[j] == b[j])
        same_top *= one_if(one_if(is_top(a[j], tied_a[j])) == one_if(is_top(b[j], tied_b[j])))
        overlap += smaller(part_of_top(a[j], tied_a[j], top), part_of_top(b[j], tied_b[j], top))
    out[RHO] = product / math.sqrt(spread_a * spread_b)
    out[TOP] = same_top
    out[OVERLAP] = overlap / top
    out[ORDER] = same_order
    return untied_a * untied_b


@inline_step
def _compare_sizes(a: Vectors, b: Vectors, size: int, out: Vectors) -> None:
    squares = largest = 0.0 * out[ORDER]
    for j in range(size):
        gap = abs(a[j] - b[j])
        squares += gap * gap
        largest = larger(largest, gap)
    out[RMS] = math.sqrt(squares / size)
    out[LARGEST] = largest + 0.0 * squares


@kernel
def compare_blocks(
    ranks: Floats, tied: Floats, sizes: Floats, pairs: Integers, top: int, tolerance: float, out: Floats
) -> None:
    """Fill (statistic, pair, block, lane) with the AGREEMENT of pairs of methods."""
    size, own = ranks.shape[2], scratch(STATISTICS)
    for block in range(ranks.shape[1]):
        for pair in range(len(pairs)):
            first, second = (pairs[pair, 0], block), (pairs[pair, 1], block)
            a, b, sizes_b = vectors_in(ranks[first]), vectors_in(ranks[second]), vectors_in(sizes[second])
            untied = _compare_ranks(a, b, size, vectors_in(tied[first]), vectors_in(tied[second]), top, own)
            _compare_pairs(a, b, size, sizes_b, tolerance, untied, own)
            _compare_sizes(vectors_in(sizes[first]), sizes_b, size, own)
            for statistic in range(STATISTICS):
                vectors_in(out[statistic, pair])[block] = own[statistic]


@kernel
def pick_leaders(keys: Floats, run: int, values: Floats, out: Floats) -> None:
    """From (method, block, predictor, lane), the values of the predictors with the largest keys, in order.

    `out` is (place, method, block, lane). Equal keys keep their order, and NaN picks NaN.
    """
    size, own_keys = keys.shape[1], scratch_array((keys.shape[1], LANES), np.float64)
    left = vectors_in(own_keys)
    for block in range(values.shape[1]):
        read_block(keys, run, block, own_keys)
        for place in range(len(out)):
            largest, leader = spread(-math.inf), spread(math.nan)
            for j in range(size):
                leader = where(left[j] > largest, j, leader)
                largest = where(left[j] > largest, left[j], largest)
            for j in range(size):
                left[j] = where(leader == j, math.nan, left[j])
            for method in range(len(values)):
                own, picked = vectors_in(values[method, block]), spread(math.nan)
                for j in range(size):
                    picked = where(leader == j, own[j], picked)
                vectors_in(out[place, method])[block] = picked


@kernel
def count_places(ranks: Floats, tied: Floats, method: int, reference: int, counts: Integers) -> None:
    """Count the predictors of (method, any) by their places under two methods, up to the last that fits."""
    last = len(counts) - 1.0
    for each in range(ranks.shape[1]):
        own = ranks[method, each] - (tied[method, each] + 1) / 2
        other = ranks[reference, each] - (tied[reference, each] + 1) / 2
        if own + other >= 0:  # not NaN
            counts[int(min(own, last)), int(min(other, last))] += 1
