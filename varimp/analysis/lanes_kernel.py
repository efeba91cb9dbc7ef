"""Puts replications side by side."""

from varimp.core.arrays import Floats
from varimp.core.compiled import kernel
from varimp.core.lanes_kernel import read_lanes
from varimp.core.vector_kernel import LANES, vectors_in


@kernel
def fill_lanes(rows: Floats, run: int, lanes: Floats) -> None:
    """From (row, item) to (block, item, lane). Each run of rows starts a new block."""
    target = vectors_in(lanes)
    for start in range(0, len(rows), run):
        for first in range(start, start + run, LANES):
            read_lanes(rows, first, start + run - 1, target)
            target = target[rows.shape[1] :]
