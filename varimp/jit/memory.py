"""Inputs and working memory for kernels that use vectors."""

import math

import numpy as np

from varimp.base.arrays import Floats
from varimp.jit.vectors import LANES

_CACHE_LINE = 64


def kernel_ready(values: Floats) -> Floats:
    """The one kind of array that kernels are compiled for; a copy only where needed."""
    ready = values.flags.carray and values.dtype == np.float64
    return values if ready else np.array(values, np.float64, order="C")


def blocks_for(items: float) -> int:
    """How many times the lanes are filled to take that many items."""
    return math.ceil(items / LANES)


def empty_vectors(vectors: int) -> Floats:
    """Unset memory for that many vectors, placed so that they start on cache lines."""
    memory = np.empty(vectors * LANES + _CACHE_LINE)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[start : start + vectors * LANES]
