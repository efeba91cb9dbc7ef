"""Correlation matrices whose entries have a given mean and SD, by rejection.

Such entries lie on a sphere. Draw uniformly on it until the matrix is positive definite.
"""

from varimp.core.arrays import Floats, Integers, Keys
from varimp.core.compiled import kernel, step
from varimp.populations.matrix_kernel import cholesky
from varimp.populations.sphere_kernel import draw_on_sphere


@step
def _place_entries(entries: Floats, matrix: Floats) -> None:
    place = 0
    for row in range(len(matrix)):
        matrix[row, row] = 1.0
        for column in range(row):
            matrix[row, column] = matrix[column, row] = entries[place]
            place += 1


@kernel
def reject(
    streams: Keys,
    mean: float,
    sd: float,
    limit: int,
    entries: Floats,
    factor: Floats,
    matrices: Floats,
    misses: Integers,
) -> None:
    """Try each matrix until it is valid or has missed `limit` times."""
    for draw in range(len(streams)):
        while misses[draw] < limit:
            draw_on_sphere(streams[draw], mean, sd, entries)
            _place_entries(entries, matrices[draw])
            if cholesky(matrices[draw], factor):
                break
            misses[draw] += 1
