"""Correlation matrices whose entries have a given mean and SD, by rejection.

Such entries lie on a sphere. Draw uniformly on it until the matrix is positive definite.
"""

from varimp.base.arrays import Floats, Keys
from varimp.jit.compiled import inline_step, kernel
from varimp.jit.lanes import write_lanes
from varimp.jit.vectors import LANES, Vectors, scratch, where
from varimp.populations.normal.matrix_kernel import cholesky
from varimp.populations.normal.sphere_kernel import redraw_on_sphere


@inline_step
def _place_entries(entries: Vectors, size: int, matrix: Vectors) -> None:
    place = 0
    for row in range(size):
        matrix[row * size + row] = 1.0
        for column in range(row):
            matrix[row * size + column] = matrix[column * size + row] = entries[place]
            place += 1


@kernel
def reject(streams: Keys, mean: float, sd: float, limit: int, matrices: Floats, misses: Floats) -> None:
    """Try each matrix until it is valid or has missed `limit` times."""
    size, valid, missed = matrices.shape[1], scratch(1), scratch(1)
    pairs = size * (size - 1) >> 1
    matrix, factor, normals = scratch(size * size), scratch(size * size), scratch(pairs)
    for first in range(0, len(streams), LANES):
        valid[0] = missed[0] = 0.0
        for _ in range(limit):
            if not redraw_on_sphere(streams, first, valid, mean, sd, pairs, normals, factor):
                break
            _place_entries(factor, size, matrix)
            valid[0] = where(cholesky(matrix, size, factor), 1.0, 0.0)
            missed[0] += 1 - valid[0]
        write_lanes(matrices, first, len(streams) - 1, matrix)
        write_lanes(misses, first, len(streams) - 1, missed)
