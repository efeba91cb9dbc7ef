"""Ranks with ties, and the statistics that compare two rankings, with one replication in each lane.

Scores come as runs of rows. All other arrays are (block, predictor or statistic, lane).
What is undefined is NaN.
"""

import math

from varimp.analysis.lanes_kernel import read_block
from varimp.base.arrays import Floats, Integers
from varimp.jit.compiled import inline_step, kernel, step
from varimp.jit.vectors import Mask, Vector, Vectors, any_lane, spread, vectors_in, where
from varimp.numerics.ranks import ABSOLUTE_TIE, RELATIVE_TIE

AGREEMENT = (
    "kendall_tau",
    "spearman_rho",
    "same_top",
    "top_k_overlap",
    "same_order",
    "reversed_pairs",
    "reversals_that_matter",
    "rms_difference",
    "max_difference",
)
# MATTER is a count, to be weighed by the count of all REVERSALS.
TAU, RHO, TOP, OVERLAP, ORDER, REVERSED, MATTER, RMS, LARGEST, REVERSALS = range(len(AGREEMENT) + 1)


@inline_step
def one_if(mask: Mask) -> Vector:
    return where(mask, 1.0, 0.0)


@inline_step
def larger(first: Vector, second: Vector) -> Vector:
    return where(first > second, first, second)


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
def among_top(rank: Vector, tied: Vector, count: int) -> Vector:
    """How far a predictor belongs to the top `count`: a tie across the edge shares the places left."""
    return (count - rank + (tied + 1) / 2) / tied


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
def _compare_places(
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
        shared = -larger(-among_top(a[j], tied_a[j], top), -among_top(b[j], tied_b[j], top))
        overlap += where(shared > 1, 1.0, larger(shared, spread(0.0)))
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
    """Compare pairs of methods. Inputs have a first axis of methods, and `out` one of pairs."""
    _, blocks, size, _ = ranks.shape
    places, ties, amounts = vectors_in(ranks), vectors_in(tied), vectors_in(sizes)
    for block in range(blocks):
        for pair in range(len(pairs)):
            a, b = (pairs[pair, 0] * blocks + block) * size, (pairs[pair, 1] * blocks + block) * size
            own = vectors_in(out)[(pair * blocks + block) * out.shape[2] :]
            untied = _compare_places(places[a:], places[b:], size, ties[a:], ties[b:], top, own)
            _compare_pairs(places[a:], places[b:], size, amounts[b:], tolerance, untied, own)
            _compare_sizes(amounts[a:], amounts[b:], size, own)
