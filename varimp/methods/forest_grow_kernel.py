"""Grow one regression tree on columns that were sorted beforehand.

A node owns the same stretch of every column's sorted list, so finding its best cut is one pass and no
sort. With W the node's weight, L the weight left of a cut and D the left's sum of weight × (outcome −
the node's mean), the cut lowers the squared error by W·D² / (L·(W − L)). Splitting a node deals each
list's stretch out to the two children, in order and without branches.

An entry of a list is a row's rank in the high 32 bits and its number in the low 32.
Indices are made unsigned in hot loops, which spares numba's test for counting from the end.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32, uint64
from numpy.typing import NDArray

from varimp.core.arrays import Floats, Integers, Keys
from varimp.core.compiled import inline_step, kernel, step
from varimp.core.random_kernel import below

Counts = NDArray[np.uint8]
Entries = NDArray[np.uint64]
Indices = NDArray[np.uint32]

# A cut is one number: its gain, with its place in the lowest bits. Gains that differ only by rounding
# therefore tie, and the first of them wins.
MOST_ROWS = _PLACE = 2**27 - 1
_NO_CUT = 0
_LEAST_GAIN = 1e-300  # a cut that gains nothing still beats no cut
_NEVER = 2**32 - 1  # no rank exceeds it


class Table(NamedTuple):
    """A sample as trees see it."""

    entries: Entries  # (column, place), sorted
    ranks: Indices  # (column, row): equal values share a rank
    levels: Floats  # (column, rank): the value of each rank
    outcome: Floats
    weights: Floats


class Limits(NamedTuple):
    features_per_split: int
    min_leaf: int
    max_depth: int


class Tree(NamedTuple):
    """A row goes to `left`, or to `left + 1` if its rank exceeds `cut`. Leaves lead to themselves."""

    column: Indices
    cut: Indices
    left: Indices
    mean: Floats


class Growth(NamedTuple):
    """Room to grow a tree in."""

    lists: Entries  # (2, column, place): a node reads the half of its depth's parity, and writes the other
    cases: Floats  # (row, 2): weight in the bag, outcome
    goes_right: Counts  # by row
    candidates: Integers  # the columns, in the order last drawn
    waiting: Integers  # (node to split, 4): node, start, end, depth
    weight: Floats  # by node
    places: Indices  # by cut of one column: the place of the first row on its right
    sums: Floats  # (2, cut): L and D


@kernel
def rank_columns(values: Floats, order: Integers, entries: Entries, ranks: Indices, levels: Floats) -> None:
    for column in range(len(values)):
        rank = -1
        for place in range(values.shape[1]):
            row = order[column, place]
            if rank < 0 or values[column, row] != levels[column, rank]:
                rank += 1
                levels[column, rank] = values[column, row]
            ranks[column, row] = rank
            entries[column, place] = rank << 32 | row


@inline_step
def _rank(entry: uint64) -> int:
    return int(np.int64(entry >> uint64(32)))


@step
def _fill_bag(table: Table, bag: Counts, growth: Growth) -> int:
    """Start every list with the rows of the bag, once each, and count them."""
    for row in range(len(bag)):
        growth.cases[row, 0] = bag[row] * table.weights[row]
        growth.cases[row, 1] = table.outcome[row]
    size = 0
    for column in range(len(table.entries)):
        growth.candidates[column] = column
        size = 0
        for place in range(len(bag)):
            entry = table.entries[column, place]
            growth.lists[0, column, uint64(size)] = entry
            size += bag[uint32(entry)] > 0
    return size


@inline_step
def _add_leaf(
    tree: Tree, node: int, entries: Entries, start: int, end: int, side: int, growth: Growth
) -> None:
    """Make a leaf of these rows, and note which side of their parent they are on."""
    weight = total = 0.0
    for place in range(uint64(start), uint64(end)):
        row = uint32(entries[place])
        growth.goes_right[row] = side
        weight += growth.cases[row, 0]
        total += growth.cases[row, 0] * growth.cases[row, 1]
    tree.column[node], tree.cut[node], tree.left[node] = 0, _NEVER, node
    tree.mean[node], growth.weight[node] = total / weight, weight


@inline_step
def _outcome_varies(entries: Entries, start: int, end: int, cases: Floats) -> bool:
    first, place = cases[uint32(entries[start]), 1], start + 1
    while place < end and cases[uint32(entries[place]), 1] == first:
        place += 1
    return place < end


@inline_step
def _list_cuts(entries: Entries, start: int, end: int, min_leaf: int, mean: float, growth: Growth) -> uint64:
    """Note the cuts of one column that part no tie and leave enough rows on either side, and count them."""
    cases, sums = growth.cases, growth.sums
    left = excess = 0.0
    for place in range(uint64(start), uint64(start + min_leaf - 1)):
        row = uint32(entries[place])
        left += cases[row, 0]
        excess += cases[row, 0] * (cases[row, 1] - mean)
    cuts, entry = uint64(0), entries[uint64(start + min_leaf - 1)]
    for place in range(uint64(start + min_leaf), uint64(end - min_leaf + 1)):
        row, following = uint32(entry), entries[place]
        left += cases[row, 0]
        excess += cases[row, 0] * (cases[row, 1] - mean)
        growth.places[cuts], sums[0, cuts], sums[1, cuts] = place, left, excess
        cuts += uint64(_rank(following) != _rank(entry))
        entry = following
    return cuts


@inline_step
def _best_cut(cuts: uint64, weight: float, growth: Growth) -> int:
    """The best of the listed cuts. This loop is apart so that its divisions are vectorised."""
    weight *= 1 + 1e-12  # so that rounding leaves the right side some weight
    best = np.int64(_NO_CUT)
    for cut in range(cuts):
        left, excess = growth.sums[0, cut], growth.sums[1, cut]
        gain = np.float64(excess * excess / (left * (weight - left)) + _LEAST_GAIN)
        best = max(best, np.int64((gain.view(np.int64) | _PLACE) - growth.places[cut]))
    return int(best)


@inline_step
def _best_split(
    lists: Entries,
    start: int,
    end: int,
    weight: float,
    mean: float,
    limits: Limits,
    growth: Growth,
    stream: Keys,
) -> tuple[int, int]:
    """The best column and cut. As in scikit-learn, constant columns count as tried, but one must vary."""
    candidates = growth.candidates
    best_column, best, any_varies = 0, _NO_CUT, False
    for tried in range(len(lists)):
        if tried >= limits.features_per_split and any_varies:
            break
        drawn = uint64(tried + below(stream, len(lists) - tried))
        column = candidates[drawn]
        candidates[drawn], candidates[tried] = candidates[tried], column
        entries = lists[uint64(column)]
        if _rank(entries[uint64(start)]) != _rank(entries[uint64(end - 1)]):
            any_varies = True
            cut = _best_cut(_list_cuts(entries, start, end, limits.min_leaf, mean, growth), weight, growth)
            if cut > best | _PLACE:
                best_column, best = column, cut
    return best_column, best


@inline_step
def _midway_rank(levels: Floats, low: int, high: int) -> int:
    """The last rank whose value is at most midway between those of two ranks, give or take rounding."""
    lower, upper = levels[low] / 2, levels[high] / 2
    midway = lower + upper + 1e-9 * (upper - lower) + 5e-16 * (abs(lower) + abs(upper))
    span = high - low
    while span > 1:
        half = span >> 1
        low += half * (levels[uint64(low + half)] <= midway)
        span -= half
    return low


@inline_step
def _deal_list(
    entries: Entries, dealt: Entries, start: int, middle: int, end: int, goes_right: Counts
) -> None:
    """Work inwards from both ends, which the processor overlaps. An odd middle entry is written twice."""
    one = uint64(1)
    left, right, last_left, last_right = uint64(start), uint64(middle), uint64(middle - 1), uint64(end - 1)
    for inwards in range(uint64(end - start + 1) >> one):
        front, back = entries[uint64(start) + inwards], entries[uint64(end - 1) - inwards]
        front_side, back_side = uint64(goes_right[uint32(front)]), uint64(goes_right[uint32(back)])
        dealt[right if front_side else left] = front
        dealt[last_right if back_side else last_left] = back
        left, right = left + (one - front_side), right + front_side
        last_left, last_right = last_left - (one - back_side), last_right - back_side


@step
def _deal(source: Entries, target: Entries, start: int, middle: int, end: int, goes_right: Counts) -> None:
    """Deal a node's stretch of every list out to its children."""
    for column in range(len(source)):
        entries, dealt = source[column], target[column]
        first = entries[uint64(start)]
        if _rank(first) == _rank(entries[uint64(end - 1)]):
            # Only its ends are ever read again, to find that it is constant.
            dealt[start] = dealt[middle - 1] = dealt[middle] = dealt[end - 1] = first
        else:
            _deal_list(entries, dealt, start, middle, end, goes_right)


@step
def grow_tree(table: Table, bag: Counts, limits: Limits, stream: Keys, growth: Growth, tree: Tree) -> int:
    """Grow a tree on the rows that `bag` counts, and count its nodes. Children follow their parents."""
    waiting, fewest = growth.waiting, 2 * limits.min_leaf
    size = _fill_bag(table, bag, growth)
    _add_leaf(tree, 0, growth.lists[0, 0], 0, size, 0, growth)
    waiting[0, 0], waiting[0, 1], waiting[0, 2], waiting[0, 3] = 0, 0, size, 0
    nodes, pending = 1, int(size >= fewest)
    while pending:
        pending -= 1
        node, start, end, depth = (
            waiting[pending, 0],
            waiting[pending, 1],
            waiting[pending, 2],
            waiting[pending, 3],
        )
        lists = growth.lists[depth & 1]
        column, cut = _best_split(
            lists, start, end, growth.weight[node], tree.mean[node], limits, growth, stream
        )
        entries, middle = lists[column], _PLACE - (cut & _PLACE)
        if cut == _NO_CUT or not _outcome_varies(entries, start, end, growth.cases):
            continue
        low, high = _rank(entries[middle - 1]), _rank(entries[middle])
        tree.column[node], tree.left[node] = column, nodes
        tree.cut[node] = _midway_rank(table.levels[column], low, high)
        before = pending
        for side in range(2):
            first, last = (middle, end) if side else (start, middle)
            _add_leaf(tree, nodes + side, entries, first, last, side, growth)
            waiting[pending, 0], waiting[pending, 1] = nodes + side, first
            waiting[pending, 2], waiting[pending, 3] = last, depth + 1
            pending += (last - first >= fewest) & (depth + 1 < limits.max_depth)
        nodes += 2
        if pending > before:
            _deal(lists, growth.lists[~depth & 1], start, middle, end, growth.goes_right)
    return nodes
