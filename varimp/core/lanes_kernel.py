"""Lanes: many small problems worked on side by side, so that the processor's vector units are full.

Each quantity is a row of LANES numbers, and the rows lie end to end in a flat array. The count is a
constant so that the compiler can see that rows do not overlap.
"""

import numpy as np

from varimp.core.compiled import inline_step

LANES = 64


@inline_step
def at(row: int, lane: int) -> np.uint64:
    """A place in a flat array of rows. Unsigned, since a test for negative indices stops vectorisation."""
    return np.uint64(row * LANES + lane)
