"""A quick test of a caller's correlations and validities, one sample in each lane.

No eigenvalue of the joint matrix lies below −δ if, with δ added to its diagonal, every pivot is positive.
Predictors that are all but dependent have a small pivot, and need a closer look too.
"""

from varimp.base.arrays import Floats, Integers
from varimp.jit.compiled import inline_step, kernel
from varimp.jit.lanes import read_lanes
from varimp.jit.vectors import LANES, Mask, Vectors, any_lane, scratch, spread
from varimp.methods.linear.triangle_kernel import entry, regress_out

ENTRY_TOLERANCE = 1e-6
"""How far rounding may move an entry from its mirror image, or the diagonal from 1."""

EIGENVALUE_TOLERANCE = 1e-11
"""δ: how far rounding may move an eigenvalue below 0."""

_SMALL_PIVOT = 1e-6


@inline_step
def _load_if_well_formed(correlations: Vectors, validities: Vectors, size: int, triangle: Vectors) -> Mask:
    well_formed = spread(1.0) > 0
    for row in range(size):
        target, diagonal = triangle[entry(row + 1, 0) :], correlations[row * size + row]
        target[0], target[row + 1] = validities[row], diagonal + EIGENVALUE_TOLERANCE
        well_formed &= abs(diagonal - 1) <= ENTRY_TOLERANCE
        for column in range(row):
            target[column + 1] = own = correlations[row * size + column]
            well_formed &= abs(own - correlations[column * size + row]) <= ENTRY_TOLERANCE
    return well_formed


@kernel
def screen(correlations: Floats, validities: Floats, doubtful: Integers) -> int:
    """Note the first of every LANES samples among which one fails, and count those."""
    (count, size), found = validities.shape, 0
    matrices, vectors, triangle = scratch(size * size), scratch(size), scratch(entry(size + 1, 0))
    for first in range(0, count, LANES):
        read_lanes(correlations, first, count - 1, matrices)
        read_lanes(validities, first, count - 1, vectors)
        valid = _load_if_well_formed(matrices, vectors, size, triangle)
        unexplained = spread(1 + EIGENVALUE_TOLERANCE)
        for last in range(size, 0, -1):
            pivot = triangle[entry(last, last)]
            valid &= pivot > _SMALL_PIVOT
            unexplained -= regress_out(last, 1 / pivot, triangle, triangle)
        doubtful[found] = first
        found += any_lane(~(valid & (unexplained > 0)))
    return found
