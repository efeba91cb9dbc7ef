"""The error of a rate that never varied: the one whose 95% interval reaches the exact 95% bound.

It is apart from `pooling.py`, so that writing a number loads neither xarray nor numba.
"""

import numpy as np

from varimp.base.arrays import Floats

Z_95 = 1.96


def unseen_error(tries: Floats | float) -> Floats:
    """For an event that was not seen in so many independent tries."""
    return np.asarray((1 - 0.05 ** (1 / tries)) / Z_95)
