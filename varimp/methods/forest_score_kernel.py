"""Score trees on the rows that they have not seen.

A player's score in a tree is the rise in mean squared error when every out-of-bag row takes the
player's columns from a donor, another out-of-bag row. A row's path cannot change above the first node
that uses one of those columns, so it is walked again only from there, and not at all if there is none.
All rows advance together, so that the processor never waits for one of them or guesses its way.

For a conditional shuffle each cut has a mark of 64 random bits, and a cell of the cuts' grid is known by
the sum of the marks below it. Two cells have the same sum with a chance of 2⁻⁶⁴.

Out-of-bag rows are numbered from 0 within each tree, and called cases here.
"""

from typing import NamedTuple

from numpy import uint32, uint64

from varimp.core.arrays import Flags, Floats, Keys
from varimp.core.compiled import inline_step, kernel, step
from varimp.core.random_kernel import below, bits_at
from varimp.methods.forest_cut_kernel import Counts, Indices, Limits, Search, Table
from varimp.methods.forest_grow_kernel import Growth, Tree, grow_tree

NOBODY = 2**32 - 1


class Shuffles(NamedTuple):
    """What is shuffled for each player."""

    moved: Flags  # (player, column): its own columns
    held: Flags  # (player, column): a donor lies between the same cuts of these columns as its case


class Scoring(NamedTuple):
    """Room to score a tree in."""

    rows: Indices  # by case
    ranks: Indices  # (column, case)
    leaves: Indices  # by case, with nothing shuffled
    reached: Indices  # by case: the node where it stands
    walking: Indices  # the cases that are not yet at a leaf
    restart: Indices  # by node: where a case that ends there must walk again from
    shuffled: Indices  # the cases in random order
    donors: Indices  # by case
    marks: Keys  # by rank; all 0 between uses
    strips: Keys  # (column, case): the sum of the marks of the cuts below it
    cells: Keys  # by case: the sum of its strips on the held columns
    heads: Indices  # a hash table of cells, with the first case of each queue; NOBODY between uses
    slots: Indices  # by case: its cell's place in that table
    behind: Indices  # by case: the next in its queue


class Totals(NamedTuple):
    """What some trees add to the forest's result."""

    predictions: Floats  # by row: the sum over the trees that left it out
    votes: Floats  # by row: the number of those trees
    rises: Floats  # (tree, player); NaN where a tree left no row out


@kernel
def draw_bags(streams: Keys, bags: Counts) -> None:
    """Bootstrap samples, as how often each unit is drawn."""
    units = bags.shape[1]
    for tree in range(len(bags)):
        stream = streams[tree]
        for _ in range(units):
            bags[tree, uint64(below(stream, units))] += 1


@inline_step
def _copy_ranks(table: Table, column: int, cases: int, scoring: Scoring) -> None:
    for case in range(cases):
        scoring.ranks[column, case] = table.ranks[column, scoring.rows[case]]


@inline_step
def _descend(tree: Tree, node: uint32, ranks: Indices, case: uint32) -> uint32:
    return uint32(tree.left[node] + (ranks[tree.column[node], case] > tree.cut[node]))


@step
def _walk(tree: Tree, ranks: Indices, reached: Indices, walking: Indices, count: int) -> None:
    """Take the first `count` walking cases from where they stand to their leaves."""
    while count:
        remaining = 0
        for place in range(count):
            case = walking[place]
            node = _descend(tree, _descend(tree, reached[case], ranks, case), ranks, case)
            reached[case] = node
            walking[uint64(remaining)] = case
            remaining += tree.left[node] != node
        count = remaining


@step
def _predict(table: Table, bag: Counts, tree: Tree, scoring: Scoring, totals: Totals) -> int:
    """Find the out-of-bag rows and their leaves, and count them."""
    cases = 0
    for row in range(len(bag)):
        scoring.rows[uint64(cases)] = row
        cases += bag[row] == 0
    for column in range(len(table.ranks)):
        _copy_ranks(table, column, cases, scoring)
    for case in range(cases):
        scoring.walking[case], scoring.leaves[case] = case, 0
    _walk(tree, scoring.ranks, scoring.leaves, scoring.walking, cases)
    for case in range(cases):
        totals.predictions[scoring.rows[case]] += tree.mean[scoring.leaves[case]]
        totals.votes[scoring.rows[case]] += 1
    return cases


@inline_step
def _shuffle(order: Indices, cases: int, stream: Keys) -> None:
    for case in range(cases):
        other = uint64(below(stream, case + 1))
        order[case] = order[other]
        order[other] = case


@step
def _find_strips(tree: Tree, nodes: int, cases: int, scoring: Scoring) -> None:
    """Place each case between the cuts that the tree makes, anywhere, on each column."""
    marks = scoring.marks
    for column in range(len(scoring.ranks)):
        top = uint64(0)
        for node in range(nodes):
            if (tree.column[node] == column) & (tree.left[node] != node):
                above = tree.cut[node] + uint64(1)
                marks[above], top = bits_at(uint64(0), node), max(top, above)
        for rank in range(top):
            marks[rank + uint64(1)] += marks[rank]
        for case in range(cases):
            scoring.strips[column, case] = marks[min(top, scoring.ranks[column, case])]
        for rank in range(top + uint64(1)):
            marks[rank] = 0


@step
def _match_within_cells(held: Flags, cases: int, scoring: Scoring) -> None:
    """Choose donors from each case's own cell: a cell's cases queue in shuffled order, and give in turn."""
    cells, heads, slots, behind = scoring.cells, scoring.heads, scoring.slots, scoring.behind
    for case in range(cases):
        cells[case] = 0
    for column in range(len(held)):
        if held[column]:
            for case in range(cases):
                cells[case] += scoring.strips[column, case]
    for place in range(cases - 1, -1, -1):
        giver = scoring.shuffled[place]
        slot = (cells[giver] >> uint64(32)) * uint64(len(heads) - cases) >> uint64(32)
        while heads[slot] != NOBODY and cells[heads[slot]] != cells[giver]:
            slot += uint64(1)
        behind[giver], heads[slot], slots[giver] = heads[slot], giver, slot
    for case in range(cases):
        scoring.donors[case] = heads[slots[case]]
        heads[slots[case]] = behind[scoring.donors[case]]


@inline_step
def _find_restarts(tree: Tree, nodes: int, moved: Flags, restart: Indices) -> None:
    """For each node, the first node above it that uses a moved column, or else `nodes`."""
    restart[0] = nodes
    for node in range(nodes):
        left = tree.left[node]
        if left != node:
            # Nodes above have lower numbers.
            restart[left] = restart[left + uint32(1)] = min(
                restart[node], node if moved[tree.column[node]] else nodes
            )


@step
def _rise(
    table: Table, tree: Tree, nodes: int, moved: Flags, donors: Indices, cases: int, scoring: Scoring
) -> float:
    """The rise in mean squared error when each case takes the moved columns from its donor."""
    rows, leaves, reached = scoring.rows, scoring.leaves, scoring.reached
    _find_restarts(tree, nodes, moved, scoring.restart)
    count = 0
    for case in range(cases):
        reached[case] = min(scoring.restart[leaves[case]], leaves[case])
        scoring.walking[uint64(count)] = case
        count += reached[case] != leaves[case]
    for column in range(len(moved)):
        if moved[column]:
            for case in range(cases):
                scoring.ranks[column, case] = table.ranks[column, rows[donors[case]]]
    _walk(tree, scoring.ranks, reached, scoring.walking, count)
    for column in range(len(moved)):
        if moved[column]:
            _copy_ranks(table, column, cases, scoring)
    rise = total_weight = 0.0
    for case in range(cases):
        outcome = table.outcome[rows[case]]
        before, after = outcome - tree.mean[leaves[case]], outcome - tree.mean[reached[case]]
        weight = table.weights[rows[case]] * table.weights[rows[donors[case]]]
        rise += weight * (after * after - before * before)
        total_weight += weight
    return rise / total_weight


@kernel
def grow_and_score(
    table: Table,
    bags: Counts,
    streams: Keys,
    limits: Limits,
    shuffles: Shuffles,
    conditional: bool,
    growth: Growth,
    search: Search,
    tree: Tree,
    scoring: Scoring,
    totals: Totals,
) -> None:
    """Grow a tree on each bag, score it and forget it. All players share a tree's one shuffle."""
    for number in range(len(bags)):
        bag, stream = bags[number], streams[number]
        nodes = grow_tree(table, bag, limits, stream, growth, search, tree)
        cases = _predict(table, bag, tree, scoring, totals)
        if len(shuffles.moved):
            _shuffle(scoring.shuffled, cases, stream)
        if conditional:
            _find_strips(tree, nodes, cases, scoring)
        for player in range(len(shuffles.moved)):
            if conditional:
                _match_within_cells(shuffles.held[player], cases, scoring)
            donors = scoring.donors if conditional else scoring.shuffled
            totals.rises[number, player] = _rise(
                table, tree, nodes, shuffles.moved[player], donors, cases, scoring
            )
