"""A Markov chain on the valid correlation matrices whose entries have a given mean and SD.

The inner products of p independent uniform unit vectors in p + 1 dimensions are uniform over all valid
matrices. So the chain moves such vectors, which cannot become invalid, under two constraints on their
inner products r:  Σ (r − mean) = 0  and  ½ Σ ((r − mean)² − sd²) = 0.

It is Hamiltonian Monte Carlo with RATTLE steps. The vectors get random velocities and coast, and at each
step they are pushed along the constraints' gradients G just enough to meet both again. The end of the path
is accepted by its energy, ½|velocity|² + ½ log det GG'; the second term turns area on the constrained
surface into conditional probability.
"""

import math

from varimp.core.algebra_kernel import dot
from varimp.core.arrays import Floats, Keys
from varimp.core.compiled import inline_step, kernel, step
from varimp.core.random_kernel import draw_normals, uniform

Pair = tuple[float, float]
Square = tuple[float, float, float, float]  # a 2 by 2 matrix, row by row

STATE_ARRAYS = 5
_VECTORS, _MOVED, _VELOCITY, _MEAN_GRADIENT, _SD_GRADIENT = range(STATE_ARRAYS)
_TOLERANCE = 1e-11
_CORRECTIONS = 20


@inline_step
def _times(matrix: Square, pair: Pair) -> Pair:
    return matrix[0] * pair[0] + matrix[1] * pair[1], matrix[2] * pair[0] + matrix[3] * pair[1]


@step
def _inner(left: Floats, right: Floats) -> float:
    total = 0.0
    for row in range(len(left)):
        total += dot(left[row], right[row], left.shape[1])
    return total


@step
def _copy(source: Floats, target: Floats) -> None:
    for row in range(len(source)):
        for axis in range(source.shape[1]):
            target[row, axis] = source[row, axis]


@step
def _make_tangent(directions: Floats, vectors: Floats) -> None:
    for row in range(len(vectors)):
        radial = dot(directions[row], vectors[row], vectors.shape[1])
        for axis in range(vectors.shape[1]):
            directions[row, axis] -= radial * vectors[row, axis]


@step
def _violations(vectors: Floats, target: Pair, deviations: Floats) -> Pair:
    """The two constraints' values. Fills in each r − mean."""
    of_mean = of_sd = 0.0
    for row in range(len(vectors)):
        for other in range(row):
            deviation = dot(vectors[row], vectors[other], vectors.shape[1]) - target[0]
            deviations[row, other] = deviations[other, row] = deviation
            of_mean += deviation
            of_sd += (deviation * deviation - target[1] * target[1]) / 2
    return of_mean, of_sd


@step
def _find_gradients(state: Floats, deviations: Floats) -> Square:
    """Fill in G, and return the inverse of GG'."""
    vectors, of_mean, of_sd = state[_VECTORS], state[_MEAN_GRADIENT], state[_SD_GRADIENT]
    for axis in range(vectors.shape[1]):
        total = 0.0
        for row in range(len(vectors)):
            total += vectors[row, axis]
        for row in range(len(vectors)):
            of_mean[row, axis], of_sd[row, axis] = total, 0.0
    for row in range(len(vectors)):
        for other in range(len(vectors)):
            deviation = deviations[row, other]
            for axis in range(vectors.shape[1]):
                of_sd[row, axis] += deviation * vectors[other, axis]
    _make_tangent(of_mean, vectors)
    _make_tangent(of_sd, vectors)
    first, shared, second = _inner(of_mean, of_mean), _inner(of_mean, of_sd), _inner(of_sd, of_sd)
    scale = 1 / (first * second - shared * shared)
    return scale * second, -scale * shared, -scale * shared, scale * first


@step
def _push(state: Floats, amounts: Pair) -> None:
    """Take so much of each gradient from the velocity."""
    velocity, of_mean, of_sd = state[_VELOCITY], state[_MEAN_GRADIENT], state[_SD_GRADIENT]
    for row in range(len(velocity)):
        for axis in range(velocity.shape[1]):
            velocity[row, axis] -= amounts[0] * of_mean[row, axis] + amounts[1] * of_sd[row, axis]


@step
def _align_velocity(state: Floats, inverse: Square) -> None:
    """Keep the part of the velocity that runs along the constrained surface."""
    velocity = state[_VELOCITY]
    _make_tangent(velocity, state[_VECTORS])
    slopes = _inner(velocity, state[_MEAN_GRADIENT]), _inner(velocity, state[_SD_GRADIENT])
    _push(state, _times(inverse, slopes))


@step
def _energy(state: Floats, inverse: Square, stride: float) -> float:
    kinetic = _inner(state[_VELOCITY], state[_VELOCITY]) / (stride * stride)
    return (kinetic - math.log(inverse[0] * inverse[3] - inverse[1] * inverse[2])) / 2


@step
def _move(state: Floats) -> None:
    """Add each vector's velocity to it, and shorten the vector so that the sum has unit length."""
    vectors, velocity, moved = state[_VECTORS], state[_VELOCITY], state[_MOVED]
    for row in range(len(vectors)):
        kept = math.sqrt(1 - dot(velocity[row], velocity[row], vectors.shape[1]))
        for axis in range(vectors.shape[1]):
            moved[row, axis] = kept * vectors[row, axis] + velocity[row, axis]


@inline_step
def _broyden(inverse: Square, push: Pair, miss: Pair) -> Square:
    """Update the inverse Jacobian for a push that should have left no miss."""
    next_push = _times(inverse, miss)
    scale = 1 / (push[0] * (push[0] - next_push[0]) + push[1] * (push[1] - next_push[1]))
    left = scale * (push[0] * inverse[0] + push[1] * inverse[2])
    right = scale * (push[0] * inverse[1] + push[1] * inverse[3])
    first, second = next_push
    return (
        inverse[0] + first * left,
        inverse[1] + first * right,
        inverse[2] + second * left,
        inverse[3] + second * right,
    )


@step
def _advance(state: Floats, inverse: Square, target: Pair, deviations: Floats) -> bool:
    """One step that ends on the constraints, if there is one."""
    vectors, velocity, moved = state[_VECTORS], state[_VELOCITY], state[_MOVED]
    push = 0.0, 0.0
    for correction in range(_CORRECTIONS):
        _move(state)
        miss = _violations(moved, target, deviations)
        if abs(miss[0]) + abs(miss[1]) / target[1] < _TOLERANCE * deviations.size:
            for row in range(len(vectors)):
                for axis in range(vectors.shape[1]):
                    velocity[row, axis] = moved[row, axis] - vectors[row, axis]
                    vectors[row, axis] = moved[row, axis]
            return True
        if correction:
            inverse = _broyden(inverse, push, miss)
        push = _times(inverse, miss)
        _push(state, push)
    return False


@step
def _coast(stream: Keys, state: Floats, target: Pair, stride: float, steps: int, deviations: Floats) -> bool:
    """Follow one path from random velocities, held as distances per step. True if it is accepted."""
    for velocity in state[_VELOCITY]:
        draw_normals(stream, velocity)
        for axis in range(len(velocity)):
            velocity[axis] *= stride
    _violations(state[_VECTORS], target, deviations)
    allowed = 0.0
    for taken in range(steps + 1):
        inverse = _find_gradients(state, deviations)
        _align_velocity(state, inverse)
        if taken == 0:
            allowed = _energy(state, inverse, stride) - math.log(uniform(stream))
        if taken < steps and not _advance(state, inverse, target, deviations):
            return False
    return _energy(state, inverse, stride) < allowed


@kernel
def run_chains(
    streams: Keys,
    target: Pair,
    longest_stride: float,
    paths: int,
    steps: int,
    state: Floats,
    deviations: Floats,
    vectors: Floats,
) -> None:
    """Move each draw's vectors, keeping the target mean and SD. Strides vary, so that no path is periodic."""
    for draw in range(len(streams)):
        for _ in range(paths):
            _copy(vectors[draw], state[_VECTORS])
            stride = longest_stride * (0.3 + 0.7 * uniform(streams[draw]))
            if _coast(streams[draw], state, target, stride, steps, deviations):
                _copy(state[_VECTORS], vectors[draw])
