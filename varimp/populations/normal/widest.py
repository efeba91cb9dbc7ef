"""The correlations with a given mean that vary most.

Take the predictors as unit vectors in a plane, at angles θ. The mean fixes the length of Σ exp(iθ), and the
SD rises with that of Σ exp(2iθ). At a maximum all vectors but one lie in two bundles. The bundles' sizes and
the length of their sum then fix every angle, by the law of cosines, which leaves a search in one dimension.
"""

import math
from functools import lru_cache

import numpy as np

from varimp.base.arrays import Floats

_GRID = np.linspace(0, 1, 33)
_ZOOMS = 4


@lru_cache(maxsize=1024)
def widest_angles(predictors: int, mean: float) -> Floats:
    """Angles whose differences have these correlations as their cosines."""
    length = math.sqrt(predictors * (1 + (predictors - 1) * mean))
    first = np.arange(predictors - 1.0)
    first = first[np.abs(predictors - 1 - 2 * first) <= length + 1][:, None]
    second, rows = predictors - 1 - first, np.arange(len(first))
    low = np.maximum(np.abs(first - second), max(abs(length - 1), 1e-9))
    high = np.full(low.shape, min(length + 1, predictors - 1))
    for _ in range(_ZOOMS):
        bundled = low + (high - low) * _GRID
        cosines = (
            (bundled**2 + first**2 - second**2) / (2 * bundled * np.maximum(first, 1)),
            (bundled**2 + second**2 - first**2) / (2 * bundled * second),
            (length**2 - bundled**2 - 1) / (2 * bundled),
        )
        angles = np.arccos(np.clip(cosines, -1, 1)) * np.array([1, -1, 1])[:, None, None]
        doubled = np.exp(2j * angles)
        spread = np.abs(first * doubled[0] + second * doubled[1] + doubled[2])
        best = spread.argmax(axis=1)
        low = bundled[rows, np.maximum(best - 1, 0), None]
        high = bundled[rows, np.minimum(best + 1, len(_GRID) - 1), None]
    row = spread.max(axis=1).argmax()
    return np.repeat(angles[:, row, best[row]], [int(first[row, 0]), int(second[row, 0]), 1])


def largest_sd(predictors: int, mean: float) -> float:
    doubled = abs(np.exp(2j * widest_angles(predictors, mean)).sum())
    mean_square = ((predictors**2 + doubled**2) / 2 - predictors) / (predictors * (predictors - 1))
    return math.sqrt(max(0, mean_square - mean**2))
