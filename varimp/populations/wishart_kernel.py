"""Cross-products of normal rows, without the rows.

Bartlett: with Σ = LL', the cross-products of ν rows are FF' with F = LT, where T is lower triangular,
Tᵢᵢ² is χ² with ν − i degrees (i from 0) and the entries below the diagonal are standard normal.
With Σ = I and ν = p − 1 + 2η, their correlations follow the LKJ(η) distribution.
"""

import math

from varimp.core.arrays import Floats, Keys
from varimp.core.compiled import kernel, step
from varimp.core.random_kernel import chi_square, draw_normals
from varimp.populations.matrix_kernel import dot


@kernel
def draw_triangles(streams: Keys, degrees: float, triangles: Floats) -> None:
    """Fill the lower triangles with T."""
    for draw in range(len(streams)):
        stream, triangle = streams[draw], triangles[draw]
        for row in range(len(triangle)):
            draw_normals(stream, triangle[row, :row])
            triangle[row, row] = math.sqrt(chi_square(stream, degrees - row))


@step
def _normalise(vector: Floats, count: int) -> None:
    scale = 1 / math.sqrt(dot(vector, vector, count))
    for place in range(count):
        vector[place] *= scale


@kernel
def correlate(triangles: Floats, correlations: Floats) -> None:
    """Scale the rows of each F to unit length, which makes it the Cholesky factor of its correlations."""
    for draw in range(len(triangles)):
        triangle, matrix = triangles[draw], correlations[draw]
        for row in range(len(triangle)):
            _normalise(triangle[row], row + 1)
            matrix[row, row] = 1.0
            for column in range(row):
                matrix[row, column] = matrix[column, row] = dot(triangle[row], triangle[column], column + 1)
