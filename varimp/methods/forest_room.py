"""Working memory for a forest's kernel, which allocates nothing."""

import threading
from functools import lru_cache

import numpy as np

from varimp.core.vector_kernel import LANES
from varimp.core.vectors import room_for
from varimp.methods.forest_cut_kernel import TALLY_SIZE, Search
from varimp.methods.forest_grow_kernel import GROUP, Growth, Tree
from varimp.methods.forest_score_kernel import NOBODY, Scoring

_MOST_KEPT_CELLS = 2**13


class Room(threading.local):
    """Serves any number of trees on tables of one shape. Each thread that enters gets arrays of its own."""

    def __init__(self, columns: int, rows: int, min_leaf: int) -> None:
        index = np.uint32
        leaves = rows // min_leaf + 1
        nodes = 2 * leaves
        tallies = room_for(TALLY_SIZE // LANES)
        tallies.fill(0)
        self.growth = Growth(
            lists=np.zeros((2, columns, rows + GROUP), index),
            goes_right=np.empty(rows, np.uint8),
            waiting=np.empty((leaves + 1, 5), index),
            weight=np.empty(nodes),
            gaps=np.empty((leaves, 2), index),
            midways=np.empty(leaves),
        )
        self.search = Search(
            cases=np.empty(rows, np.complex128),
            list_of=np.empty(columns, index),
            candidates=np.empty(columns, index),
            constant_from=np.empty(columns, index),
            tallies=tallies,
            keys=np.empty(rows, index),
            left_weights=np.empty(rows),
            left_totals=np.empty(rows),
            best_cuts=np.empty((columns, 3), index),
            best_left=np.empty(columns, np.complex128),
        )
        self.tree = Tree(
            column=np.empty(nodes, index),
            cut=np.empty(nodes, index),
            left=np.empty(nodes, index),
            mean=np.empty(nodes),
        )
        self.scoring = Scoring(
            rows=np.empty(rows, index),
            ranks=np.empty((columns, rows), index),
            leaves=np.empty(rows, index),
            reached=np.empty(rows, index),
            walking=np.empty(rows, index),
            restart=np.empty(nodes, index),
            shuffled=np.empty(rows, index),
            donors=np.empty(rows, index),
            marks=np.zeros(rows, np.uint64),
            strips=np.empty((columns, rows), np.uint64),
            cells=np.empty(rows, np.uint64),
            heads=np.full(4 * rows, NOBODY, index),
            slots=np.empty(rows, index),
            behind=np.empty(rows, index),
        )


_kept_room = lru_cache(maxsize=4)(Room)


def working_memory(columns: int, rows: int, min_leaf: int) -> Room:
    """Small rooms are kept, since a study would spend a noticeable share of its time making them."""
    return (_kept_room if columns * rows <= _MOST_KEPT_CELLS else Room)(columns, rows, min_leaf)
