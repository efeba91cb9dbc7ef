"""Adjusted R² inside kernels, on floats or vectors. chance.py has the formula.

A *fit* is a model's `left` and `freedom`, and a player's *cost* its `flat` and `rate`. Kernels take the costs
as an argument that is None for plain R². That case is compiled apart, and holds nothing of this.
"""

from varimp.base.arrays import Floats
from varimp.jit.compiled import inline_step
from varimp.jit.vectors import Vector, Vectors, where
from varimp.methods.linear.triangle_kernel import NEGLIGIBLE_VARIANCE

Costs = Floats | None
"""As `Chance.for_kernel` lays them out."""


@inline_step
def counts(pivot: Vector) -> Vector:
    """1 for a column that is independent of those before it, else 0."""
    return where(pivot > NEGLIGIBLE_VARIANCE, 1.0, 0.0)


@inline_step
def rank_of(block: Vectors, width: int) -> Vector:
    """From a square whose diagonal holds the pivots of its elimination."""
    rank = counts(block[0])
    for pivot in range(1, width):
        rank += counts(block[pivot * width + pivot])
    return rank


@inline_step
def adjusted_gain(left: Vector, freedom: Vector, gain: Vector, rank: Vector, cost: Vectors) -> Vector:
    """The rise in adjusted R² when R² rises by `gain` with `rank` more columns. Both may be negative."""
    taken = rank * cost[1]
    return ((gain - rank * cost[0]) * freedom - left * taken) / (freedom * (freedom - taken))
