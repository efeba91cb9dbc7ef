"""One sample as a single matrix, for kernels that work on one sample at a time."""

from itertools import chain

import numpy as np

from varimp.base.arrays import Floats, Integers
from varimp.methods.samples import Players, Samples


def joint_matrix(samples: Samples, place: int, players: Players) -> Floats:
    """The correlations of the players' columns, one player after another, and last the outcome."""
    columns = list(chain(*players))
    joint = np.ones((len(columns) + 1, len(columns) + 1))
    joint[:-1, :-1] = samples.correlations[place][np.ix_(columns, columns)]
    joint[-1, :-1] = joint[:-1, -1] = samples.validities[place, columns]
    return joint


def column_bounds(players: Players) -> Integers:
    """Where each player's columns start in that matrix, and where the last end."""
    return np.cumsum([0, *map(len, players)], dtype=np.int64)
