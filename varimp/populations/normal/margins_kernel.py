"""Correlations of transformed normal variables.

Expand a standardised transform in orthonormal Hermite polynomials, g = Σ aₙhₙ with n from 1. By Mehler's
formula, transforms of two normal variables with correlation ρ have correlation Σ aₙbₙρⁿ.
A step up by 1 at t has aₙ = φ(t)·hₙ₋₁(t) / √n.
"""

import math

from varimp.base.arrays import Floats
from varimp.jit.compiled import kernel


@kernel
def expand_steps(thresholds: Floats, weights: Floats) -> None:
    """Add the coefficients of a step at each threshold, with aₙ at place n − 1."""
    for threshold in thresholds:
        before, current = 0.0, math.exp(-threshold * threshold / 2) / math.sqrt(2 * math.pi)
        for place in range(len(weights)):
            root = math.sqrt(place + 1)
            weights[place] += current / root
            before, current = current, (threshold * current - math.sqrt(place) * before) / root


@kernel
def sum_series(weights: Floats, correlations: Floats) -> None:
    """Replace each ρ with Σ weightₙ·ρⁿ."""
    for entry in range(len(correlations)):
        total, power = 0.0, correlations[entry]
        for weight in weights:
            total += weight * power
            power *= correlations[entry]
            if abs(power) < 1e-16:
                break
        correlations[entry] = total
