"""Spectra of small positive definite matrices, one in each lane, by one-sided Jacobi rotations.

Write A = G G' with G the Cholesky factor. Rotating two columns of G leaves G G' as it is, and can make
them orthogonal. Once all are, they are the eigenvectors, and their squared lengths the eigenvalues.

A lane with nothing left to rotate gets the exact identity, so it does not depend on its neighbours.
Column j of G is the rows from j * size on.
"""

import math

import numpy as np

from varimp.core.arrays import Floats
from varimp.core.compiled import kernel, step
from varimp.core.lanes_kernel import LANES, at

_SMALLEST_PIVOT = 1e-8  # as a share of its diagonal entry
_ORTHOGONAL = 2e-15  # a cosine that is only rounding
_MAX_SWEEPS = 30


@step
def _factorise(matrices: Floats, first: int, factor: Floats, scales: Floats) -> None:
    """Cholesky factors of the matrices from `first` on. One that is not clearly definite turns to NaN."""
    size, last = matrices.shape[1], len(matrices) - 1
    for column in range(size):
        for row in range(size):
            place = column * size + row
            if row < column:
                for lane in range(LANES):
                    factor[at(place, lane)] = 0.0
                continue
            for lane in range(LANES):
                factor[at(place, lane)] = matrices[np.uint64(min(first + lane, last)), row, column]
            if row == column:
                for lane in range(LANES):
                    scales[lane] = factor[at(place, lane)]
            for earlier in range(0, column * size, size):
                for lane in range(LANES):
                    factor[at(place, lane)] -= (
                        factor[at(earlier + row, lane)] * factor[at(earlier + column, lane)]
                    )
            if row == column:
                for lane in range(LANES):
                    pivot = factor[at(place, lane)]
                    scales[lane] = 1 / math.sqrt(pivot) if pivot > _SMALLEST_PIVOT * scales[lane] else np.nan
            for lane in range(LANES):
                factor[at(place, lane)] *= scales[lane]


@step
def _dot(factor: Floats, size: int, left: int, right: int, products: Floats) -> None:
    for lane in range(LANES):
        products[lane] = 0.0
    for row in range(size):
        for lane in range(LANES):
            products[lane] += factor[at(left * size + row, lane)] * factor[at(right * size + row, lane)]


@step
def _rotate(factor: Floats, size: int, left: int, right: int, lengths: Floats, turn: Floats) -> bool:
    """Make two columns orthogonal and update their squared lengths. Says whether any lane needed it."""
    _dot(factor, size, left, right, turn)
    needed = 0
    for lane in range(LANES):
        product = turn[lane]
        oblique = product * product > _ORTHOGONAL**2 * abs(lengths[at(left, lane)] * lengths[at(right, lane)])
        turn[lane] = product if oblique else 0.0
        needed += oblique
    if not needed:
        return False
    for lane in range(LANES):
        product, gap = turn[lane], (lengths[at(right, lane)] - lengths[at(left, lane)]) / 2
        tangent = product / (gap + math.copysign(math.sqrt(gap * gap + product * product), gap))
        tangent = tangent if product else 0.0
        cosine = 1 / math.sqrt(1 + tangent * tangent)
        turn[at(0, lane)], turn[at(1, lane)] = cosine, cosine * tangent
        lengths[at(left, lane)] -= tangent * product
        lengths[at(right, lane)] += tangent * product
    for row in range(size):
        for lane in range(LANES):
            x, y = factor[at(left * size + row, lane)], factor[at(right * size + row, lane)]
            cosine, sine = turn[at(0, lane)], turn[at(1, lane)]
            factor[at(left * size + row, lane)] = cosine * x - sine * y
            factor[at(right * size + row, lane)] = sine * x + cosine * y
    return True


@step
def _orthogonalise(factor: Floats, size: int, lengths: Floats, turn: Floats) -> None:
    """Sweep over all pairs of columns until none is rotated, which leaves the lengths fresh."""
    for _ in range(_MAX_SWEEPS):
        for column in range(size):
            _dot(factor, size, column, column, lengths[column * LANES :])
        rotated = False
        for left in range(size):
            for right in range(left + 1, size):
                rotated |= _rotate(factor, size, left, right, lengths, turn)
        if not rotated:
            return


@kernel
def jacobi_spectra(
    matrices: Floats, factor: Floats, lengths: Floats, turn: Floats, values: Floats, vectors: Floats
) -> None:
    """A matrix that is singular, indefinite or nearly so gets NaN as its last value."""
    size = matrices.shape[1]
    for first in range(0, len(matrices), LANES):
        _factorise(matrices, first, factor, turn)
        _orthogonalise(factor, size, lengths, turn)
        for lane in range(min(LANES, len(matrices) - first)):
            for column in range(size):
                values[first + lane, column] = lengths[at(column, lane)]
                scale = 1 / math.sqrt(lengths[at(column, lane)])
                for row in range(size):
                    # Adding zero clears the sign of a zero, which even an identity rotation can flip.
                    vectors[first + lane, row, column] = factor[at(column * size + row, lane)] * scale + 0.0
