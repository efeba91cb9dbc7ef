"""Exact Shapley values of the R² game, without a table of subsets.

Players are decided one at a time, in or out. Including player d after a subset T of the d players before
it gains g in R², and that gain is part of every subset that the later decisions lead to. So it is a game
of its own on players 0..d, whose Shapley values are known: with t = |T| and W[d, t] = t! (d-t)! / (d+1)!,

    the members of T and d get g W[d, t], and the others -g W[d, t+1].

We debit all of players 0..d with g W[d, t+1], and credit the members with g (W[d, t] + W[d, t+1]). A
player's credit is then a sum over the subtrees that include it, which a depth-first walk hands upwards.

A player's *level* counts the players after it, and the *depth* counts the inclusions so far. The first
players can be *fixed*, in or out by lane, so that the lanes share the branches of one sample.

The same holds for adjusted R², with g the rise in that. The walk then carries each subset's fit along.
"""

from collections.abc import Callable
from typing import NamedTuple

from varimp.base.arrays import Floats, Integers
from varimp.jit.compiled import inline_step, kernel, step
from varimp.jit.lanes import read_lanes, write_lanes
from varimp.jit.vectors import LANES, Vector, Vectors, lane_sum, scratch, spread, vectors_in
from varimp.methods.linear.chance_kernel import Costs, adjusted_gain, counts
from varimp.methods.linear.triangle_kernel import entries, entry, load, reciprocal, regress_out

TAILS = 0, 3, 5
"""How many last players, of one column each, can be decided in registers."""

MAX_DEPTH = 40
DEPTHS = MAX_DEPTH + 1


class SubsetTree(NamedTuple):
    """The decisions to walk through."""

    players: Integers  # by level
    order: Integers  # columns, from the player at level 0 upwards
    bounds: Integers  # where each level's columns start in the order, and where the last end
    fixed: int  # how many players are fixed
    tail: int  # how many are in the tail
    present: Floats  # vectors by level: 0 where the lane leaves a fixed player out, else 1
    counted: Floats  # vectors by level: 1 in the one lane that books a gain that several lanes see, else 0
    weights: Floats  # vectors by level and depth: W[d, t] + W[d, t+1], then W[d, t+1]


class Work(NamedTuple):
    """Working memory."""

    accounts: Vectors  # by level: credit, then debit
    gains: Vectors  # by depth: the gain of the inclusion that leads below that depth
    subtotals: Vectors  # by depth: the credit earned so far below that depth
    fits: Vectors  # by depth: left, then freedom
    prices: Vectors  # by level: flat cost, then rate
    triangles: Vectors  # by depth
    size: int  # of a triangle


@inline_step
def _book(level: int, gain: Vector, below: Vector, weights: Vectors, accounts: Vectors) -> Vector:
    """Book an inclusion's gain and the credit earned below it. Their total is due to earlier members too.

    The weights start at the inclusion's depth.
    """
    credit = gain * weights[2 * level * DEPTHS] + below
    accounts[2 * level] += credit
    accounts[2 * level + 1] += gain * weights[2 * level * DEPTHS + 1]
    return credit


@inline_step
def _measured(
    gain: Vector, rank: Vector, price: Vectors, fit: Vectors, after: Vectors, costs: Costs
) -> Vector:
    """A gain in R² as the measure counts it. Also notes the fit after it."""
    if costs is None:
        return gain
    after[0], after[1] = fit[0] - gain + rank * price[0], fit[1] - rank * price[1]
    return adjusted_gain(fit[0], fit[1], gain, rank, price)


Decide = Callable[[Vectors, Vectors, Vectors, Vectors, Vectors, Costs], Vector]


@inline_step
def _decide_none(
    triangle: Vectors, weights: Vectors, accounts: Vectors, prices: Vectors, fit: Vectors, costs: Costs
) -> Vector:
    return spread(-0.0)  # the one number whose addition the compiler may leave out


def _one_more(last: int, decide_rest: Decide) -> Decide:
    """A step that decides the last so many players. The count is a constant, so its loops are unrolled."""
    size = entries(last - 1)

    @inline_step
    def decide(
        triangle: Vectors, weights: Vectors, accounts: Vectors, prices: Vectors, fit: Vectors, costs: Costs
    ) -> Vector:
        child, after, pivot = scratch(size), scratch(2), triangle[entry(last, last)]
        gain = regress_out(last, reciprocal(pivot), triangle, child)
        gain = _measured(gain, counts(pivot), prices[2 * last - 2 :], fit, after, costs)
        without = decide_rest(triangle, weights, accounts, prices, fit, costs)
        below = decide_rest(child, weights[2:], accounts, prices, after, costs)
        return without + _book(last - 1, gain, below, weights, accounts)

    return decide


_decide_one = _one_more(1, _decide_none)
_decide_two = _one_more(2, _decide_one)
_decide_three = _one_more(3, _decide_two)
_decide_four = _one_more(4, _decide_three)
_decide_five = _one_more(5, _decide_four)


@inline_step
def _decide_tail(tree: SubsetTree, work: Work, depth: int, costs: Costs) -> Vector:
    """The credit that the tail earns. The long one books on a copy of its accounts, in registers."""
    triangle, weights = work.triangles[depth * work.size :], vectors_in(tree.weights)[2 * depth :]
    accounts, fit = work.accounts, work.fits[2 * depth :]
    if tree.tail < 5:
        return (
            _decide_three(triangle, weights, accounts, work.prices, fit, costs) if tree.tail else spread(0.0)
        )
    own = scratch(10)
    for place in range(10):
        own[place] = accounts[place]
    credit = _decide_five(triangle, weights, own, work.prices, fit, costs)
    for place in range(10):
        accounts[place] = own[place]
    return credit


@step
def _include(tree: SubsetTree, work: Work, level: int, depth: int, costs: Costs) -> None:
    """Regress a player's columns out, which makes the triangle one depth down."""
    parent, child = work.triangles[depth * work.size :], work.triangles[(depth + 1) * work.size :]
    present, gain, rank = vectors_in(tree.present)[level], spread(0.0), spread(0.0)
    for last in range(tree.bounds[level + 1], tree.bounds[level], -1):
        rank += counts(parent[entry(last, last)]) * present
        gain += regress_out(last, reciprocal(parent[entry(last, last)]) * present, parent, child)
        parent = child
    fit = work.fits[2 * depth :]
    work.gains[depth] = _measured(gain, rank, work.prices[2 * level :], fit, fit[2:], costs)
    work.subtotals[depth + 1] = 0.0


@inline_step
def _settle(tree: SubsetTree, work: Work, level: int, depth: int) -> None:
    """Book an inclusion whose subtree is finished, and hand its credit upwards."""
    gain = work.gains[depth] * vectors_in(tree.counted)[level]
    below, present = work.subtotals[depth + 1], vectors_in(tree.present)[level]
    credit = _book(level, gain, below * present, vectors_in(tree.weights)[2 * depth :], work.accounts)
    work.subtotals[depth] += credit + below * (1 - present)


@inline_step
def _walk(tree: SubsetTree, work: Work, costs: Costs) -> None:
    """Count in binary through the players between the fixed ones and the tail."""
    levels = len(tree.players)
    free = levels - tree.fixed - tree.tail
    for place in range(2 * levels):
        work.accounts[place] = 0.0
    work.subtotals[0] = 0.0
    for depth in range(tree.fixed):
        _include(tree, work, levels - 1 - depth, depth, costs)
    depth = tree.fixed
    for included in range(1 << free):
        work.subtotals[depth] += _decide_tail(tree, work, depth, costs)
        for bit in range(free):
            if not included >> bit & 1:
                _include(tree, work, tree.tail + bit, depth, costs)
                depth += 1
                break
            depth -= 1
            _settle(tree, work, tree.tail + bit, depth)
    for depth in range(tree.fixed - 1, -1, -1):
        _settle(tree, work, levels - 1 - depth, depth)


@inline_step
def _close_accounts(tree: SubsetTree, accounts: Vectors, values: Vectors) -> None:
    """A player bears the debits of its own level and of all below it."""
    debits = spread(0.0)
    for level in range(len(tree.players)):
        debits += accounts[2 * level + 1]
        balance = accounts[2 * level] - debits
        values[tree.players[level]] = spread(lane_sum(balance)) if tree.fixed else balance


@kernel
def shapley_values(
    correlations: Floats, validities: Floats, costs: Costs, tree: SubsetTree, values: Floats
) -> None:
    """The tree's part of the values (sample, player). With fixed players, a sample takes every lane."""
    (count, columns), levels, size = validities.shape, len(tree.players), entry(len(tree.order) + 1, 0)
    # Samples pass through the triangles below the first, which keeps the work within the fastest cache.
    triangles = scratch(size + max(levels * size, columns + columns * columns))
    accounts, passing, given = scratch(2 * levels), triangles[size:], scratch(2 + 2 * levels)
    gains, subtotals, fits = scratch(levels), scratch(levels + 1), scratch(2 * (levels + 1))
    work = Work(accounts, gains, subtotals, fits, given[2:], triangles, size)
    for first in range(0, count, 1 if tree.fixed else LANES):
        last = first if tree.fixed else count - 1
        read_lanes(validities, first, last, passing)
        read_lanes(correlations, first, last, passing[columns:])
        load(passing[columns:], passing, columns, tree.order, triangles)
        if costs is not None:
            read_lanes(costs, first, last, given)
            fits[0], fits[1] = given[0], given[1]
        _walk(tree, work, costs)
        _close_accounts(tree, accounts, passing)
        write_lanes(values, first, last, passing)
