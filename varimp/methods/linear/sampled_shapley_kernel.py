"""What one order of the players says about their Shapley values in the R² game.

Take player j out of a random order. The first k of the others are then a random subset of size k, so

    (1/p) Σₖ [R²(the first k others and j) - R²(the first k others)]

is an unbiased estimate of j's value that has tried j in every position, not in one. A single sweep through
the order yields all p² of these gains. It works on the lower triangle of the joint matrix, outcome last:

                          a player's own block G          its part b of a later row
    before it enters      residual covariances            residual covariances
    after it has entered  that block of the inverse       regression coefficients

With b from the outcome's row, b' G⁻¹ b is the player's gain before it enters, and afterwards the loss
without it.
"""

from typing import NamedTuple

import numpy as np

from varimp.base.arrays import Floats, Integers
from varimp.jit.compiled import inline_step, kernel, step
from varimp.jit.memory import scratch_array
from varimp.jit.vectors import Vector, Vectors
from varimp.methods.linear.chance_kernel import Costs, adjusted_gain, counts, rank_of
from varimp.methods.linear.triangle_kernel import NEGLIGIBLE_VARIANCE, reciprocal

Fit = tuple[float, float]
"""Of the players that have entered: `left`, less the outcome's variance in the matrix, and `freedom`."""


class Work(NamedTuple):
    """Working memory."""

    matrix: Floats
    flat_matrix: Floats  # the same memory
    pivot_column: Floats
    block: Floats
    columns: Integers  # in order of entry
    bounds: Integers  # where each player's columns start among them, and where the last end


@step
def block_size(spans: Integers) -> int:
    """What `explained` needs: the entries of the widest player's block and one more row."""
    widest = 0
    for player in range(len(spans) - 1):
        widest = max(widest, spans[player + 1] - spans[player])
    return (widest + 1) * widest


@step
def explained(matrix: Vectors, size: int, start: int, stop: int, block: Vectors) -> Vector:
    """b' G⁻¹ b over a span of columns, stepping over those that depend on earlier ones.

    The matrix is flat, with the outcome last. It and the block may hold floats or vectors.
    """
    width, total = stop - start, 0.0
    last = width * width
    for row in range(width):
        block[last + row] = matrix[(size - 1) * size + start + row]
        for column in range(row + 1):
            block[row * width + column] = matrix[(start + row) * size + start + column]
    for pivot in range(width):
        scale = reciprocal(block[pivot * width + pivot])
        total += block[last + pivot] * block[last + pivot] * scale
        for row in range(pivot + 1, width + 1):
            slope = block[row * width + pivot] * scale
            for column in range(pivot + 1, min(row + 1, width)):
                block[row * width + column] -= slope * block[column * width + pivot]
    return total


@step
def _load(joint: Floats, spans: Integers, order: Integers, work: Work) -> None:
    matrix, columns, count = work.matrix, work.columns, 0
    for place in range(len(order)):
        work.bounds[place] = count
        for column in range(spans[order[place]], spans[order[place] + 1]):
            columns[count] = column
            count += 1
    work.bounds[len(order)] = columns[count] = count
    for row in range(count + 1):
        source, target = joint[columns[row]], matrix[row]
        for column in range(row + 1):
            target[np.uint64(column)] = source[np.uint64(columns[np.uint64(column)])]


@step
def _enter(work: Work, place: int, pivot: int) -> None:
    """Add a column of the player at `place` to the regression. One that adds nothing is cleared."""
    matrix, entries, bounds = work.matrix, work.pivot_column, work.bounds
    scale = reciprocal(matrix[pivot, pivot])
    for row in range(len(entries)):
        entries[row] = matrix[max(row, pivot), min(row, pivot)]
    for row in range(pivot + 1, len(entries)):
        slope = entries[row] * scale
        for column in range(row + 1):
            matrix[np.uint64(row), np.uint64(column)] -= slope * entries[np.uint64(column)]
        matrix[row, pivot] = slope
    for player in range(place + 1):
        for row in range(bounds[player], min(bounds[player + 1], pivot)):
            for column in range(bounds[player], row + 1):
                matrix[row, column] += entries[row] * entries[column] * scale
    for column in range(bounds[place], pivot):
        matrix[pivot, column] = -entries[column] * scale
    matrix[pivot, pivot] = scale


@inline_step
def _most_involved(matrix: Floats, dependent: int, start: int, stop: int) -> int:
    """The column of a span that a dependent column needs most, or -1 if it needs none."""
    found, most = -1, NEGLIGIBLE_VARIANCE
    for column in range(start, stop):
        need = matrix[dependent, column] * matrix[dependent, column] * reciprocal(matrix[column, column])
        if need > most:
            found, most = column, need
    return found


@step
def _give_up_direction(work: Work, dependent: int, start: int, stop: int) -> None:
    """A dependent column can stand in for one direction of each earlier player that it involves.

    Recombine that player's columns so that only one is involved, and clear it.
    """
    matrix, crossed = work.matrix, work.pivot_column
    lost = _most_involved(matrix, dependent, start, stop)
    if lost < 0:
        return
    shares = work.block
    for column in range(start, stop):
        shares[column - start] = matrix[dependent, column] / matrix[dependent, lost]
        crossed[column] = matrix[max(column, lost), min(column, lost)]
    for row in range(start, stop):
        for column in range(start, row + 1):
            left, right = shares[row - start], shares[column - start]
            change = left * crossed[column] + right * (crossed[row] - left * crossed[lost])
            matrix[row, column] = 0.0 if lost in (row, column) else matrix[row, column] - change
    for row in range(dependent + 1, len(crossed)):
        coefficient = matrix[row, lost]
        for column in range(start, stop):
            matrix[row, column] -= shares[column - start] * coefficient


@step
def _add_gains(work: Work, order: Integers, newest: int, totals: Floats, fit: Fit, costs: Costs) -> None:
    """The newest player's loss is the gain that it has just been given."""
    matrix, bounds = work.matrix, work.bounds
    outcome = matrix[len(work.pivot_column) - 1]
    for place in range(len(order)):
        if place == newest:
            continue
        start, stop = bounds[place], bounds[place + 1]
        if stop - start == 1:
            gain = outcome[start] * outcome[start] * reciprocal(matrix[start, start])
        else:
            gain = explained(work.flat_matrix, len(outcome), start, stop, work.block)
        if costs is not None:
            rank = counts(matrix[start, start]) if stop - start == 1 else rank_of(work.block, stop - start)
            sign, left = 1.0 if place > newest else -1.0, fit[0] + outcome[len(outcome) - 1]
            gain = sign * adjusted_gain(left, fit[1], sign * gain, sign * rank, costs[2 + 2 * order[place] :])
        totals[order[place]] += gain


@kernel
def sum_gains(joint: Floats, costs: Costs, spans: Integers, orders: Integers, totals: Floats) -> None:
    """Add to (order, player) the player's gains in all positions. `spans` bounds the players' columns."""
    size = len(joint)
    matrix, bounds = scratch_array(size * size, np.float64), scratch_array(len(spans), np.int64)
    work = Work(
        matrix=matrix.reshape(size, size),
        flat_matrix=matrix,
        pivot_column=scratch_array(size, np.float64),
        block=scratch_array(block_size(spans), np.float64),
        columns=scratch_array(size, np.int64),
        bounds=bounds,
    )
    for number in range(len(orders)):
        order, fit = orders[number], (0.0, 1.0)
        if costs is not None:
            fit = costs[0] - 1, costs[1]
        _load(joint, spans, order, work)
        for place in range(-1, len(order)):
            for pivot in range(bounds[max(place, 0)], bounds[place + 1]):
                if work.matrix[pivot, pivot] <= NEGLIGIBLE_VARIANCE:
                    for earlier in range(place):
                        _give_up_direction(work, pivot, bounds[earlier], bounds[earlier + 1])
                elif costs is not None:
                    fit = fit[0] + costs[2 + 2 * order[place]], fit[1] - costs[3 + 2 * order[place]]
                _enter(work, place, pivot)
            _add_gains(work, order, place, totals[number], fit, costs)
