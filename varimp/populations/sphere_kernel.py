"""Uniform draws from the part of a sphere that lies within an ellipsoid.

Numbers with a given mean and SD lie on a sphere, and valid correlations lie within an ellipsoid.
A turn moves a point x along a circle of the sphere, to x + (cos θ − 1)·a + sin θ·b. The angle comes from
Neal's shrinking interval, which keeps the uniform distribution on the valid arcs and needs no step size.
"""

import math

from varimp.core.arrays import Floats, Keys
from varimp.core.compiled import inline_step, step
from varimp.core.random_kernel import draw_normals, uniform

MARGIN = 1e-10
"""How far a point stays within its ellipsoid, so that rounding cannot make it invalid."""

_SHRINKS = 60


@step
def draw_on_sphere(stream: Keys, mean: float, sd: float, values: Floats) -> None:
    """Uniform among all values with exactly this mean and SD."""
    draw_normals(stream, values)
    centre = squares = 0.0
    for value in values:
        centre += value
    centre /= len(values)
    for value in values:
        squares += (value - centre) * (value - centre)
    scale = sd * math.sqrt(len(values) / squares)
    for place in range(len(values)):
        values[place] = mean + scale * (values[place] - centre)


@inline_step
def draw_turn(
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
        if rise < slack - MARGIN:
            return along, across, slack - rise
        if angle < 0:
            lowest = angle
        else:
            highest = angle
        angle = lowest + (highest - lowest) * uniform(stream)
    return 0.0, 0.0, slack
