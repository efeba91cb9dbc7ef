"""Every player's gain in R² after every subset of the others, without a table of subsets.

A depth-first walk adds players in falling order and regresses each out of the rest. Below a subset, only
players before its lowest member can still enter, so only their rows are kept up to date, with the outcome's
row and every player's own block. For half of all subsets that is no row, and for a quarter one.

The last players are not walked. Each lane starts from another subset of them.
"""

from typing import NamedTuple

from varimp.core.arrays import Floats, Integers
from varimp.core.compiled import inline_step, kernel
from varimp.core.vector_kernel import Vector, Vectors, any_lane, vectors_in
from varimp.methods.sampled_shapley_kernel import explained
from varimp.methods.triangle_kernel import reciprocal

TIE = 1e-12
"""Gains that differ by no more than this are equal."""


class Walk(NamedTuple):
    """The players, those of one column first, and working memory. All floats are vectors."""

    bounds: Integers  # where each player's columns start, and where the last end
    singles: int  # how many players have one column
    size: int  # the columns and, last, the outcome
    barred: Floats  # by player: NaN in the lanes where it is a member from the start, else 0
    matrices: Floats  # by depth: residual covariances, and as one more row their diagonal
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
def _include(walk: Walk, player: int, parent: Vectors, child: Vectors) -> None:
    """Regress a player's columns out, which makes the matrix one depth down."""
    bounds, size = walk.bounds, walk.size
    outcome, diagonal = (size - 1) * size, size * size
    for pivot in range(bounds[player + 1] - 1, bounds[player] - 1, -1):
        entries, scale = parent[pivot * size :], reciprocal(parent[diagonal + pivot])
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


@inline_step
def _record(walk: Walk, subset: int, matrix: Vectors, sums: Vectors, beaten_by: Integers) -> None:
    size, bounds, outsiders, gains = walk.size, walk.bounds, walk.outsiders, vectors_in(walk.gains)
    outcome, variances, count = matrix[(size - 1) * size :], matrix[size * size :], 0
    for player in range(len(outsiders)):
        outsiders[count] = player
        count += 1 - (subset >> player & 1)
    for place in range(count):
        player = outsiders[place]
        if player < walk.singles:
            gain = outcome[player] * outcome[player] * reciprocal(variances[player])
        else:
            gain = explained(matrix, size, bounds[player], bounds[player + 1], vectors_in(walk.block))
        sums[player] += gain
        gains[place] = gain + vectors_in(walk.barred)[player]
    for place in range(count):
        bar, winners = gains[place] + TIE, 0
        for other in range(count):
            winners |= any_lane(gains[other] > bar) << outsiders[other]
        beaten_by[outsiders[place]] |= winners


@kernel
def tally_gains(walk: Walk, first: int, count: int, tally: Tally) -> None:
    """Visit the subsets whose bits spell first, first + 1 and so on."""
    players, room = len(walk.outsiders), walk.size * (walk.size + 1)
    matrices, depth, members = vectors_in(walk.matrices), 0, 0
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
                _include(walk, player, matrices[depth * room :], matrices[(depth + 1) * room :])
                depth += 1
        members = subset
        sums = vectors_in(tally.sums)[depth * players :]
        _record(walk, subset, matrices[depth * room :], sums, tally.beaten_by)
