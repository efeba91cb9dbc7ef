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

TAIL = 5
"""The last players have one column each, and are decided in registers."""

MAX_LEVELS = 40 + TAIL
DEPTHS = MAX_LEVELS + 1


class Tree(NamedTuple):
    """The decisions to walk through."""

    levels: Integers  # by player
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
    debit: float = gain * weights[at(level * DEPTHS + depth + 1, lane)]
    credit: float = gain * weights[at(level * DEPTHS + depth, lane)] + debit + below
    accounts[at(2 * level, lane)] += credit
    accounts[at(2 * level + 1, lane)] += debit
    return credit


# The tail. Its players are a to e from the last one backwards, y is the outcome, and a pair of letters is
# a covariance. Each step returns the credit of its subtree: that without its player, plus that with it.

Row = tuple[float, ...]


@inline_step
def _last_one(books: Books, depth: int, ay: float, aa: float) -> float:
    return _book(books, 0, depth, ay * ay * reciprocal(aa), 0.0)


@inline_step
def _last_two(books: Books, depth: int, rows: tuple[Row, Row]) -> float:
    (ay, aa), (by, ba, bb) = rows
    scale = reciprocal(bb)
    y, a = by * scale, ba * scale
    without = _last_one(books, depth, ay, aa)
    below = _last_one(books, depth + 1, ay - ba * y, aa - ba * a)
    return without + _book(books, 1, depth, by * y, below)


@inline_step
def _last_three(books: Books, depth: int, rows: tuple[Row, Row, Row]) -> float:
    (ay, aa), (by, ba, bb), (cy, ca, cb, cc) = rows
    scale = reciprocal(cc)
    y, a, b = cy * scale, ca * scale, cb * scale
    without = _last_two(books, depth, rows[:2])
    below = _last_two(books, depth + 1, ((ay - ca * y, aa - ca * a), (by - cb * y, ba - cb * a, bb - cb * b)))
    return without + _book(books, 2, depth, cy * y, below)


@inline_step
def _last_four(books: Books, depth: int, rows: tuple[Row, Row, Row, Row]) -> float:
    (ay, aa), (by, ba, bb), (cy, ca, cb, cc), (dy, da, db, dc, dd) = rows
    scale = reciprocal(dd)
    y, a, b, c = dy * scale, da * scale, db * scale, dc * scale
    without = _last_three(books, depth, rows[:3])
    complement = (
        (ay - da * y, aa - da * a),
        (by - db * y, ba - db * a, bb - db * b),
        (cy - dc * y, ca - dc * a, cb - dc * b, cc - dc * c),
    )
    return without + _book(books, 3, depth, dy * y, _last_three(books, depth + 1, complement))


@inline_step
def _last_five(books: Books, depth: int, rows: tuple[Row, Row, Row, Row, Row]) -> float:
    (ay, aa), (by, ba, bb), (cy, ca, cb, cc), (dy, da, db, dc, dd), (ey, ea, eb, ec, ed, ee) = rows
    scale = reciprocal(ee)
    y, a, b, c, d = ey * scale, ea * scale, eb * scale, ec * scale, ed * scale
    without = _last_four(books, depth, rows[:4])
    complement = (
        (ay - ea * y, aa - ea * a),
        (by - eb * y, ba - eb * a, bb - eb * b),
        (cy - ec * y, ca - ec * a, cb - ec * b, cc - ec * c),
        (dy - ed * y, da - ed * a, db - ed * b, dc - ed * c, dd - ed * d),
    )
    return without + _book(books, 4, depth, ey * y, _last_four(books, depth + 1, complement))


@step
def _decide_tail(triangle: Floats, weights: Floats, accounts: Floats, subtotal: Floats) -> None:
    """The weights start at the tail's depth, so that every offset in this loop is a constant."""

    def cell(place: int, lane: int) -> float:
        return float(triangle[at(place, lane)])

    for lane in range(LANES):
        rows = (
            (cell(1, lane), cell(2, lane)),
            (cell(3, lane), cell(4, lane), cell(5, lane)),
            (cell(6, lane), cell(7, lane), cell(8, lane), cell(9, lane)),
            (cell(10, lane), cell(11, lane), cell(12, lane), cell(13, lane), cell(14, lane)),
            (cell(15, lane), cell(16, lane), cell(17, lane), cell(18, lane), cell(19, lane), cell(20, lane)),
        )
        subtotal[lane] += _last_five((weights, accounts, lane), 0, rows)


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
        _decide_tail(work.triangles[depth], tree.weights[start:], work.accounts, work.subtotals[start:])
        for bit in range(free):
            if not included >> bit & 1:
                _include(tree, work, TAIL + bit, depth)
                depth += 1
                break
            depth -= 1
            _settle(tree, work, TAIL + bit, depth)
    for depth in range(tree.fixed - 1, -1, -1):
        _settle(tree, work, levels - 1 - depth, depth)


@step
def _deduct_debits(accounts: Floats) -> None:
    """A player bears the debits of its own level and of all below it. Its credit row becomes its value."""
    for row in range(0, len(accounts) // LANES, 2):
        for lane in range(LANES):
            if row:
                accounts[at(row + 1, lane)] += accounts[at(row - 1, lane)]
            accounts[at(row, lane)] -= accounts[at(row + 1, lane)]


@kernel
def add_shapley_values(
    correlations: Floats, validities: Floats, tree: Tree, work: Work, values: Floats
) -> None:
    """Add the tree's part of the values (sample, player). With fixed players, a sample takes every lane."""
    accounts = work.accounts
    for first in range(0, len(values), 1 if tree.fixed else LANES):
        used = LANES if tree.fixed else min(LANES, len(values) - first)
        for lane in range(LANES):
            work.samples[lane] = first if tree.fixed else first + min(lane, used - 1)
            work.subtotals[lane] = 0.0
        for place in range(len(accounts)):
            accounts[place] = 0.0
        load(correlations, validities, tree.order, work.samples, work.triangles[0])
        _walk(tree, work)
        _deduct_debits(accounts)
        for player in range(len(tree.levels)):
            balances, column = accounts[2 * tree.levels[player] * LANES :], values[first:, player]
            for lane in range(used):
                column[0 if tree.fixed else lane] += balances[lane]
