"""Correlation matrices with a given spectrum (Bendel and Mickey's method).

Start from Q'ΛQ with Q a uniformly random rotation. Its trace is p, so while a diagonal entry is above 1
another is below, and a rotation in their plane sets the first to 1 and keeps the spectrum.
The order of those rotations favours some positions, so shuffle the variables afterwards.
"""

import math

from varimp.base.arrays import Floats
from varimp.jit.compiled import kernel, step


@step
def _rotate_to_one(matrix: Floats, first: int, second: int) -> None:
    excess, other_excess, shared = matrix[first, first] - 1, matrix[second, second] - 1, matrix[first, second]
    # The smaller root of other_excess·t² − 2·shared·t + excess, in a form that cannot cancel.
    tangent = excess / (shared + math.copysign(math.sqrt(shared * shared - excess * other_excess), shared))
    cosine = 1 / math.sqrt(1 + tangent * tangent)
    sine = cosine * tangent
    for other in range(len(matrix)):
        one, two = matrix[first, other], matrix[second, other]
        matrix[first, other] = matrix[other, first] = cosine * one - sine * two
        matrix[second, other] = matrix[other, second] = sine * one + cosine * two
    matrix[second, second] = 1 + excess + other_excess
    matrix[first, second] = matrix[second, first] = (
        cosine * sine * (excess - other_excess) + (cosine * cosine - sine * sine) * shared
    )


@kernel
def equalise_diagonals(matrices: Floats) -> None:
    for matrix in matrices:
        for first in range(len(matrix)):
            for second in range(first + 1, len(matrix)):
                if (matrix[first, first] - 1) * (matrix[second, second] - 1) < 0:
                    _rotate_to_one(matrix, first, second)
                    break
            matrix[first, first] = 1.0
