"""Small steps on correlation matrices, built on the Cholesky factor: R = LL', with L lower triangular.

A squared pivot Lᵢᵢ² is the variance of variable i that the earlier ones leave unexplained.
"""

import math

from varimp.core.arrays import Flags, Floats
from varimp.core.compiled import inline_step, kernel, step

LEAST_VARIANCE = 1e-12
"""An unexplained variance below this is rounding error, and the matrix counts as singular."""


@inline_step
def dot(left: Floats, right: Floats, count: int) -> float:
    total = 0.0
    for place in range(count):
        total += left[place] * right[place]
    return total


@step
def cholesky(matrix: Floats, factor: Floats) -> bool:
    """Fill the factor's lower triangle from the matrix's. False if the matrix is not positive definite."""
    for column in range(len(matrix)):
        left_over = matrix[column, column] - dot(factor[column], factor[column], column)
        if not left_over > LEAST_VARIANCE:
            return False
        pivot = factor[column, column] = math.sqrt(left_over)
        for row in range(column + 1, len(matrix)):
            factor[row, column] = (matrix[row, column] - dot(factor[row], factor[column], column)) / pivot
    return True


@step
def whiten(factor: Floats, validities: Floats, whitened: Floats) -> float:
    """Solve L·whitened = validities, and return the squared length of the solution, which is R²."""
    for row in range(len(validities)):
        whitened[row] = (validities[row] - dot(factor[row], whitened, row)) / factor[row, row]
    return dot(whitened, whitened, len(validities))


@kernel
def factorise(matrices: Floats, factors: Floats, definite: Flags) -> None:
    for draw in range(len(matrices)):
        definite[draw] = cholesky(matrices[draw], factors[draw])


@kernel
def regress(factors: Floats, validities: Floats, coefficients: Floats) -> None:
    """Solve LL'β = validities."""
    for draw in range(len(factors)):
        factor, solution = factors[draw], coefficients[draw]
        whiten(factor, validities[draw], solution)
        for row in range(len(solution) - 1, -1, -1):
            solution[row] /= factor[row, row]
            for earlier in range(row):
                solution[earlier] -= factor[row, earlier] * solution[row]
