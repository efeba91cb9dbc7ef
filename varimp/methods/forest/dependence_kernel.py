"""How much pairs of columns say about each other: the mutual information of their classes.

With p the share of the weight in a class, the entropy is H = −Σ p·log p. The mutual information of two
columns is H(first) + H(second) − H(both). It is 0 if their classes are independent, and only then.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy import uint64

from varimp.base.arrays import Flags, Floats, Integers
from varimp.jit.compiled import kernel, step
from varimp.jit.memory import scratch_array
from varimp.methods.forest.cut_kernel import Indices, RankTable


class Classes(NamedTuple):
    """A category's levels, or the quantiles of a number."""

    of_rows: Indices  # (column, row)
    counts: Integers  # by column


@kernel
def classify(table: RankTable, is_category: Flags, quantiles: int, classes: Classes) -> None:
    """Equal values stay together, in the quantile of the middle one."""
    rows = len(table.outcome)
    for column in range(len(is_category)):
        order, ranks, first = table.order[column], table.ranks[column], 0
        for end in range(1, rows + 1):
            if end == rows or ranks[order[end]] != ranks[order[first]]:
                own = (
                    ranks[order[first]]
                    if is_category[column]
                    else int((first + end) * quantiles / (2 * rows))
                )
                for place in range(first, end):
                    classes.of_rows[column, order[place]] = own
                classes.counts[column], first = own + 1, end


@step
def _entropy(first: Indices, second: Indices, width: int, shares: Floats, cells: Floats) -> float:
    """Of the classes first × width + second. The cells are all 0 before and after."""
    for row in range(len(shares)):
        cells[uint64(first[row] * width + second[row])] += shares[row]
    entropy = 0.0
    for cell in range(min(len(cells), len(shares))):
        # Where cells outnumber rows, only those that a row has filled are visited.
        at = uint64(cell if len(cells) <= len(shares) else first[cell] * width + second[cell])
        if cells[at] > 0:
            entropy -= cells[at] * math.log(cells[at])
            cells[at] = 0.0
    return entropy


def information(classes: Classes, orders: Iterable[Integers], shares: Floats, wanted: Flags) -> Floats:
    """For the wanted pairs above the diagonal, summed over some orders of the second column's rows."""
    cells, sums = np.zeros(max(classes.counts.tolist()) ** 2), np.zeros(wanted.shape)
    for order in orders:
        add_information(classes, order, shares, wanted, cells, sums)
    return sums


@kernel
def add_information(
    classes: Classes, order: Integers, shares: Floats, wanted: Flags, cells: Floats, sums: Floats
) -> None:
    """A column's own entropy is found only once a pair wants it. Until then it stands at -1."""
    own, counts = classes
    alone, other = scratch_array(len(counts), np.float64), scratch_array(len(order), np.uint32)
    for second in range(len(counts)):
        width, alone[second], other_alone = counts[second], -1.0, -1.0
        for first in range(second):
            if not wanted[first, second]:
                continue
            if alone[first] == -1:
                alone[first] = _entropy(own[first], own[first], 0, shares, cells[: counts[first]])
            if other_alone == -1:
                for row in range(len(order)):
                    other[row] = own[second, uint64(order[row])]
                other_alone = _entropy(other, other, 0, shares, cells[:width])
            both = _entropy(own[first], other, width, shares, cells[: counts[first] * width])
            sums[first, second] += max(alone[first] + other_alone - both, 0.0)
