"""Puts replications side by side. Rows come in runs of equal length, and each run starts a new block."""

import math

from varimp.base.arrays import Floats
from varimp.jit.compiled import kernel, step
from varimp.jit.lanes import read_lanes
from varimp.jit.vectors import LANES, vectors_in


@step
def read_block(rows: Floats, run: int, block: int, target: Floats) -> None:
    """One block of (row, item) into (item, lane), with NaN in spare lanes."""
    runs_before, blocks_before = divmod(block, -(-run // LANES))
    first, end = runs_before * run + blocks_before * LANES, (runs_before + 1) * run
    read_lanes(rows, first, end - 1, vectors_in(target))
    for lane in range(end - first, LANES):
        for item in range(len(target)):
            target[item, lane] = math.nan


@kernel
def fill_lanes(rows: Floats, run: int, lanes: Floats) -> None:
    for block in range(len(lanes)):
        read_block(rows, run, block, lanes[block])
