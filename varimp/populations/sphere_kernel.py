"""Numbers with exactly a given mean and SD.

They lie on a sphere, and standardised normal numbers are uniform on it.
"""

import math

from varimp.core.arrays import Floats, Keys
from varimp.core.compiled import step
from varimp.core.random_kernel import draw_normals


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
