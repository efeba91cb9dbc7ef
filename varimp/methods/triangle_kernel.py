"""Joint covariance matrices as packed lower triangles, one in each lane.

Variable 0 is the outcome. Regressing the last variable n out of the others leaves the Schur complement

    A[i, j] - A[n, i] A[n, j] / A[n, n]

and raises R² by A[n, 0]² / A[n, n]. Merely leaving n out costs nothing: the smaller triangle is the
start of the larger one. Nothing needs the outcome's own variance, so its place holds no number.
"""

from varimp.core.arrays import Floats, Integers
from varimp.core.compiled import inline_step, kernel
from varimp.core.lanes_kernel import read_lanes
from varimp.core.vector_kernel import (
    LANES,
    Mask,
    Vector,
    Vectors,
    any_lane,
    spread,
    vectors_in,
    where,
)

NEGLIGIBLE_VARIANCE = 1e-10
"""A predictor, or a combination of predictors, with no more variance left than this depends on the others."""

ENTRY_TOLERANCE = 1e-6
"""How far rounding may move an entry from its mirror image, or the diagonal from 1."""


@inline_step
def entry(row: int, column: int) -> int:
    return (row * (row + 1) >> 1) + column


def entries(columns: int) -> int:
    """The size of the triangle of the outcome and that many columns."""
    return (columns + 1) * (columns + 2) // 2


@inline_step
def reciprocal(pivot: Vector) -> Vector:
    """Zero for a predictor that depends on earlier ones, which steps over it."""
    return where(pivot > NEGLIGIBLE_VARIANCE, 1 / pivot, 0.0)


@inline_step
def load(correlations: Vectors, validities: Vectors, size: int, order: Integers, triangle: Vectors) -> None:
    """The triangles of some columns, in this order, of matrices of this size."""
    for row in range(len(order)):
        target = triangle[entry(row + 1, 0) :]
        target[0] = validities[order[row]]
        for column in range(row + 1):
            target[column + 1] = correlations[order[row] * size + order[column]]


@inline_step
def regress_out(last: int, scale: Vector, parent: Vectors, child: Vectors) -> Vector:
    """Make the Schur complement, given the last pivot's reciprocal, and return the gain in R²."""
    pivot_row = parent[entry(last, 0) :]
    for row in range(1, last):
        slope, start = pivot_row[row] * scale, entry(row, 0)
        for column in range(row + 1):
            child[start + column] = parent[start + column] - slope * pivot_row[column]
    return pivot_row[0] * pivot_row[0] * scale


@inline_step
def _load_if_well_formed(correlations: Vectors, validities: Vectors, size: int, triangle: Vectors) -> Mask:
    well_formed = abs(validities[0]) <= 1
    for row in range(size):
        target = triangle[entry(row + 1, 0) :]
        target[0], target[row + 1] = validities[row], correlations[row * size + row]
        well_formed &= abs(target[row + 1] - 1) <= ENTRY_TOLERANCE
        for column in range(row):
            target[column + 1] = correlations[row * size + column]
            well_formed &= abs(target[column + 1] - correlations[column * size + row]) <= ENTRY_TOLERANCE
    return well_formed


@kernel
def screen(correlations: Floats, validities: Floats, room: Floats, doubtful: Integers) -> int:
    """List the vectors' worth of samples with one whose R² exceeds 1, or whose matrix is ill formed or
    not clearly definite. Count them."""
    (count, size), vectors, found = validities.shape, vectors_in(room), 0
    matrices, triangle = vectors[size:], vectors[size + size * size :]
    for first in range(0, count, LANES):
        read_lanes(correlations, first, count - 1, matrices)
        read_lanes(validities, first, count - 1, vectors)
        valid, r2 = _load_if_well_formed(matrices, vectors, size, triangle), spread(0.0)
        for last in range(size, 0, -1):
            pivot = triangle[entry(last, last)]
            valid &= pivot > NEGLIGIBLE_VARIANCE
            r2 += regress_out(last, 1 / pivot, triangle, triangle)
        doubtful[found] = first
        found += any_lane(~(valid & (r2 <= 1)))
    return found
