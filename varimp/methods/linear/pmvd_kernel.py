"""Feldman's proportional values, by a recursion over the sets of players.

Let w(S) be the loss in R² without the players S. An order of dropping players has a weight of 1 / Π w
over the sets dropped on its way. Summed over the orders of S and multiplied by each member's own w, that is

    Q(S) = Σ over j in S of Q(S - j) w(j) / w(S),    Q({}) = 1,

and player j's share of R² is its term in Q(all). As w(j) ≤ w(S), nothing overflows when losses are tiny.

The losses come without subtraction: w(S) = β' C⁻¹ β over the columns of S, with C = R⁻¹. That is an R²
with C for the correlations and β for the validities, so it builds up by Schur complements.
"""

import numpy as np

from varimp.base.arrays import Floats, Integers
from varimp.jit.compiled import inline_step, kernel, step
from varimp.jit.memory import scratch_array
from varimp.jit.vectors import LANE_BITS, LANES, Vectors, scratch, spread, vectors_in, where

_LEAST_LOSS = 1e-200  # stands for a loss of zero, which gives the values' limit


@step
def _drop(start: int, stop: int, parent: Floats, child: Floats) -> float:
    """Regress out the columns from start to stop, and return the added loss. β is variable 0."""
    loss = 0.0
    for last in range(stop, start, -1):
        scale = 1 / parent[last, last]
        loss += parent[last, 0] * parent[last, 0] * scale
        for row in range(1, last):
            slope = parent[last, row] * scale
            for column in range(row + 1):
                child[row, column] = parent[row, column] - slope * parent[last, column]
        parent = child
    return loss


@step
def _fill_losses(bounds: Integers, matrices: Floats, losses: Floats) -> None:
    """Each set, as a bit mask, is an earlier set and its lowest player. Matrices are kept by set size."""
    losses[0], size = 0.0, 0
    for players in range(1, 1 << len(bounds) - 1):
        lowest = 0
        while not players >> lowest & 1:
            lowest += 1
        size += 1 - lowest
        added = _drop(bounds[lowest], bounds[lowest + 1], matrices[size - 1], matrices[size])
        losses[players] = losses[players & (players - 1)] + added


@inline_step
def _finish_run(runs: Vectors, run: int, own_losses: Floats) -> None:
    """Turn w into Q in a vector of sets that differ only in the first players."""
    players, scales = len(own_losses), 1 / where(runs[run] > _LEAST_LOSS, runs[run], _LEAST_LOSS)
    totals = spread(0.0)
    for later in range(players - LANE_BITS):
        if run >> later & 1:
            totals += runs[run ^ 1 << later] * (own_losses[later + LANE_BITS] * scales)
    kept = scratch(2)
    kept[0], kept[1] = totals, scales
    for lane in range(run == 0, min(LANES, 1 << players)):
        total = kept[0, lane]
        for player in range(LANE_BITS):
            if lane >> player & 1:
                total += runs[run, lane ^ 1 << player] * (own_losses[player] * kept[1, lane])
        runs[run, lane] = total


@step
def _share_out(table: Floats, own_losses: Floats, values: Floats) -> None:
    """Overwrite the table of w with Q, smaller sets first."""
    everyone = (1 << len(values)) - 1
    table[0] = 1.0
    for player in range(len(values)):
        values[player] = table[1 << player]
        own_losses[player] = max(values[player], _LEAST_LOSS)
    for run in range(len(table) // LANES):
        _finish_run(vectors_in(table), run, own_losses)
    for player in range(len(values)):
        values[player] *= table[everyone ^ 1 << player] / table[everyone]


@kernel
def proportional_values(joints: Floats, bounds: Integers, values: Floats) -> None:
    """A joint matrix has β below its first diagonal entry, and C beside it."""
    players, size = values.shape[1], joints.shape[1]
    matrices, own_losses = (
        scratch_array((players + 1, size, size), np.float64),
        scratch_array(players, np.float64),
    )
    table = scratch_array(max(1 << players, LANES), np.float64)  # it fills vectors
    for sample in range(len(joints)):
        for row in range(size):
            for column in range(row + 1):
                matrices[0, row, column] = joints[sample, row, column]
        _fill_losses(bounds, matrices, table)
        _share_out(table, own_losses, values[sample])
