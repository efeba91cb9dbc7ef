"""Cross-products of normal rows, without the rows.

Bartlett: with Σ = LL', the cross-products of ν rows are FF' with F = LT, where T is lower triangular,
Tᵢᵢ² is χ² with ν − i degrees (i from 0) and the entries below the diagonal are standard normal.
With Σ = I and ν = p − 1 + 2η, their correlations follow the LKJ(η) distribution.
"""

import math

from varimp.base.arrays import Floats, Keys
from varimp.jit.compiled import inline_step, kernel, step
from varimp.jit.lanes import read_lanes, write_lanes
from varimp.jit.vectors import LANES, Vectors, dot, scratch, where
from varimp.numerics.random_kernel import chi_square, draw_into_lane
from varimp.populations.normal.matrix_kernel import LEAST_VARIANCE, cholesky


@step
def _draw_triangle(streams: Keys, first: int, degrees: float, size: int, triangle: Vectors) -> None:
    for lane in range(min(LANES, len(streams) - first)):
        stream = streams[first + lane]
        for row in range(size):
            draw_into_lane(stream, lane, row, triangle[row * size :])
            triangle[row * size + row, lane] = chi_square(stream, degrees - row)
    for place in range(0, size * size, size + 1):
        triangle[place] = math.sqrt(triangle[place])


@inline_step
def _multiply(left: Vectors, right: Vectors, size: int) -> None:
    """Overwrite the left of two lower triangles with their product."""
    for row in range(size):
        own = left[row * size :]
        for place in range(row + 1):
            amount, own[place] = own[place], 0.0
            for column in range(place + 1):
                own[column] += amount * right[place * size + column]


@step
def _correlate(factor: Vectors, size: int, predictors: int, correlations: Vectors) -> None:
    """Scale F's rows to unit length, which makes it the Cholesky factor of its correlations.

    Those among the predictors come first, as a matrix of their own, and then any with an outcome.
    """
    for row in range(size):
        own = factor[row * size :]
        scale = 1 / math.sqrt(dot(own, own, row + 1))
        for column in range(row + 1):
            own[column] *= scale
        for column in range(row):
            correlations[row * predictors + column] = dot(own, factor[column * size :], column + 1)
    for row in range(predictors):
        correlations[row * predictors + row] = 1.0
        for column in range(row):
            correlations[column * predictors + row] = correlations[row * predictors + column]


@kernel
def draw_lkj(streams: Keys, degrees: float, correlations: Floats) -> None:
    size = correlations.shape[1]
    triangle, matrix = scratch(size * size), scratch(size * size)
    for first in range(0, len(streams), LANES):
        _draw_triangle(streams, first, degrees, size, triangle)
        _correlate(triangle, size, size, matrix)
        write_lanes(correlations, first, len(streams) - 1, matrix)


@inline_step
def _join(given: Vectors, predictors: int, joint: Vectors) -> None:
    """The lower triangle of all variables, from the predictors' matrix and the validities after it."""
    for row in range(predictors + 1):
        for column in range(row):
            joint[row * (predictors + 1) + column] = given[row * predictors + column]
        joint[row * (predictors + 2)] = 1.0


@kernel
def draw_samples(
    streams: Keys,
    degrees: float,
    population: tuple[Floats, Floats],
    sample: tuple[Floats, Floats, Floats],
    factors: Floats,
) -> None:
    """From correlations and validities to those of a sample, and its R², which is NaN if it is singular.

    `factors` takes each sample's F, unless it is empty.
    """
    count, predictors = population[1].shape
    size = predictors + 1
    factor, matrix = scratch(size * size), scratch(size * size)
    vector = matrix[predictors * predictors :]  # validities are one more row of the predictors' matrix
    for first in range(0, count, LANES):
        read_lanes(population[0], first, count - 1, matrix)
        read_lanes(population[1], first, count - 1, vector)
        _join(matrix, predictors, factor)
        cholesky(factor, size, factor)
        _draw_triangle(streams, first, degrees, size, matrix)
        _multiply(factor, matrix, size)
        if len(factors):
            write_lanes(factors, first, count - 1, factor)
        _correlate(factor, size, predictors, matrix)
        write_lanes(sample[0], first, count - 1, matrix)
        write_lanes(sample[1], first, count - 1, vector)
        r2 = dot(factor[predictors * size :], factor[predictors * size :], predictors)
        for place in range(0, predictors * size, size + 1):
            r2 = where(factor[place] * factor[place] > LEAST_VARIANCE, r2, math.nan)
        vector[0] = r2
        write_lanes(sample[2], first, count - 1, vector)
