"""Spectra of small symmetric matrices, one in each lane.

Householder's reflections make a matrix tridiagonal, and QL steps with Wilkinson's shift then rotate the
entries beside the diagonal away, from the first on. The product of all these turns is the eigenvectors.
The shift is explicit, so a step passes through zeros beside the diagonal and all lanes can take one path.

A lane that has converged waits unchanged, so it does not depend on its neighbours.
"""

import math

import numpy as np

from varimp.base.arrays import Floats
from varimp.jit.compiled import inline_step, kernel, step
from varimp.jit.lanes import read_lanes, write_lanes
from varimp.jit.memory import kernel_ready
from varimp.jit.vectors import LANES, Mask, Vector, Vectors, any_lane, dot, scratch, spread, where

KERNEL_MAX_SIZE = 64
"""Smaller matrices go side by side through a kernel, and larger ones to LAPACK."""

_ROUNDING = 2.0**-52
_VANISHING = 1e-280  # a smaller sum of squares has lost digits
_MAX_STEPS = 30  # for one eigenvalue, which takes about three


@inline_step
def _reflect(matrix: Vectors, size: int, last: int, work: Vectors) -> Vector:
    """Clear a row but for the entry beside the diagonal, which is returned, by the mirror I − uu'.

    The row then holds u. The lower triangle above it becomes A − uw' − wu', with w = Au − (u'Au / 2) u.
    """
    mirror = matrix[last * size :]
    squares = dot(mirror, mirror, last)
    beside = -math.copysign(math.sqrt(squares), mirror[last - 1])
    half_length = squares - beside * mirror[last - 1]
    scale = where(half_length > _VANISHING, 1 / math.sqrt(half_length), 0.0)
    mirror[last - 1] -= beside
    for row in range(last):
        mirror[row] = own = mirror[row] * scale
        entries, total = matrix[row * size :], matrix[row * size + row] * own
        for column in range(row):
            total += entries[column] * mirror[column]
            work[column] += entries[column] * own
        work[row] = total
    along = dot(work, mirror, last) * 0.5
    for row in range(last):
        entries, own = matrix[row * size :], mirror[row]
        work[row] = pull = work[row] - along * own
        for column in range(row + 1):
            entries[column] = entries[column] - own * work[column] - pull * mirror[column]
    return beside


@inline_step
def _multiply_mirrors(matrix: Vectors, size: int, diagonal: Vectors) -> None:
    """Put the mirrors' product in their place, and the diagonal aside."""
    for last in range(size):
        mirror = matrix[last * size :]
        for row in range(last if last > 1 else 0):
            entries = matrix[row * size :]
            along = dot(entries, mirror, last)
            for column in range(last):
                entries[column] -= along * mirror[column]
        diagonal[last], mirror[last] = mirror[last], 1.0
        for other in range(last):
            mirror[other] = matrix[other * size + last] = 0.0


@inline_step
def _rotate(upper: Vectors, size: int, cosine: Vector, sine: Vector) -> None:
    """Turn a row and the next."""
    lower = upper[size:]
    for column in range(size):
        x, y = upper[column], lower[column]
        upper[column], lower[column] = cosine * x - sine * y, sine * x + cosine * y


@inline_step
def _ql_step(rows: Vectors, size: int, diagonal: Vectors, beside: Vectors, first: int, active: Mask) -> None:
    gap, coupling = (diagonal[first + 1] - diagonal[first]) * 0.5, beside[first] * beside[first]
    shift = diagonal[first] - coupling / (gap + math.copysign(math.sqrt(gap * gap + coupling), gap))
    pivot, cosine, sine = diagonal[size - 1] - shift, spread(1.0), spread(0.0)
    for row in range(size - 2, first - 1, -1):
        entry, shifted = beside[row], diagonal[row] - shift
        turned_entry, turned_pivot, squares = cosine * entry, cosine * pivot, pivot * pivot + entry * entry
        length, turns = math.sqrt(squares), active & (squares > _VANISHING)
        beside[row + 1] = where(active, sine * length, beside[row + 1])
        scale = 1 / length
        cosine, sine = where(turns, pivot * scale, 1.0), where(turns, entry * scale, 0.0)
        pivot = cosine * shifted - sine * turned_entry
        value = turned_pivot + sine * (cosine * turned_entry + sine * shifted) + shift
        diagonal[row + 1] = where(active, value, diagonal[row + 1])
        _rotate(rows[row * size :], size, cosine, sine)
    beside[first] = where(active, sine * pivot, beside[first])
    diagonal[first] = where(active, cosine * pivot + shift, diagonal[first])


@step
def diagonalise(matrix: Vectors, size: int, values: Vectors, beside: Vectors) -> None:
    """Find the eigenvalues, and overwrite the matrix with its eigenvectors as rows."""
    for last in range(size - 1, 0, -1):
        beside[last - 1] = _reflect(matrix, size, last, values) if last > 1 else matrix[size]
    _multiply_mirrors(matrix, size, values)
    beside[size - 1] = 0.0
    negligible = _ROUNDING * math.sqrt((dot(values, values, size) + 2 * dot(beside, beside, size)) / size)
    for first in range(size - 1):
        for _ in range(_MAX_STEPS):
            active = abs(beside[first]) > negligible
            if not any_lane(active):
                break
            _ql_step(matrix, size, values, beside, first, active)
    for place in range(size * size):
        matrix[place] += 0.0  # clears the sign of a zero, which even waiting can flip


@kernel
def spectra(matrices: Floats, values: Floats, vectors: Floats) -> None:
    count, size = values.shape
    matrix, found, beside = scratch(size * size), scratch(size), scratch(size)
    for first in range(0, count, LANES):
        read_lanes(matrices, first, count - 1, matrix)
        diagonalise(matrix, size, found, beside)
        write_lanes(values, first, count - 1, found)
        write_lanes(vectors, first, count - 1, matrix)


def spectrum(matrices: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues (matrix, k) and eigenvectors (matrix, row, k), in no particular order or sign."""
    count, size, _ = matrices.shape
    if not 0 < size <= KERNEL_MAX_SIZE:
        return np.linalg.eigh(matrices)
    values, vectors = np.empty((count, size)), np.empty((count, size, size))
    spectra(kernel_ready(matrices), values, vectors)
    return values, vectors.mT


def compose(values: Floats, vectors: Floats) -> Floats:
    """The symmetric matrices that have these eigenvalues and eigenvectors."""
    return (vectors * values[:, None, :]) @ vectors.mT
