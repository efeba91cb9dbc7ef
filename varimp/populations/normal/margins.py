"""Rating scales and skewed margins, as rising transforms of a standard normal variable."""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from varimp.base.arrays import Floats
from varimp.populations.normal import margins_kernel

_SMOOTH_TERMS = 40
_STEP_TERMS = 2**16  # the series of a step function converges slowly for correlations near 1


@dataclass(frozen=True)
class Margin:
    """A rating of 1 + the thresholds passed; without thresholds (exp(bend·z) − 1) / bend, or z itself."""

    thresholds: Floats
    bend: float
    weights: Floats  # the Hermite coefficients of the standardised transform, from the first


@lru_cache(maxsize=64)
def margin(points: int | None, skew: float) -> Margin:
    """The margin with exactly this skewness: binomial on a scale, and otherwise lognormal."""
    if points:
        return _rating_scale(points - 1, skew)
    if abs(skew) < 1e-100:
        return Margin(np.empty(0), 0.0, np.array([1.0, 0.0]))
    # With w² = exp(bend²) − 1, a lognormal variable's skewness is w³ + 3w.
    spread = 2 * math.sinh(math.asinh(skew / 2) / 3)
    bend = math.copysign(math.sqrt(math.log1p(spread**2)), skew)
    return Margin(np.empty(0), bend, np.cumprod(bend / np.sqrt(np.arange(1, _SMOOTH_TERMS + 1))) / spread)


def _rating_scale(steps: int, skew: float) -> Margin:
    # A binomial variable's skewness is (1 − 2q) / √(steps·q·(1 − q)).
    chance = (1 - skew / math.sqrt(skew**2 + 4 / steps)) / 2
    shares = [math.comb(steps, up) * chance**up * (1 - chance) ** (steps - up) for up in range(steps + 1)]
    thresholds = np.array([_threshold(sum(shares[:up]), sum(shares[up:])) for up in range(1, steps + 1)])
    weights = np.zeros(_STEP_TERMS)
    margins_kernel.expand_steps(thresholds, weights)
    return Margin(thresholds, 0.0, weights / math.sqrt(steps * chance * (1 - chance)))


def _threshold(below: float, above: float) -> float:
    """The normal quantile, from the smaller tail so that no digits are lost."""
    return math.copysign(NormalDist().inv_cdf(max(min(below, above), 1e-300)), below - above)


def transformed_correlations(correlations: Floats, first: Margin, second: Margin) -> Floats:
    """What the correlations of normal variables become when each pair gets these margins."""
    terms = min(len(first.weights), len(second.weights))
    transformed = correlations.copy()
    margins_kernel.sum_series(first.weights[:terms] * second.weights[:terms], transformed.reshape(-1))
    return transformed
