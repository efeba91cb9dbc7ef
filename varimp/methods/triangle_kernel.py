"""Joint covariance matrices as packed lower triangles, one in each lane.

Variable 0 is the outcome. Regressing the last variable n out of the others leaves the Schur complement

    A[i, j] - A[n, i] A[n, j] / A[n, n]

and raises R² by A[n, 0]² / A[n, n]. Merely leaving n out costs nothing: the smaller triangle is the
start of the larger one.
"""

import numpy as np

from varimp.core.arrays import Flags, Floats, Integers
from varimp.core.compiled import inline_step, kernel, step
from varimp.core.lanes_kernel import LANES, at

NEGLIGIBLE_VARIANCE = 1e-10
"""A predictor, or a combination of predictors, with no more variance left than this depends on the others."""

ENTRY_TOLERANCE = 1e-6
"""How far rounding may move an entry from its mirror image, or the diagonal from 1."""

NO_COLUMN = -1
"""In an order of columns, a variable that is always zero."""


@inline_step
def entry(row: int, column: int) -> int:
    return (row * (row + 1) >> 1) + column


def entries(columns: int) -> int:
    """The size of the triangle of the outcome and that many columns."""
    return (columns + 1) * (columns + 2) // 2


@inline_step
def reciprocal(pivot: float) -> float:
    """Zero for a predictor that depends on earlier ones, which steps over it."""
    return 1 / pivot if pivot > NEGLIGIBLE_VARIANCE else 0.0


@step
def load(
    correlations: Floats, validities: Floats, order: Integers, samples: Integers, triangle: Floats
) -> None:
    """Give each lane the triangle of its sample."""
    for lane in range(LANES):
        triangle[lane] = 1.0
    for row in range(1, len(order) + 1):
        for column in range(row + 1):
            first, second, place = order[row - 1], order[max(column - 1, 0)], entry(row, column)
            if first == NO_COLUMN or (column > 0 and second == NO_COLUMN):
                for lane in range(LANES):
                    triangle[at(place, lane)] = 0.0
            else:
                source = correlations[:, first, second] if column > 0 else validities[:, first]
                for lane in range(LANES):
                    triangle[at(place, lane)] = source[np.uint64(samples[lane])]


@step
def regress_out(last: int, reciprocals: Floats, parent: Floats, child: Floats) -> None:
    """The Schur complement of the last variable; a plain copy in lanes whose reciprocal is zero."""
    for row in range(last):
        for column in range(row + 1):
            place, left, right = entry(row, column), entry(last, row), entry(last, column)
            for lane in range(LANES):
                slope = parent[at(left, lane)] * reciprocals[lane]
                child[at(place, lane)] = parent[at(place, lane)] - slope * parent[at(right, lane)]


@inline_step
def _is_well_formed(correlations: Floats, sample: int) -> bool:
    well_formed = True
    for row in range(correlations.shape[1]):
        well_formed &= abs(correlations[sample, row, row] - 1) <= ENTRY_TOLERANCE
        for column in range(row):
            gap = correlations[sample, row, column] - correlations[sample, column, row]
            well_formed &= abs(gap) <= ENTRY_TOLERANCE
    return well_formed


@kernel
def screen(
    correlations: Floats,
    validities: Floats,
    order: Integers,
    samples: Integers,
    work: Floats,
    plainly_valid: Flags,
) -> None:
    """Mark the samples with R² ≤ 1 whose correlations are well formed and clearly positive definite."""
    for first in range(0, len(validities), LANES):
        parent, child, reciprocals = work[0], work[1], work[2]
        count = min(LANES, len(validities) - first)
        for lane in range(LANES):
            samples[lane] = first + min(lane, count - 1)
        load(correlations, validities, order, samples, parent)
        for last in range(len(order), 0, -1):
            for lane in range(LANES):
                pivot = parent[at(entry(last, last), lane)]
                reciprocals[lane] = 1 / pivot if pivot > NEGLIGIBLE_VARIANCE else np.nan
            regress_out(last, reciprocals, parent, child)
            parent, child = child, parent
        for lane in range(count):
            plainly_valid[first + lane] = parent[lane] >= 0 and _is_well_formed(correlations, first + lane)
