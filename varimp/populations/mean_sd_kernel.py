"""Correlation matrices that are uniform among those whose entries have a given mean and SD.

Rejection draws on the sphere of such entries until the matrix is positive definite.
The walk turns three entries of one row about the axis (1, 1, 1), which keeps their sum and sum of squares.
Given the other variables' matrix A, the row r is valid while r'A⁻¹r < 1, so a turn costs O(p), and passing
from one row to the next is a rank-one change of the inverse.
"""

import math

from varimp.core.arrays import Floats, Integers, Keys
from varimp.core.compiled import inline_step, kernel, step
from varimp.core.random_kernel import below
from varimp.populations.matrix_kernel import cholesky, dot, shuffle_variables
from varimp.populations.sphere_kernel import draw_on_sphere, draw_turn

Triple = tuple[float, float, float]
Places = tuple[int, int, int]


@step
def _place_entries(entries: Floats, matrix: Floats) -> None:
    place = 0
    for row in range(len(matrix)):
        matrix[row, row] = 1.0
        for column in range(row):
            matrix[row, column] = matrix[column, row] = entries[place]
            place += 1


@kernel
def reject(
    streams: Keys,
    mean: float,
    sd: float,
    limit: int,
    entries: Floats,
    factor: Floats,
    matrices: Floats,
    misses: Integers,
) -> None:
    """Try each matrix until it is valid or has missed `limit` times."""
    for draw in range(len(streams)):
        while misses[draw] < limit:
            draw_on_sphere(streams[draw], mean, sd, entries)
            _place_entries(entries, matrices[draw])
            if cholesky(matrices[draw], factor):
                break
            misses[draw] += 1


@step
def _add_outer(matrix: Floats, vector: Floats, weight: float) -> None:
    for row in range(len(vector)):
        scaled = weight * vector[row]
        for column in range(len(vector)):
            matrix[row, column] += scaled * vector[column]


@inline_step
def _three_others(stream: Keys, size: int, row: int) -> Places:
    first, second, third = below(stream, size - 1), below(stream, size - 2), below(stream, size - 3)
    third += third >= second
    third += third >= first
    second += second >= first
    return first + (first >= row), second + (second >= row), third + (third >= row)


@inline_step
def _weigh(vector: Floats, places: Places, weights: Triple) -> float:
    total: float = weights[0] * vector[places[0]] + weights[1] * vector[places[1]]
    return total + weights[2] * float(vector[places[2]])


@inline_step
def _form(inverse: Floats, places: Places, left: Triple, right: Triple) -> float:
    total = 0.0
    for place in range(3):
        total += left[place] * _weigh(inverse[places[place]], places, right)
    return total


@step
def _turn_row(stream: Keys, matrix: Floats, row: int, inverse: Floats, slopes: Floats, slack: float) -> float:
    """Turn random triples of a row, keeping slopes = A⁻¹r and slack = 1 − r'A⁻¹r up to date."""
    entries = matrix[row]
    for _ in range(len(matrix) // 2):
        places = _three_others(stream, len(matrix), row)
        x, y, z = entries[places[0]], entries[places[1]], entries[places[2]]
        centre, scale = (x + y + z) / 3, 1 / math.sqrt(3)
        a, b = (x - centre, y - centre, z - centre), (scale * (z - y), scale * (x - z), scale * (y - x))
        curvature = _form(inverse, places, a, a), _form(inverse, places, a, b), _form(inverse, places, b, b)
        along, across, slack = draw_turn(
            stream, slack, (_weigh(slopes, places, a), _weigh(slopes, places, b)), curvature
        )
        for place in range(3):
            column, change = places[place], along * a[place] + across * b[place]
            entries[column] = matrix[column, row] = entries[column] + change
            for other in range(len(matrix)):
                slopes[other] += change * inverse[column, other]
    return slack


@step
def _visit_row(stream: Keys, matrix: Floats, row: int, inverse: Floats, slopes: Floats) -> None:
    """Take a variable out of the inverse, turn its correlations, and put it back."""
    for other in range(len(matrix)):
        slopes[other] = inverse[row, other]
    _add_outer(inverse, slopes, -1 / slopes[row])
    for other in range(len(matrix)):
        inverse[row, other] = inverse[other, row] = slopes[other] = 0.0
    # Slopes come afresh from the row, so that rounding errors in the inverse fade instead of adding up.
    for other in range(len(matrix)):
        for column in range(len(matrix)):
            slopes[column] += matrix[row, other] * inverse[other, column]
    slack = _turn_row(stream, matrix, row, inverse, slopes, 1 - dot(slopes, matrix[row], len(matrix)))
    slopes[row] = -1.0
    _add_outer(inverse, slopes, 1 / slack)


@kernel
def walk(streams: Keys, sweeps: int, matrices: Floats, inverses: Floats, slopes: Floats) -> None:
    """Move valid matrices of four or more variables, and their inverses with them."""
    for draw in range(len(streams)):
        for visit in range(sweeps * len(slopes)):
            _visit_row(streams[draw], matrices[draw], visit % len(slopes), inverses[draw], slopes)


@kernel
def shuffle(streams: Keys, matrices: Floats) -> None:
    for draw in range(len(streams)):
        shuffle_variables(streams[draw], matrices[draw])
