"""Score grown trees on the rows that they have not seen.

A player's score in a tree is the rise in mean squared error when every out-of-bag row takes the
player's columns from a donor, another out-of-bag row. A row's path cannot change above the first node
that uses one of those columns, so it is walked again only from there, and not at all if there is none.
All rows advance together, so that the processor never waits for one of them or guesses its way.

Out-of-bag rows are numbered from 0 within each tree, and called cases here.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32, uint64

from varimp.base.arrays import Flags, Floats, Keys
from varimp.jit.compiled import inline_step, kernel, step
from varimp.methods.forest.cut_kernel import Counts, Indices, RankTable
from varimp.methods.forest.grow_kernel import Draws, Tree, Trees, tree_at
from varimp.numerics.random_kernel import below


class Grown(NamedTuple):
    """A block of trees, with all that a scorer must know of how they grew."""

    table: RankTable  # in which a category's ranks are the numbers of its levels
    category_columns: Indices
    draws: Draws
    trees: Trees


class Scoring(NamedTuple):
    """Working memory to score a tree in."""

    rows: Indices  # by case
    outcome: Floats  # by case
    weights: Floats  # by case
    ranks: Indices  # (column, case), with a category in the tree's order
    own_ranks: Indices  # the same, for the columns that are shuffled at the moment
    leaves: Indices  # by case, with nothing shuffled
    reached: Indices  # by case: the node where it stands
    walking: Indices  # the cases that are not yet at a leaf
    restart: Indices  # by node: where a case that ends there must walk again from
    donors: Indices  # by case

    @classmethod
    def sized(cls, columns: int, rows: int, trees: Trees) -> "Scoring":
        return cls(
            rows=np.empty(rows, np.uint32),
            outcome=np.empty(rows),
            weights=np.empty(rows),
            ranks=np.empty((columns, rows), np.uint32),
            own_ranks=np.empty((columns, rows), np.uint32),
            leaves=np.empty(rows, np.uint32),
            reached=np.empty(rows, np.uint32),
            walking=np.empty(rows, np.uint32),
            restart=np.empty_like(trees.left[0]),
            donors=np.empty(rows, np.uint32),
        )


class Totals(NamedTuple):
    """What some trees add to the forest's result."""

    predictions: Floats  # by row: the sum over the trees that left it out
    votes: Floats  # by row: the number of those trees
    scores: Floats  # (tree, player); NaN where a tree has none, as when it left no row out

    @classmethod
    def sized(cls, rows: int, trees: int, players: int) -> "Totals":
        return cls(np.zeros(rows), np.zeros(rows), np.empty((trees, players)))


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


@inline_step
def _gather(table: RankTable, bag: Counts, scoring: Scoring) -> int:
    """Copy the out-of-bag rows, and count them."""
    rows, cases = scoring.rows, 0
    for row in range(len(bag)):
        rows[uint64(cases)] = row
        cases += bag[row] == 0
    for column in range(len(table.ranks)):
        for case in range(cases):
            scoring.ranks[column, case] = table.ranks[column, rows[case]]
    for case in range(cases):
        scoring.outcome[case], scoring.weights[case] = table.outcome[rows[case]], table.weights[rows[case]]
        scoring.walking[case], scoring.leaves[case] = case, 0
    return cases


@inline_step
def predict(grown: Grown, number: int, scoring: Scoring, totals: Totals) -> int:
    """Find a tree's cases and their leaves, and count them. Every scorer starts with this."""
    tree, cases = tree_at(grown.trees, number), _gather(grown.table, grown.draws.bags[number], scoring)
    for category in range(len(grown.category_columns)):
        ranks = scoring.ranks[grown.category_columns[category]]
        for case in range(cases):
            ranks[case] = grown.draws.level_ranks[number, category, ranks[case]]
    _walk(tree, scoring.ranks, scoring.leaves, scoring.walking, cases)
    for case in range(cases):
        totals.predictions[scoring.rows[case]] += tree.mean[scoring.leaves[case]]
        totals.votes[scoring.rows[case]] += 1
    return cases


@inline_step
def shuffle(order: Indices, stream: Keys) -> None:
    for case in range(len(order)):
        other = uint64(below(stream, case + 1))
        order[case] = order[other]
        order[other] = case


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


@inline_step
def rise(tree: Tree, nodes: int, moved: Flags, donors: Indices, scoring: Scoring, many_stay: bool) -> float:
    """The rise in mean squared error when each case takes the moved columns from its donor.

    Looking for cases that are their own donor pays only where many are, as in small cells.
    """
    ranks, own, leaves, reached = scoring.ranks, scoring.own_ranks, scoring.leaves, scoring.reached
    _find_restarts(tree, nodes, moved, scoring.restart)
    cases, count = len(donors), 0
    for case in range(cases):
        restart = min(scoring.restart[leaves[case]], leaves[case])
        reached[case] = leaves[case] if many_stay and donors[case] == case else restart
        scoring.walking[uint64(count)] = case
        count += reached[case] != leaves[case]
    for column in range(len(moved)):
        if moved[column]:
            for case in range(cases):
                own[column, case] = ranks[column, case]
            for case in range(cases):
                ranks[column, case] = own[column, donors[case]]
    _walk(tree, ranks, reached, scoring.walking, count)
    for column in range(len(moved)):
        if moved[column]:
            for case in range(cases):
                ranks[column, case] = own[column, case]
    total = total_weight = 0.0
    for case in range(cases):
        outcome, weight = scoring.outcome[case], scoring.weights[case]
        before, after = outcome - tree.mean[leaves[case]], outcome - tree.mean[reached[case]]
        total += weight * (after * after - before * before)
        total_weight += weight
    return total / total_weight


@kernel
def score_shuffled(moved: Flags, grown: Grown, scoring: Scoring, totals: Totals) -> None:
    """Each tree shuffles its cases once, for all players. `moved` marks, as (player, column), their own."""
    for number in range(len(grown.draws.bags)):
        tree, nodes = tree_at(grown.trees, number), grown.trees.nodes[number]
        donors = scoring.donors[: predict(grown, number, scoring, totals)]
        if len(moved):
            shuffle(donors, grown.draws.streams[number])
        for player in range(len(moved)):
            totals.scores[number, player] = rise(tree, nodes, moved[player], donors, scoring, False)
