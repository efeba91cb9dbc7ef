"""The layout in which analysis kernels see replications: LANES of them side by side.

An array (..., replication, item) is *in lanes* as (..., block, item, lane). Spare lanes of the last block
hold NaN, as a replication without a result does, and so count for nothing.
"""

import math

from varimp.analysis.lanes_kernel import fill_lanes
from varimp.base.arrays import Floats
from varimp.jit.memory import blocks_for, empty_vectors, kernel_ready
from varimp.jit.vectors import LANES

Lanes = Floats


def empty_lanes(*shape: int) -> Lanes:
    """`shape` is (..., block, item)."""
    return empty_vectors(math.prod(shape)).reshape(*shape, LANES)


def flat_blocks(lanes: Lanes, kept: int = 0) -> Lanes:
    """With one axis of blocks for all that stand after the first `kept` axes."""
    return lanes.reshape(*lanes.shape[:kept], math.prod(lanes.shape[kept:-2]), *lanes.shape[-2:])


def runs_of(values: Floats) -> tuple[Floats, int]:
    """(..., replication, item) as kernels read it: all rows, and how many of them form a run."""
    return kernel_ready(values).reshape(-1, values.shape[-1]), values.shape[-2]


def to_lanes(values: Floats) -> Lanes:
    *outer, replications, items = values.shape
    lanes = empty_lanes(*outer, blocks_for(replications), items)
    fill_lanes(*runs_of(values), flat_blocks(lanes))
    return lanes


def from_lanes(lanes: Lanes, replications: int) -> Floats:
    *outer, blocks, items, _ = lanes.shape
    return lanes.swapaxes(-1, -2).reshape(*outer, blocks * LANES, items)[..., :replications, :]
