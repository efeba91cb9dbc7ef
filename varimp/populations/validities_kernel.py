"""Validities r that are uniform among those with a given mean and SD and with r'R⁻¹r < 1.

Rejection draws on the sphere of such vectors until one is valid. The walk works along the principal axes
of the ellipsoid, where R² = level + Σ curvatureₖ·xₖ² + 2·pullₖ·xₖ on the sphere |x| = radius.
There a turn in the plane of two axes costs O(1), and a thin axis does not hold back the others.
"""

import math

from varimp.core.arrays import Flags, Floats, Keys
from varimp.core.compiled import kernel, step
from varimp.core.random_kernel import below, uniform
from varimp.populations.matrix_kernel import whiten
from varimp.populations.sphere_kernel import MARGIN, draw_on_sphere, draw_turn


@kernel
def reject(
    streams: Keys,
    mean: float,
    sd: float,
    tries: int,
    factors: Floats,
    whitened: Floats,
    validities: Floats,
    found: Flags,
) -> None:
    for draw in range(len(streams)):
        for _ in range(tries):
            draw_on_sphere(streams[draw], mean, sd, validities[draw])
            found[draw] = whiten(factors[draw], validities[draw], whitened) < 1 - MARGIN
            if found[draw]:
                break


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


@step
def _sweep(stream: Keys, curvatures: Floats, pulls: Floats, point: Floats, slack: float) -> float:
    for first in range(len(point)):
        second = (first + 1 + below(stream, len(point) - 1)) % len(point)
        x, y, bend_x, bend_y = point[first], point[second], curvatures[first], curvatures[second]
        slope_x, slope_y = bend_x * x + pulls[first], bend_y * y + pulls[second]
        along, across, slack = draw_turn(
            stream,
            slack,
            (x * slope_x + y * slope_y, x * slope_y - y * slope_x),
            (bend_x * x * x + bend_y * y * y, (bend_y - bend_x) * x * y, bend_x * y * y + bend_y * x * x),
        )
        point[first], point[second] = x + along * x - across * y, y + along * y + across * x
        # A reflection crosses between parts of the valid set that no arc joins.
        reflected_slack = slack + 4 * pulls[first] * point[first]
        if uniform(stream) < 0.5 and reflected_slack > MARGIN:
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
        if slack > MARGIN:
            for _ in range(sweeps):
                slack = _sweep(streams[draw], curvatures[draw], pulls[draw], point, slack)
