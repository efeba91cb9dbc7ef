"""Joint covariance matrices as packed lower triangles, one in each lane.

Variable 0 is the outcome. Regressing the last variable n out of the others leaves the Schur complement

    A[i, j] - A[n, i] A[n, j] / A[n, n]

and raises R² by A[n, 0]² / A[n, n]. Merely leaving n out costs nothing: the smaller triangle is the
start of the larger one. Nothing needs the outcome's own variance, so its place holds no number.
"""

from varimp.base.arrays import Integers
from varimp.jit.compiled import inline_step
from varimp.jit.vectors import Vector, Vectors, where

NEGLIGIBLE_VARIANCE = 1e-10
"""A predictor, or a combination of predictors, with no more variance left than this depends on the others."""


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
