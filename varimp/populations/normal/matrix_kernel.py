"""Small steps on correlation matrices, one in each lane, built on the Cholesky factor: R = LL'.

L is lower triangular, and a squared pivot Lᵢᵢ² is the variance of variable i that the earlier ones leave
unexplained. Matrices are square and lie row after row.
"""

import math

from varimp.base.arrays import Floats
from varimp.jit.compiled import inline_step, kernel, step
from varimp.jit.lanes import read_lanes, write_lanes
from varimp.jit.vectors import LANES, Mask, Vector, Vectors, dot, scratch, spread, where

LEAST_VARIANCE = 1e-12
"""An unexplained variance below this is rounding error, and the matrix counts as singular."""


@step
def cholesky(matrix: Vectors, size: int, factor: Vectors) -> Mask:
    """Make the factor, in place if need be, from a lower triangle. Says where that is positive definite."""
    definite = spread(1.0) > 0
    for column in range(size):
        own = factor[column * size :]
        left_over = matrix[column * size + column] - dot(own, own, column)
        definite &= left_over > LEAST_VARIANCE
        own[column] = pivot = math.sqrt(left_over)
        scale = 1 / pivot
        for row in range(column + 1, size):
            other = factor[row * size :]
            other[column], own[row] = (matrix[row * size + column] - dot(other, own, column)) * scale, 0.0
    return definite


@inline_step
def whiten(factor: Vectors, size: int, validities: Vectors, whitened: Vectors) -> Vector:
    """Solve L·whitened = validities, and return the squared length of the solution, which is R²."""
    for row in range(size):
        own = factor[row * size :]
        whitened[row] = (validities[row] - dot(own, whitened, row)) / own[row]
    return dot(whitened, whitened, size)


@kernel
def factorise(matrices: Floats, factors: Floats, definite: Floats) -> None:
    """`definite` is 1 or 0."""
    count, size, _ = matrices.shape
    matrix = scratch(size * size)
    for first in range(0, count, LANES):
        read_lanes(matrices, first, count - 1, matrix)
        found = cholesky(matrix, size, matrix)
        write_lanes(factors, first, count - 1, matrix)
        matrix[0] = where(found, 1.0, 0.0)
        write_lanes(definite, first, count - 1, matrix)


@kernel
def solve_factored(factors: Floats, validities: Floats, coefficients: Floats) -> None:
    """Solve LL'β = validities."""
    count, size = validities.shape
    factor, solution = scratch(size * size), scratch(size)
    for first in range(0, count, LANES):
        read_lanes(factors, first, count - 1, factor)
        read_lanes(validities, first, count - 1, solution)
        whiten(factor, size, solution, solution)
        for row in range(size - 1, -1, -1):
            solution[row] = found = solution[row] / factor[row * size + row]
            for earlier in range(row):
                solution[earlier] -= factor[row * size + earlier] * found
        write_lanes(coefficients, first, count - 1, solution)
