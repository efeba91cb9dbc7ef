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


def information(classes: Classes, others: Iterable[Indices], shares: Floats, wanted: Flags) -> Floats:
    """For the wanted pairs above the diagonal: that of a column's classes and another's.

    It is summed over `others`, which are the same classes in some orders of the rows.
    """
    cells, sums = np.zeros(max(classes.counts.tolist()) ** 2), np.zeros(wanted.shape)
    for each in others:
        add_information(classes, each, shares, wanted, cells, sums)
    return sums


@kernel
def add_information(
    classes: Classes, others: Indices, shares: Floats, wanted: Flags, cells: Floats, sums: Floats
) -> None:
    own, counts = classes
    alone = scratch_array(len(counts), np.float64)
    for column in range(len(counts)):
        alone[column] = _entropy(own[column], own[column], 0, shares, cells[: counts[column]])
    for second in range(1, len(counts)):
        other, width = others[second], counts[second]
        other_alone = _entropy(other, other, 0, shares, cells[:width])
        for first in range(second):
            if wanted[first, second]:
                both = _entropy(own[first], other, width, shares, cells[: counts[first] * width])
                sums[first, second] += max(alone[first] + other_alone - both, 0.0)
