"""Every player's gain in R² after every subset of the others, without a table of subsets.

A depth-first walk adds players in falling order and regresses each out of the rest. Below a subset, only
players before its lowest member can still enter, so only their rows are kept up to date, with the outcome's
row and every player's own block. For half of all subsets that is no row, and for a quarter one.
"""

from typing import NamedTuple

import numpy as np

from varimp.core.arrays import Floats, Integers
from varimp.core.compiled import inline_step, kernel, step
from varimp.methods.sampled_shapley_kernel import explained
from varimp.methods.triangle_kernel import reciprocal

TIE = 1e-12
"""Gains that differ by no more than this are equal."""


class Walk(NamedTuple):
    """The players, those of one column first, and working memory."""

    bounds: Integers  # where each player's columns start, and where the last end
    singles: int  # how many players have one column
    matrices: Floats  # by depth: residual covariances of the columns and, last, the outcome
    variances: Floats  # by depth: their diagonal
    gains: Floats  # by player; NaN for members
    block: Floats


class Tally(NamedTuple):
    sums: Floats  # (subset size, player): gains
    beaten_by: Integers  # by player: a bit for each other one that gained more after some subset


@inline_step
def _subtract(walk: Walk, source: int, target: int, pivot: int, row: int, span: tuple[int, int]) -> None:
    parent, child = walk.matrices[source], walk.matrices[target]
    slope = parent[pivot, row] * reciprocal(walk.variances[source, pivot])
    before, entries, after = parent[row], parent[pivot], child[row]
    for column in range(np.uint64(span[0]), np.uint64(span[1])):
        after[column] = before[column] - slope * entries[column]


@inline_step
def _include(walk: Walk, player: int, depth: int) -> None:
    """Regress a player's columns out, which makes the matrix one depth down."""
    bounds, size = walk.bounds, walk.variances.shape[1]
    source, target = depth, depth + 1
    for pivot in range(bounds[player + 1] - 1, bounds[player] - 1, -1):
        for row in range(pivot):
            _subtract(walk, source, target, pivot, row, (0, size))
        _subtract(walk, source, target, pivot, size - 1, (0, size))
        for wide in range(max(walk.singles, player + 1), len(bounds) - 1):
            for row in range(bounds[wide], bounds[wide + 1]):
                _subtract(walk, source, target, pivot, row, (bounds[wide], row + 1))
        before, entries, after = walk.variances[source], walk.matrices[source, pivot], walk.variances[target]
        scale = reciprocal(before[pivot])
        for column in range(size):
            after[column] = before[column] - entries[column] * entries[column] * scale
        source = target


@step
def _record(walk: Walk, subset: int, depth: int, tally: Tally) -> None:
    matrix, variances, gains, bounds = walk.matrices[depth], walk.variances[depth], walk.gains, walk.bounds
    outcome, sums, beaten_by = matrix[len(variances) - 1], tally.sums[depth], tally.beaten_by
    for player in range(walk.singles):
        gains[player] = outcome[player] * outcome[player] * reciprocal(variances[player])
    for player in range(walk.singles, len(bounds) - 1):
        if not subset >> player & 1:
            gains[player] = explained(matrix, outcome, bounds[player], bounds[player + 1], walk.block)
    for player in range(len(gains)):
        member = subset >> player & 1
        sums[player] += 0.0 if member else gains[player]
        gains[player] = np.nan if member else gains[player]
    for player in range(len(gains)):
        bar, winners = gains[player] + TIE, np.int64(0)
        for other in range(len(gains)):
            winners |= np.int64(gains[other] > bar) << other
        beaten_by[player] |= winners


@kernel
def tally_gains(walk: Walk, first: int, count: int, tally: Tally) -> None:
    """Visit the subsets whose bits spell first, first + 1 and so on."""
    depth, members = 0, 0
    for subset in range(first, first + count):
        highest = len(walk.gains) - 1
        if subset > first:
            # Counting on clears the lowest run of members, and adds the player above it.
            highest = 0
            while members >> highest & 1:
                highest += 1
            depth -= highest
        for player in range(highest, -1, -1):
            if subset >> player & 1:
                _include(walk, player, depth)
                depth += 1
        members = subset
        _record(walk, subset, depth, tally)
