"""Numbers with exactly a given mean and SD.

They lie on a sphere, and standardised normal numbers are uniform on it. Rejection keeps them as normal
numbers, and draws those of a lane again until what they stand for is valid.
"""

import math

from varimp.base.arrays import Keys
from varimp.jit.compiled import step
from varimp.jit.vectors import LANES, Vectors, spread
from varimp.numerics.random_kernel import draw_into_lane


@step
def redraw_on_sphere(
    streams: Keys,
    first: int,
    valid: Vectors,
    mean: float,
    sd: float,
    count: int,
    normals: Vectors,
    values: Vectors,
) -> bool:
    """Draw in the lanes where `valid` is 0, and say whether there were any."""
    any_drawn = False
    for lane in range(min(LANES, len(streams) - first)):
        if not valid[0, lane]:
            draw_into_lane(streams[first + lane], lane, count, normals)
            any_drawn = True
    centre = squares = spread(0.0)
    for place in range(count):
        centre += normals[place]
    centre /= count
    for place in range(count):
        squares += (normals[place] - centre) * (normals[place] - centre)
    scale = sd * math.sqrt(count / squares)
    for place in range(count):
        values[place] = mean + scale * (normals[place] - centre)
    return any_drawn
