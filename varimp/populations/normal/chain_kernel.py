"""A Markov chain on the valid correlation matrices whose entries have a given mean and SD.

The inner products of p independent uniform unit vectors in p + 1 dimensions are uniform over all valid
matrices. So the chain moves such vectors, which cannot become invalid, under two constraints on their
inner products r:  Σ (r − mean) = 0  and  ½ Σ ((r − mean)² − sd²) = 0.

It is Hamiltonian Monte Carlo with RATTLE steps. The vectors get random velocities and coast, and at each
step they are pushed along the constraints' gradients G just enough to meet both again. The end of the path
is accepted by its energy, ½|velocity|² + ½ log det GG'; the second term turns area on the constrained
surface into conditional probability.

Each lane runs a chain of its own. One that has met the constraints gets no push while the others catch up.
"""

import math
from typing import NamedTuple

from varimp.base.arrays import Floats, Keys
from varimp.jit.compiled import inline_step, kernel, step
from varimp.jit.lanes import read_lanes, write_lanes
from varimp.jit.vectors import (
    LANES,
    Mask,
    Vector,
    Vectors,
    any_lane,
    dot,
    scratch,
    spread,
    where,
)
from varimp.numerics.random_kernel import draw_into_lane, uniform

Pair = tuple[Vector, Vector]
Square = tuple[Vector, Vector, Vector, Vector]  # a 2 by 2 matrix, row by row

_TOLERANCE = 1e-11
_CORRECTIONS = 20


class State(NamedTuple):
    """The first six lie as (predictor, axis)."""

    accepted: Vectors  # where the last accepted path ended
    points: Vectors  # the unit vectors
    moved: Vectors
    velocity: Vectors  # as a distance per step
    of_mean: Vectors  # the first constraint's gradient
    of_sd: Vectors  # the second's
    deviations: Vectors  # r − mean, as (predictor, predictor)
    predictors: int
    axes: int
    size: int  # predictors × axes


@inline_step
def _times(matrix: Square, pair: Pair) -> Pair:
    return matrix[0] * pair[0] + matrix[1] * pair[1], matrix[2] * pair[0] + matrix[3] * pair[1]


@inline_step
def _make_tangent(state: State, directions: Vectors) -> None:
    for start in range(0, state.size, state.axes):
        radial = dot(directions[start:], state.points[start:], state.axes)
        for place in range(start, start + state.axes):
            directions[place] -= radial * state.points[place]


@step
def _violations(state: State, points: Vectors, mean: float, sd: float) -> Pair:
    """The two constraints' values. Fills in the deviations."""
    count, of_mean, of_sd = state.predictors, spread(0.0), spread(0.0)
    for row in range(count):
        state.deviations[row * count + row] = 0.0
        for other in range(row):
            deviation = dot(points[row * state.axes :], points[other * state.axes :], state.axes) - mean
            state.deviations[row * count + other] = state.deviations[other * count + row] = deviation
            of_mean += deviation
            of_sd += deviation * deviation - sd * sd
    return of_mean, of_sd * 0.5


@inline_step
def _find_gradients(state: State) -> Square:
    """Fill in G, and return the inverse of GG'."""
    of_mean, of_sd, size = state.of_mean, state.of_sd, state.size
    for row in range(state.predictors):
        for axis in range(state.axes):
            total, weighted = spread(0.0), spread(0.0)
            for other in range(state.predictors):
                total += state.points[other * state.axes + axis]
                weighted += (
                    state.points[other * state.axes + axis] * state.deviations[row * state.predictors + other]
                )
            of_mean[row * state.axes + axis], of_sd[row * state.axes + axis] = total, weighted
    _make_tangent(state, of_mean)
    _make_tangent(state, of_sd)
    first, shared, second = dot(of_mean, of_mean, size), dot(of_mean, of_sd, size), dot(of_sd, of_sd, size)
    scale = 1 / (first * second - shared * shared)
    return scale * second, -scale * shared, -scale * shared, scale * first


@inline_step
def _push(state: State, amounts: Pair) -> None:
    """Take so much of each gradient from the velocity."""
    for place in range(state.size):
        state.velocity[place] -= amounts[0] * state.of_mean[place] + amounts[1] * state.of_sd[place]


@inline_step
def _align_velocity(state: State, inverse: Square) -> None:
    """Keep the part of the velocity that runs along the constrained surface."""
    _make_tangent(state, state.velocity)
    slopes = dot(state.velocity, state.of_mean, state.size), dot(state.velocity, state.of_sd, state.size)
    _push(state, _times(inverse, slopes))


@inline_step
def _log(positive: Vector) -> Vector:
    values = scratch(1)
    values[0] = positive
    for lane in range(LANES):
        values[0, lane] = math.log(values[0, lane])
    return values[0]


@inline_step
def _energy(state: State, inverse: Square, stride: Vector) -> Vector:
    kinetic = dot(state.velocity, state.velocity, state.size) / (stride * stride)
    return (kinetic - _log(inverse[0] * inverse[3] - inverse[1] * inverse[2])) * 0.5


@inline_step
def _move(state: State) -> None:
    """Add each point's velocity to it, and shorten the point so that the sum has unit length."""
    for start in range(0, state.size, state.axes):
        kept = math.sqrt(1 - dot(state.velocity[start:], state.velocity[start:], state.axes))
        for place in range(start, start + state.axes):
            state.moved[place] = kept * state.points[place] + state.velocity[place]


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


@inline_step
def _advance(state: State, inverse: Square, mean: float, sd: float, going: Mask) -> Mask:
    """One step that ends on the constraints, in those lanes that are still going and have such a step."""
    push, tolerance = (spread(0.0), spread(0.0)), _TOLERANCE * state.predictors * state.predictors
    for correction in range(_CORRECTIONS):
        _move(state)
        miss = _violations(state, state.moved, mean, sd)
        distance = abs(miss[0]) + abs(miss[1]) / sd
        missed = going & (distance >= tolerance)
        if not any_lane(missed):
            break
        if correction:
            inverse = _broyden(inverse, push, miss)
        push = _times(inverse, miss)
        _push(state, (where(missed, push[0], 0.0), where(missed, push[1], 0.0)))
    for place in range(state.size):
        state.velocity[place], state.points[place] = (
            state.moved[place] - state.points[place],
            state.moved[place],
        )
    return going & (distance < tolerance)


@inline_step
def _set_out(state: State, streams: Keys, first: int, longest_stride: float) -> Pair:
    """Draw a path's velocity. Returns its stride, which varies so that no path is periodic, and its luck."""
    drawn = scratch(2)
    for lane in range(LANES):
        if first + lane < len(streams):
            drawn[0, lane] = uniform(streams[first + lane])
            draw_into_lane(streams[first + lane], lane, state.size, state.velocity)
            drawn[1, lane] = uniform(streams[first + lane])
        else:
            drawn[0, lane] = drawn[1, lane] = math.nan  # a spare lane fails at once
    stride = longest_stride * (0.3 + 0.7 * drawn[0])
    for place in range(state.size):
        state.points[place] = state.accepted[place]
        state.velocity[place] *= stride
    return stride, drawn[1]


@step
def _coast(state: State, mean: float, sd: float, stride: Vector, luck: Vector, steps: int) -> None:
    """Follow one path, and keep its end where that is accepted."""
    _violations(state, state.points, mean, sd)
    going, allowed = stride > 0, -_log(luck)
    for taken in range(steps + 1):
        inverse = _find_gradients(state)
        _align_velocity(state, inverse)
        if taken == 0:
            allowed += _energy(state, inverse, stride)
        if taken < steps:
            going = _advance(state, inverse, mean, sd, going)
    going &= _energy(state, inverse, stride) < allowed
    for place in range(state.size):
        state.accepted[place] = where(going, state.points[place], state.accepted[place])


@kernel
def run_chains(
    streams: Keys, mean: float, sd: float, longest_stride: float, paths: int, steps: int, points: Floats
) -> None:
    """Move each draw's unit vectors, keeping the mean and SD of their inner products."""
    count, predictors, axes = points.shape
    size = predictors * axes
    state = State(
        accepted=scratch(size),
        points=scratch(size),
        moved=scratch(size),
        velocity=scratch(size),
        of_mean=scratch(size),
        of_sd=scratch(size),
        deviations=scratch(predictors * predictors),
        predictors=predictors,
        axes=axes,
        size=size,
    )
    for first in range(0, count, LANES):
        read_lanes(points, first, count - 1, state.accepted)
        for _ in range(paths):
            stride, luck = _set_out(state, streams, first, longest_stride)
            _coast(state, mean, sd, stride, luck, steps)
        write_lanes(points, first, count - 1, state.accepted)
