"""Steps that serve plain arrays and vectors alike."""

from varimp.jit.compiled import inline_step
from varimp.jit.vector_kernel import Vector, Vectors


@inline_step
def dot(left: Vectors, right: Vectors, count: int) -> Vector:
    total = 0.0
    for place in range(count):
        total += left[place] * right[place]
    return total
