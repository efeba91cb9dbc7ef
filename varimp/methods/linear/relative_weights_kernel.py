"""Relative Weights of single columns, one sample in each lane.

With R = Σ λ vv', the root is Λ = Σ λ^½ vv' and β = Σ λ^-½ (v'r) v. Predictor j gets Σₖ Λⱼₖ² βₖ².
With each v scaled by λ^¼ to u, these are Λ = Σ uu' and β = Σ (u'r / λ) u.
"""

import math

from varimp.base.arrays import Floats
from varimp.jit.compiled import inline_step, kernel
from varimp.jit.lanes import read_lanes, write_lanes
from varimp.jit.vectors import LANES, Vectors, dot, scratch, spread, where
from varimp.methods.linear.triangle_kernel import NEGLIGIBLE_VARIANCE, reciprocal
from varimp.numerics.spectrum import diagonalise


@inline_step
def _scale_and_project(
    rows: Vectors, size: int, values: Vectors, validities: Vectors, betas: Vectors
) -> None:
    for column in range(size):
        betas[column] = 0.0
    for number in range(size):
        row, value = rows[number * size :], values[number]
        scale = math.sqrt(math.sqrt(where(value <= NEGLIGIBLE_VARIANCE, 0.0, value)))
        along = dot(row, validities, size) * scale * reciprocal(value)
        for column in range(size):
            row[column] = scaled = row[column] * scale
            betas[column] += along * scaled


@inline_step
def _pass_on(rows: Vectors, size: int, betas: Vectors, weights: Vectors) -> None:
    for column in range(size):
        betas[column] *= betas[column]
        weights[column] = 0.0
        for other in range(column + 1):
            root = spread(0.0)
            for start in range(0, size * size, size):
                root += rows[start + column] * rows[start + other]
            weights[column] += root * root * betas[other]
            if other < column:
                weights[other] += root * root * betas[column]


@kernel
def weigh_columns(correlations: Floats, validities: Floats, weights: Floats) -> None:
    count, size = validities.shape
    rows, values, betas, given = scratch(size * size), scratch(size), scratch(size), scratch(size)
    for first in range(0, count, LANES):
        read_lanes(correlations, first, count - 1, rows)
        read_lanes(validities, first, count - 1, given)
        diagonalise(rows, size, values, betas)
        _scale_and_project(rows, size, values, given, betas)
        _pass_on(rows, size, betas, values)
        write_lanes(weights, first, count - 1, values)
