"""Inputs and working memory for kernels that use lanes."""

import math

import numpy as np

from varimp.core.arrays import Floats
from varimp.core.lanes_kernel import LANES

_CACHE_LINE = 64


def kernel_ready(values: Floats) -> Floats:
    """The one kind of array that kernels are compiled for; a copy only where needed."""
    return np.require(values, np.float64, ["C_CONTIGUOUS", "ALIGNED", "WRITEABLE"])


def lane_rows(*shape: int) -> Floats:
    """Unset rows, as (*shape[:-1], shape[-1] * LANES), placed so that no vector straddles a cache line."""
    size = math.prod(shape) * LANES
    memory = np.empty(size + _CACHE_LINE)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[start : start + size].reshape(*shape[:-1], -1)
