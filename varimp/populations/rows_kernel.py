"""Rows of data that are not normal, and their correlations.

One row is: normal variables Lz, with the outcome last; plus x'Ax − trace(AR) for the outcome; plus errors of
measurement; through the margins. Sums are kept as rows go by, so memory does not grow with their number.
"""

import math

from varimp.core.arrays import Floats, Keys
from varimp.core.compiled import inline_step, kernel, step
from varimp.core.random_kernel import draw_normals, normal
from varimp.populations.matrix_kernel import dot

Transform = tuple[Floats, float]
"""A margin's thresholds and bend."""


@inline_step
def _transform(value: float, transform: Transform) -> float:
    thresholds, bend = transform
    if len(thresholds):
        rating = 1.0
        for threshold in thresholds:
            rating += value > threshold
        return rating
    return math.expm1(bend * value) / bend if bend else value


@step
def _draw_true_values(stream: Keys, factor: Floats, form: Floats, offset: float, values: Floats) -> None:
    draw_normals(stream, values)
    for variable in range(len(values) - 1, -1, -1):
        values[variable] = dot(factor[variable], values, variable + 1)
    for variable in range(len(form)):
        earlier = 2 * dot(form[variable], values, variable)
        offset += values[variable] * (earlier + form[variable, variable] * values[variable])
    values[-1] += offset


@step
def _measure(
    stream: Keys, reliabilities: Floats, transforms: tuple[Transform, Transform], values: Floats
) -> None:
    for variable in range(len(values)):
        value, reliability = values[variable], reliabilities[variable]
        if reliability < 1:
            value = math.sqrt(reliability) * value + math.sqrt(1 - reliability) * normal(stream)
        values[variable] = _transform(value, transforms[0] if variable < len(values) - 1 else transforms[1])


@step
def _accumulate(values: Floats, count: int, means: Floats, products: Floats) -> None:
    """Welford's update of the lower triangle, in which a constant column sums to exactly 0."""
    weight = 1 / count
    for row in range(len(values)):
        values[row] -= means[row]
        means[row] += weight * values[row]
        scaled = (1 - weight) * values[row]
        for column in range(row + 1):
            products[row, column] += scaled * values[column]


@kernel
def draw_rows(
    streams: Keys,
    n: int,
    factors: Floats,
    forms: Floats,
    offsets: Floats,
    reliabilities: Floats,
    transforms: tuple[Transform, Transform],
    values: Floats,
    means: Floats,
    products: Floats,
    kept: Floats,
) -> None:
    """Sum each sample's centred cross-products, and keep as many of the last one's rows as `kept` holds."""
    for draw in range(len(streams)):
        stream, factor, form = streams[draw], factors[draw], forms[draw]
        own_means, own_products = means[draw], products[draw]
        for row in range(n):
            _draw_true_values(stream, factor, form, offsets[draw], values)
            _measure(stream, reliabilities, transforms, values)
            if row < len(kept):
                for variable in range(len(values)):
                    kept[row, variable] = values[variable]
            _accumulate(values, row + 1, own_means, own_products)
