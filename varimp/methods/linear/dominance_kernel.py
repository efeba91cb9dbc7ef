"""Every player's gain in R² after every subset of the others, without a table of subsets.

A depth-first walk adds players in falling order and regresses each out of the rest. Below a subset, only
players before its lowest member can still enter, so only their rows are kept up to date, with the outcome's
row and every player's own block. For half of all subsets that is no row, and for a quarter one.

The last players are not walked. Each lane starts from another subset of them.
"""

from typing import NamedTuple

from varimp.base.arrays import Floats, Integers
from varimp.jit.compiled import inline_step, kernel
from varimp.jit.vectors import Vector, Vectors, any_lane, spread, vectors_in
from varimp.methods.linear.chance_kernel import Costs, adjusted_gain, counts, rank_of
from varimp.methods.linear.sampled_shapley_kernel import explained
from varimp.methods.linear.triangle_kernel import reciprocal

TIE = 1e-12
"""Gains that differ by no more than this are equal."""


class Walk(NamedTuple):
    """The players, those of one column first, and working memory. All floats are vectors."""

    bounds: Integers  # where each player's columns start, and where the last end
    singles: int  # how many players have one column
    size: int  # the columns and, last, the outcome
    barred: Floats  # by player: NaN in the lanes where it is a member from the start, else 0
    matrices: Floats  # by depth: residual covariances, and as one more row their diagonal
    fits: Floats  # by depth: `left`, less the outcome's variance in the matrix, and `room`
    outsiders: Integers  # the players that are not in the subset
    gains: Floats  # theirs
    block: Floats


class Tally(NamedTuple):
    sums: Floats  # (walked members, player, lane): gains
    beaten_by: Integers  # by player: a bit for each other one that gained more after some subset


@inline_step
def _subtract(parent: Vectors, child: Vectors, pivot: Vectors, slope: Vector, start: int, stop: int) -> None:
    for column in range(start, stop):
        child[column] = parent[column] - slope * pivot[column]


@inline_step
def _include(walk: Walk, player: int, depth: int, costs: Costs) -> None:
    """Regress a player's columns out, which makes the matrix one depth down."""
    bounds, size = walk.bounds, walk.size
    outcome, diagonal = (size - 1) * size, size * size
    parent, rank = vectors_in(walk.matrices)[depth * (diagonal + size) :], spread(0.0)
    child = parent[diagonal + size :]
    for pivot in range(bounds[player + 1] - 1, bounds[player] - 1, -1):
        entries, scale = parent[pivot * size :], reciprocal(parent[diagonal + pivot])
        rank += counts(parent[diagonal + pivot])
        for row in range(pivot):
            _subtract(parent[row * size :], child[row * size :], entries, entries[row] * scale, 0, size)
        _subtract(parent[outcome:], child[outcome:], entries, entries[size - 1] * scale, 0, size)
        for wide in range(max(walk.singles, player + 1), len(bounds) - 1):
            for row in range(bounds[wide], bounds[wide + 1]):
                slope = entries[row] * scale
                _subtract(parent[row * size :], child[row * size :], entries, slope, bounds[wide], row + 1)
        for column in range(size):
            child[diagonal + column] = parent[diagonal + column] - entries[column] * entries[column] * scale
        parent = child
    if costs is not None:
        fit, cost = vectors_in(walk.fits)[2 * depth :], costs[2 + 2 * player :]
        fit[2], fit[3] = fit[0] + rank * cost[0], fit[1] - rank * cost[1]


@inline_step
def _record(walk: Walk, subset: int, depth: int, tally: Tally, costs: Costs) -> None:
    size, bounds, outsiders, gains = walk.size, walk.bounds, walk.outsiders, vectors_in(walk.gains)
    matrix, block = vectors_in(walk.matrices)[depth * size * (size + 1) :], vectors_in(walk.block)
    sums, beaten_by = vectors_in(tally.sums)[depth * len(outsiders) :], tally.beaten_by
    outcome, variances, count = matrix[(size - 1) * size :], matrix[size * size :], 0
    for player in range(len(outsiders)):
        outsiders[count] = player
        count += 1 - (subset >> player & 1)
    for place in range(count):
        player = outsiders[place]
        if player < walk.singles:
            gain = outcome[player] * outcome[player] * reciprocal(variances[player])
        else:
            gain = explained(matrix, size, bounds[player], bounds[player + 1], block)
        if costs is not None:
            width, fit = bounds[player + 1] - bounds[player], vectors_in(walk.fits)[2 * depth :]
            rank = counts(variances[player]) if player < walk.singles else rank_of(block, width)
            gain = adjusted_gain(fit[0] + outcome[size - 1], fit[1], gain, rank, costs[2 + 2 * player :])
        sums[player] += gain
        gains[place] = gain + vectors_in(walk.barred)[player]
    for place in range(count):
        bar, winners = gains[place] + TIE, 0
        for other in range(count):
            winners |= any_lane(gains[other] > bar) << outsiders[other]
        beaten_by[outsiders[place]] |= winners


@kernel
def tally_gains(walk: Walk, costs: Costs, first: int, count: int, tally: Tally) -> None:
    """Visit the subsets whose bits spell first, first + 1 and so on."""
    players, depth, members = len(walk.outsiders), 0, 0
    for subset in range(first, first + count):
        highest = players - 1
        if subset > first:
            # Counting on clears the lowest run of members, and adds the player above it.
            highest = 0
            while members >> highest & 1:
                highest += 1
            depth -= highest
        for player in range(highest, -1, -1):
            if subset >> player & 1:
                _include(walk, player, depth, costs)
                depth += 1
        members = subset
        _record(walk, subset, depth, tally, costs)
