"""Working memory for a forest's kernels, which allocate nothing."""

import threading
from functools import cached_property, lru_cache

from varimp.methods.forest.cut_kernel import Search, Table
from varimp.methods.forest.grow_kernel import Growth, Trees
from varimp.methods.forest.match_kernel import Matching
from varimp.methods.forest.score_kernel import Scoring

_MOST_KEPT_CELLS = 2**13

# Blocks depend on the sample alone, so sums are taken in one order whatever the number of workers.
_ROWS_PER_BLOCK, _FEWEST_TREES_PER_BLOCK = 2**17, 4


class Room(threading.local):
    """Serves one block of trees after another, on tables of one shape. Each thread has arrays of its own."""

    def __init__(self, columns: int, rows: int, min_leaf: int) -> None:
        leaves = rows // min_leaf + 1
        self._shape = columns, rows
        self.trees_per_block = max(_FEWEST_TREES_PER_BLOCK, _ROWS_PER_BLOCK // rows)
        self.growth = Growth.sized(columns, rows, leaves)
        self.search = Search.sized(columns, rows)
        self.trees = Trees.sized(self.trees_per_block, leaves)
        self.scoring = Scoring.sized(columns, rows, self.trees)

    @cached_property
    def matching(self) -> Matching:
        return Matching.sized(*self._shape)


class OwnTable(threading.local):
    """A table whose ranks each thread may overwrite."""

    def __init__(self, table: Table) -> None:
        self.table = table._replace(
            order=table.order.copy(), ranks=table.ranks.copy(), small_ranks=table.small_ranks.copy()
        )


_kept_room = lru_cache(maxsize=4)(Room)


def working_memory(columns: int, rows: int, min_leaf: int) -> Room:
    """Small rooms are kept, since a study would spend a noticeable share of its time making them."""
    return (_kept_room if columns * rows <= _MOST_KEPT_CELLS else Room)(columns, rows, min_leaf)
