"""Ranks with ties, and the statistics that compare two rankings of one replication.

Each statistic is a total and a weight, so that pooling is a ratio of sums. An undefined statistic weighs 0.
"""

import math

from varimp.core.arrays import Floats
from varimp.core.compiled import inline_step, kernel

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
TAU, RHO, TOP, OVERLAP, ORDER, REVERSED, MATTER, RMS, LARGEST = range(len(AGREEMENT))


@kernel
def rank_rows(scores: Floats, ranks: Floats, tied: Floats, shares: Floats) -> None:
    """Mean ranks from 1 for the largest score, the size of each tie, and shares of the absolute total."""
    size = scores.shape[1]
    for row in range(len(scores)):
        total = largest = 0.0
        for j in range(size):
            total += abs(scores[row, j])
            largest = max(largest, abs(scores[row, j]))
        margin = RELATIVE_TIE * largest + ABSOLUTE_TIE
        for j in range(size):
            above = below = 0
            high, low = scores[row, j] + margin, scores[row, j] - margin
            for k in range(size):
                above += scores[row, k] > high
                below += scores[row, k] < low
            tied[row, j] = size - above - below
            ranks[row, j] = (size + 1 + above - below) / 2 + 0 * total  # NaN for a row with a NaN
            shares[row, j] = scores[row, j] / total if total > ABSOLUTE_TIE else math.nan


@inline_step
def _among_top(rank: float, tied: float, count: int) -> float:
    """How far a predictor belongs to the top `count`: a tie across the edge shares the places left."""
    return min(1.0, max(0.0, (count - rank + (tied + 1) / 2) / tied))


@inline_step
def _is_top(rank: float, tied: float) -> bool:
    return 2 * rank == tied + 1


@inline_step
def _put(out: Floats, row: int, statistic: int, total: float, weight: float) -> None:
    defined = weight > 0 and not math.isnan(total)
    out[row, statistic, 0] = total if defined else 0.0
    out[row, statistic, 1] = weight if defined else 0.0


@kernel
def compare_rows(
    ranks: Floats,
    tied: Floats,
    sizes: Floats,
    first: int,
    second: int,
    top: int,
    tolerance: float,
    out: Floats,
) -> None:
    """Compare two methods of (method, row, predictor) into (row, statistic, total or weight)."""
    size = ranks.shape[2]
    middle, pairs, top = (size + 1) / 2, size * (size - 1) / 2, min(top, size)
    for row in range(ranks.shape[1]):
        a, b, reference = ranks[first, row], ranks[second, row], sizes[second, row]
        alike = opposed = matter = 0
        ties_a = ties_b = product = spread_a = spread_b = overlap = squares = largest = 0.0
        same_top = same_order = True
        for j in range(size):
            for k in range(j):
                direction = (a[j] - a[k]) * (b[j] - b[k])
                alike += direction > 0
                opposed += direction < 0
                matter += (direction < 0) & (abs(reference[j] - reference[k]) > tolerance)
            tie_a, tie_b = tied[first, row, j], tied[second, row, j]
            ties_a += (tie_a - 1) / 2
            ties_b += (tie_b - 1) / 2
            product += (a[j] - middle) * (b[j] - middle)
            spread_a += (a[j] - middle) * (a[j] - middle)
            spread_b += (b[j] - middle) * (b[j] - middle)
            same_order &= a[j] == b[j]
            same_top &= _is_top(a[j], tie_a) == _is_top(b[j], tie_b)
            overlap += min(_among_top(a[j], tie_a, top), _among_top(b[j], tie_b, top))
            gap = abs(sizes[first, row, j] - reference[j])
            squares += gap * gap
            largest = max(largest, gap)
        both = 0.0 if math.isnan(product) else 1.0
        _put(out, row, TAU, (alike - opposed) / math.sqrt((pairs - ties_a) * (pairs - ties_b)), both)
        _put(out, row, RHO, product / math.sqrt(spread_a * spread_b), both)
        _put(out, row, TOP, 1.0 * same_top, both)
        _put(out, row, OVERLAP, overlap / top, both)
        _put(out, row, ORDER, 1.0 * same_order, both)
        _put(out, row, REVERSED, opposed / pairs, both)
        _put(out, row, MATTER, 1.0 * matter, both * opposed)
        _put(out, row, RMS, math.sqrt(squares / size), both)
        _put(out, row, LARGEST, largest + 0 * squares, both)


@kernel
def recover_rows(ranks: Floats, tied: Floats, true_ranks: Floats, true_tied: Floats, out: Floats) -> None:
    """Whether each row has the true order and the true top; NaN where the truth orders nothing."""
    size = ranks.shape[1]
    for row in range(len(ranks)):
        order = top = True
        for j in range(size):
            if _is_top(ranks[row, j], tied[row, j]):
                top &= _is_top(true_ranks[row, j], true_tied[row, j])
            for k in range(j):
                truth = true_ranks[row, j] - true_ranks[row, k]
                order &= (truth == 0) | (truth * (ranks[row, j] - ranks[row, k]) > 0)
        defined = true_tied[row, 0] < size and not math.isnan(ranks[row, 0])
        out[row, 0] = 1.0 * order if defined else math.nan
        out[row, 1] = 1.0 * top if defined else math.nan
