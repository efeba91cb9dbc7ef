"""Correlation matrices whose entries have exactly a given mean and SD, uniform among all valid ones."""

import math
from functools import lru_cache

import numpy as np

from varimp.core.arrays import Floats, Integers, Keys
from varimp.core.streams import uniforms
from varimp.populations import mean_sd_kernel
from varimp.populations.checks import trial_streams
from varimp.populations.matrices import repeat, with_unit_diagonal
from varimp.populations.widest import largest_sd, widest_angles

_TRIES = 200
_SWEEPS_PER_INVERSE = 20


def draw_mean_sd(streams: Keys, predictors: int, mean: float, sd: float) -> Floats:
    if predictors == 3:
        return _draw_on_arcs(streams, mean, sd)
    matrices, misses = _reject(streams, predictors, mean, sd)
    if (stuck := misses == _TRIES).any():
        walkers = streams[stuck]
        matrices[stuck] = draw_by_walk(walkers, predictors, mean, sd, walk_sweeps(predictors))
        streams[stuck] = walkers
    return matrices


def _draw_on_arcs(streams: Keys, mean: float, sd: float) -> Floats:
    """Three entries are mean + radius·cos(θ + 2πk/3), and the determinant is linear in cos 3θ."""
    radius = math.sqrt(2) * sd
    level = 1 - 3 * (mean**2 + sd**2) + 2 * mean**3 - 3 * mean * sd**2
    reach = math.acos(-level / max(level, radius**3 / 2))
    position, arc = uniforms(streams, 2).T
    angles = (reach * (2 * position - 1) + 2 * math.pi * np.floor(3 * arc)) / 3
    thirds = np.add.outer(np.arange(3), np.arange(3)) % 3
    return with_unit_diagonal(mean + radius * np.cos(angles[:, None, None] + 2 * math.pi / 3 * thirds))


def _reject(streams: Keys, predictors: int, mean: float, sd: float) -> tuple[Floats, Integers]:
    matrices, misses = np.empty((len(streams), predictors, predictors)), np.zeros(len(streams), np.int64)
    entries, factor = np.empty(math.comb(predictors, 2)), np.empty((predictors, predictors))
    mean_sd_kernel.reject(streams, mean, sd, _TRIES, entries, factor, matrices, misses)
    return matrices, misses


def walk_sweeps(predictors: int) -> int:
    return 100


def draw_by_walk(streams: Keys, predictors: int, mean: float, sd: float, sweeps: int) -> Floats:
    """Walk from a valid start, which lies between equal correlations and the widest matrix."""
    angles = widest_angles(predictors, mean)
    start = mean + sd / largest_sd(predictors, mean) * (np.cos(angles[:, None] - angles) - mean)
    matrices = repeat(with_unit_diagonal(start), len(streams))
    for _ in range(0, sweeps, _SWEEPS_PER_INVERSE):
        mean_sd_kernel.walk(
            streams, _SWEEPS_PER_INVERSE, matrices, np.linalg.inv(matrices), np.empty(predictors)
        )
    mean_sd_kernel.shuffle(streams, matrices)
    return matrices


@lru_cache(maxsize=1024)
def mean_sd_seconds(predictors: int, mean: float, sd: float) -> float:
    """The cost of a draw, from how often a few fixed streams miss."""
    one_try = 1e-7 + 5e-9 * predictors**2 + 5e-11 * predictors**3
    if predictors == 3 or 2 * sd * math.sqrt(predictors) < 1 - mean:
        return one_try
    _, misses = _reject(trial_streams(8 if predictors < 50 else 1), predictors, mean, sd)
    one_walk = walk_sweeps(predictors) * (8e-8 * predictors**2 + 6e-10 * predictors**3)
    return float(one_try * (1 + misses.mean()) + one_walk * (misses == _TRIES).mean())
