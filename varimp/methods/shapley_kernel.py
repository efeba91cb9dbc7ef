"""Exact Shapley values of the R² game, without a table of subsets.

Players are decided one at a time, in or out. Including player d after a subset T of the d players before
it gains g in R², and that gain is part of every subset that the later decisions lead to. So it is a game
of its own on players 0..d, whose Shapley values are known: with t = |T| and W[d, t] = t! (d-t)! / (d+1)!,

    the members of T and d get g W[d, t], and the others -g W[d, t+1].

We debit all of players 0..d with g W[d, t+1], and credit the members with g (W[d, t] + W[d, t+1]). A
player's credit is then a sum over the subtrees that include it, which a depth-first walk hands upwards.

A player's *level* counts the players after it, and the *depth* counts the inclusions so far. The first
players can be *fixed*, in or out by lane, so that the lanes share the branches of one sample.
"""

from typing import NamedTuple

from varimp.core.arrays import Floats, Integers
from varimp.core.compiled import inline_step, kernel, step
from varimp.core.lanes_kernel import LANES, at
from varimp.methods.triangle_kernel import entry, load, reciprocal, regress_out

TAIL = 4
"""The last players have one column each, and are decided in registers."""

MAX_LEVELS = 40 + TAIL
DEPTHS = MAX_LEVELS + 1


class Tree(NamedTuple):
    """The decisions to walk through."""

    order: Integers  # columns, from the player at level 0 upwards
    bounds: Integers  # where each level's columns start in the order, and where the last end
    fixed: int  # how many players are fixed
    present: Floats  # rows by level: 0 where the lane leaves a fixed player out, else 1
    counted: Floats  # rows by level: 1 in the one lane that books a gain that several lanes see, else 0
    weights: Floats  # rows by level and depth: W[d, t]


class Work(NamedTuple):
    """Working memory."""

    samples: Integers  # by lane
    triangles: Floats  # by depth, and a spare one
    reciprocals: Floats
    gains: Floats  # rows by depth: the gain of the inclusion that leads below that depth
    subtotals: Floats  # rows by depth: the credit earned so far below that depth
    accounts: Floats  # rows by level: credit, then debit


Books = tuple[Floats, Floats, int]
"""The weights from some depth on, the accounts, and a lane."""


@inline_step
def _book(books: Books, level: int, depth: int, gain: float, below: float) -> float:
    """Book an inclusion's gain and the credit earned below it. Their total is due to earlier members too."""
    weights, accounts, lane = books
    debit = gain * weights[at(level * DEPTHS + depth + 1, lane)]
    credit = gain * weights[at(level * DEPTHS + depth, lane)] + debit + below
    accounts[at(2 * level, lane)] += credit
    accounts[at(2 * level + 1, lane)] += debit
    return credit


# The tail. Its players are a, b, c and d from the last one backwards, y is the outcome, and a pair of
# letters is a covariance. Each step returns the credit of its subtree: without its player, plus with it.


@inline_step
def _last_one(books: Books, depth: int, ay: float, aa: float) -> float:
    return _book(books, 0, depth, ay * ay * reciprocal(aa), 0.0)


@inline_step
def _last_two(books: Books, depth: int, a_row: tuple[float, ...], b_row: tuple[float, ...]) -> float:
    (ay, aa), (by, ba, bb) = a_row, b_row
    scale = reciprocal(bb)
    a = ba * scale
    below = _last_one(books, depth + 1, ay - a * by, aa - a * ba)
    return _last_one(books, depth, ay, aa) + _book(books, 1, depth, by * by * scale, below)


@inline_step
def _last_three(
    books: Books, depth: int, a_row: tuple[float, ...], b_row: tuple[float, ...], c_row: tuple[float, ...]
) -> float:
    (ay, aa), (by, ba, bb), (cy, ca, cb, cc) = a_row, b_row, c_row
    scale = reciprocal(cc)
    a, b = ca * scale, cb * scale
    below = _last_two(books, depth + 1, (ay - a * cy, aa - a * ca), (by - b * cy, ba - b * ca, bb - b * cb))
    return _last_two(books, depth, a_row, b_row) + _book(books, 2, depth, cy * cy * scale, below)


@step
def _last_four(triangle: Floats, weights: Floats, accounts: Floats, subtotal: Floats, depth: int) -> None:
    """Decide the tail in every lane. Its own depths count from the start of the weights."""
    for lane in range(LANES):
        books, cell = (weights, accounts, lane), triangle
        ay, aa = cell[at(1, lane)], cell[at(2, lane)]
        by, ba, bb = cell[at(3, lane)], cell[at(4, lane)], cell[at(5, lane)]
        cy, ca, cb, cc = cell[at(6, lane)], cell[at(7, lane)], cell[at(8, lane)], cell[at(9, lane)]
        dy, da, db, dc = cell[at(10, lane)], cell[at(11, lane)], cell[at(12, lane)], cell[at(13, lane)]
        scale = reciprocal(cell[at(14, lane)])
        a, b, c = da * scale, db * scale, dc * scale
        below = _last_three(
            books,
            depth + 1,
            (ay - a * dy, aa - a * da),
            (by - b * dy, ba - b * da, bb - b * db),
            (cy - c * dy, ca - c * da, cb - c * db, cc - c * dc),
        )
        without = _last_three(books, depth, (ay, aa), (by, ba, bb), (cy, ca, cb, cc))
        subtotal[lane] += without + _book(books, 3, depth, dy * dy * scale, below)


@step
def _include(tree: Tree, work: Work, level: int, depth: int) -> None:
    """Regress a player's columns out, which makes the triangle one depth down."""
    reciprocals, gains, present = work.reciprocals, work.gains, tree.present
    for lane in range(LANES):
        gains[at(depth, lane)] = 0.0
        work.subtotals[at(depth + 1, lane)] = 0.0
    parent = work.triangles[depth]
    for last in range(tree.bounds[level + 1], tree.bounds[level], -1):
        for lane in range(LANES):
            scale = reciprocal(parent[at(entry(last, last), lane)]) * present[at(level, lane)]
            covariance = parent[at(entry(last, 0), lane)]
            reciprocals[lane] = scale
            gains[at(depth, lane)] += covariance * covariance * scale
        # Alternate with the spare triangle, so that the player's last step lands in the right one.
        child = work.triangles[depth + 1 if (last - tree.bounds[level]) & 1 else -1]
        regress_out(last, reciprocals, parent, child)
        parent = child


@step
def _settle(tree: Tree, work: Work, level: int, depth: int) -> None:
    """Book an inclusion whose subtree is finished, and hand its credit upwards."""
    weights, subtotals = tree.weights[(level * DEPTHS + depth) * LANES :], work.subtotals[depth * LANES :]
    accounts = work.accounts[2 * level * LANES :]
    for lane in range(LANES):
        gain = work.gains[at(depth, lane)] * tree.counted[at(level, lane)]
        below, present = subtotals[at(1, lane)], tree.present[at(level, lane)]
        credit = _book((weights, accounts, lane), 0, 0, gain, below * present)
        subtotals[lane] += credit + below * (1 - present)


@step
def _walk(tree: Tree, work: Work) -> None:
    """Count in binary through the players between the fixed ones and the tail."""
    levels = len(tree.bounds) - 1
    free = levels - tree.fixed - TAIL
    for depth in range(tree.fixed):
        _include(tree, work, levels - 1 - depth, depth)
    depth = tree.fixed
    for included in range(1 << free):
        start = depth * LANES
        _last_four(work.triangles[depth], tree.weights[start:], work.accounts, work.subtotals[start:], 0)
        for bit in range(free):
            if not included >> bit & 1:
                _include(tree, work, TAIL + bit, depth)
                depth += 1
                break
            depth -= 1
            _settle(tree, work, TAIL + bit, depth)
    for depth in range(tree.fixed - 1, -1, -1):
        _settle(tree, work, levels - 1 - depth, depth)


@kernel
def add_shapley_values(
    correlations: Floats, validities: Floats, tree: Tree, work: Work, values: Floats
) -> None:
    """Add the tree's part of the values (sample, level). With fixed players, a sample takes all the lanes."""
    levels, accounts = values.shape[1], work.accounts
    for first in range(0, len(values), 1 if tree.fixed else LANES):
        used = LANES if tree.fixed else min(LANES, len(values) - first)
        for lane in range(LANES):
            work.samples[lane] = first if tree.fixed else first + min(lane, used - 1)
            work.subtotals[lane] = 0.0
        for place in range(len(accounts)):
            accounts[place] = 0.0
        load(correlations, validities, tree.order, work.samples, work.triangles[0])
        _walk(tree, work)
        for lane in range(used):
            debits = 0.0
            for level in range(levels):
                debits += accounts[at(2 * level + 1, lane)]
                values[work.samples[lane], level] += accounts[at(2 * level, lane)] - debits
