"""Validities r that are uniform among those with a given mean and SD and with r'R⁻¹r < 1.

Rejection draws on the sphere of such vectors until one is valid. The walk works along the principal axes
of the ellipsoid, where R² = level + Σ curvatureₖ·xₖ² + 2·pullₖ·xₖ on the sphere |x| = radius.
There a turn in the plane of two axes costs O(1), and a thin axis does not hold back the others.
A turn takes x to x + (cos θ − 1)·a + sin θ·b. Its angle comes from Neal's shrinking interval, which keeps
the uniform distribution on the valid arcs and needs no step size.
"""

import math

from varimp.base.arrays import Floats, Keys
from varimp.jit.compiled import inline_step, kernel, step
from varimp.jit.lanes import read_lanes, write_lanes
from varimp.jit.vectors import LANES, scratch, where
from varimp.numerics.random_kernel import below, uniform
from varimp.populations.normal.matrix_kernel import whiten
from varimp.populations.normal.sphere_kernel import redraw_on_sphere

_MARGIN = 1e-10  # R² stays so far below 1, so that rounding cannot make a draw invalid
_SHRINKS = 60


@kernel
def reject(
    streams: Keys, mean: float, sd: float, tries: int, factors: Floats, validities: Floats, found: Floats
) -> None:
    """`found` is 1 or 0."""
    size, valid = validities.shape[1], scratch(1)
    normals, values, whitened, factor = scratch(size), scratch(size), scratch(size), scratch(size * size)
    for first in range(0, len(streams), LANES):
        read_lanes(factors, first, len(streams) - 1, factor)
        valid[0] = 0.0
        for _ in range(tries):
            if not redraw_on_sphere(streams, first, valid, mean, sd, size, normals, values):
                break
            valid[0] = where(whiten(factor, size, values, whitened) < 1 - _MARGIN, 1.0, 0.0)
        write_lanes(validities, first, len(streams) - 1, values)
        write_lanes(found, first, len(streams) - 1, valid)


@step
def _move_to_least(curvatures: Floats, pulls: Floats, radius: float, point: Floats) -> None:
    """The sphere's point of least R² is −pull / (curvature − least curvature + shift), for some shift ≥ 0."""
    low, high = 0.0, 1.0
    for pull in pulls:
        high += abs(pull) / radius
    for _ in range(64):
        shift, left_over = (low + high) / 2, radius * radius
        for axis in range(len(point)):
            point[axis] = -pulls[axis] / (curvatures[axis] - curvatures[0] + shift)
            left_over -= point[axis] * point[axis]
        if left_over < 0:
            low = shift
        else:
            high = shift
    # The flattest axis takes what is left of the radius, which is much where nothing pulls along it.
    left_over = radius * radius
    for axis in range(1, len(point)):
        point[axis] = -pulls[axis] / (curvatures[axis] - curvatures[0] + high)
        left_over -= point[axis] * point[axis]
    point[0] = -math.copysign(math.sqrt(abs(left_over)), pulls[0])


@inline_step
def _draw_turn(
    stream: Keys, slack: float, slopes: tuple[float, float], curvature: tuple[float, float, float]
) -> tuple[float, float, float]:
    """cos θ − 1 and sin θ of a turn that raises the form by less than the slack, and the slack left.

    With the form's matrix W and half its gradient g, slopes are (a'g, b'g) and curvature (a'Wa, a'Wb, b'Wb).
    """
    angle = highest = 2 * math.pi * uniform(stream)
    lowest = highest - 2 * math.pi
    for _ in range(_SHRINKS):
        along, across = math.cos(angle) - 1, math.sin(angle)
        rise = along * (2 * slopes[0] + along * curvature[0] + 2 * across * curvature[1])
        rise += across * (2 * slopes[1] + across * curvature[2])
        if rise < slack - _MARGIN:
            return along, across, slack - rise
        if angle < 0:
            lowest = angle
        else:
            highest = angle
        angle = lowest + (highest - lowest) * uniform(stream)
    return 0.0, 0.0, slack


@step
def _sweep(stream: Keys, curvatures: Floats, pulls: Floats, point: Floats, slack: float) -> float:
    for first in range(len(point)):
        second = (first + 1 + below(stream, len(point) - 1)) % len(point)
        x, y, bend_x, bend_y = point[first], point[second], curvatures[first], curvatures[second]
        slope_x, slope_y = bend_x * x + pulls[first], bend_y * y + pulls[second]
        along, across, slack = _draw_turn(
            stream,
            slack,
            (x * slope_x + y * slope_y, x * slope_y - y * slope_x),
            (bend_x * x * x + bend_y * y * y, (bend_y - bend_x) * x * y, bend_x * y * y + bend_y * x * x),
        )
        point[first], point[second] = x + along * x - across * y, y + along * y + across * x
        # A reflection crosses between parts of the valid set that no arc joins.
        reflected_slack = slack + 4 * pulls[first] * point[first]
        if uniform(stream) < 0.5 and reflected_slack > _MARGIN:
            point[first], slack = -point[first], reflected_slack
    return slack


@kernel
def walk(
    streams: Keys,
    radius: float,
    sweeps: int,
    levels: Floats,
    curvatures: Floats,
    pulls: Floats,
    points: Floats,
) -> None:
    """Walk from the point of least R². Where even that is invalid, stay there."""
    for draw in range(len(streams)):
        point, slack = points[draw], 1 - levels[draw]
        _move_to_least(curvatures[draw], pulls[draw], radius, point)
        for axis in range(len(point)):
            slack -= point[axis] * (curvatures[draw, axis] * point[axis] + 2 * pulls[draw, axis])
        if slack > _MARGIN:
            for _ in range(sweeps):
                slack = _sweep(streams[draw], curvatures[draw], pulls[draw], point, slack)
