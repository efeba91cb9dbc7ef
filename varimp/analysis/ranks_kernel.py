"""Ranks with ties, and the statistics that compare two rankings, with one replication in each lane.

Arrays are (block, predictor or statistic, lane). What is undefined is NaN.
"""

import math

from varimp.core.arrays import Floats, Integers
from varimp.core.compiled import inline_step, kernel
from varimp.core.vector_kernel import Mask, Vector, Vectors, spread, vectors_in, where

# Exchangeable predictors tie in theory and differ by rounding in practice.
RELATIVE_TIE, ABSOLUTE_TIE = 1e-10, 1e-15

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

ACCURACY = ("bias", "rmse", "true_order", "true_top")
ERROR, SQUARED_ERROR, TRUE_ORDER, TRUE_TOP = range(len(ACCURACY))


@inline_step
def _one_if(mask: Mask) -> Vector:
    return where(mask, 1.0, 0.0)


@inline_step
def _larger(first: Vector, second: Vector) -> Vector:
    return where(first > second, first, second)


@kernel
def rank_blocks(scores: Floats, ranks: Floats, tied: Floats, shares: Floats) -> None:
    """Mean ranks from 1 for the largest score, the size of each tie, and shares of the absolute total."""
    size = scores.shape[1]
    for start in range(0, len(scores) * size, size):
        own = vectors_in(scores)[start:]
        total = largest = spread(0.0)
        for j in range(size):
            total += abs(own[j])
            largest = _larger(largest, abs(own[j]))
        margin, unknown = RELATIVE_TIE * largest + ABSOLUTE_TIE, 0.0 * total
        for j in range(size):
            above = below = unknown
            high, low = own[j] + margin, own[j] - margin
            for k in range(size):
                above += _one_if(own[k] > high)
                below += _one_if(own[k] < low)
            vectors_in(tied)[start + j] = size - above - below
            vectors_in(ranks)[start + j] = (size + 1 + above - below) / 2
            vectors_in(shares)[start + j] = where(total > ABSOLUTE_TIE, own[j] / total, math.nan)


@inline_step
def _among_top(rank: Vector, tied: Vector, count: int) -> Vector:
    """How far a predictor belongs to the top `count`: a tie across the edge shares the places left."""
    return (count - rank + (tied + 1) / 2) / tied


@inline_step
def _is_top(rank: Vector, tied: Vector) -> Mask:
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
            alike += _one_if(direction > 0)
            opposed += _one_if(direction < 0)
            matter += _one_if((direction < 0) & (abs(sizes[j] - sizes[k]) > tolerance))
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
        same_order *= _one_if(a[j] == b[j])
        same_top *= _one_if(_one_if(_is_top(a[j], tied_a[j])) == _one_if(_is_top(b[j], tied_b[j])))
        shared = -_larger(-_among_top(a[j], tied_a[j], top), -_among_top(b[j], tied_b[j], top))
        overlap += where(shared > 1, 1.0, _larger(shared, spread(0.0)))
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
        largest = _larger(largest, gap)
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


Ranked = tuple[Floats, Floats, Floats]  # scores, ranks and sizes of ties


@kernel
def recover_blocks(found: Ranked, truth: Ranked, out: Floats) -> None:
    """ACCURACY, with the squared error. The true order and top are undefined where the truth orders nothing."""
    size = found[0].shape[1]
    scores, ranks, tied = vectors_in(found[0]), vectors_in(found[1]), vectors_in(found[2])
    true_scores, true_ranks, true_tied = vectors_in(truth[0]), vectors_in(truth[1]), vectors_in(truth[2])
    for block in range(len(out)):
        start = block * size
        errors = squares = wrong_top = wrong_pairs = spread(0.0)
        for j in range(start, start + size):
            error = scores[j] - true_scores[j]
            errors += error
            squares += error * error
            wrong_top += _one_if(_is_top(ranks[j], tied[j]) & ~_is_top(true_ranks[j], true_tied[j]))
            for k in range(start, j):
                gap = true_ranks[j] - true_ranks[k]
                wrong_pairs += _one_if(~(gap == 0) & (gap * (ranks[j] - ranks[k]) <= 0))
        unknown = where(true_tied[start] < size, 0.0 * ranks[start], math.nan)
        own = vectors_in(out)[block * out.shape[1] :]
        own[ERROR] = errors / size
        own[SQUARED_ERROR] = squares / size
        own[TRUE_ORDER] = _one_if(wrong_pairs == 0) + unknown
        own[TRUE_TOP] = _one_if(wrong_top == 0) + unknown
