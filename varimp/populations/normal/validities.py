"""Validities with exactly a given mean and SD, uniform among those that the predictors' matrix admits."""

import math

import numpy as np

from varimp.base.arrays import Flags, Floats, Keys
from varimp.populations.normal import validities_kernel
from varimp.populations.normal.checks import trial_streams
from varimp.populations.normal.matrices import apply

_TRIES = 100
_SWEEPS = 60


def draw_validities(streams: Keys, factors: Floats, mean: float, sd: float) -> Floats:
    """A draw for each Cholesky factor. Where a matrix admits none, the result implies an R² of 1 or more."""
    validities, found = _reject(streams, factors, mean, sd)
    # Two predictors have two candidates, with one R².
    if factors.shape[1] > 2 and not found.all():
        walkers = streams[~found]
        validities[~found] = draw_by_walk(walkers, factors[~found], mean, sd)
        streams[~found] = walkers
    return validities


def _reject(streams: Keys, factors: Floats, mean: float, sd: float) -> tuple[Floats, Flags]:
    count, predictors, _ = factors.shape
    validities, found = np.empty((count, predictors)), np.empty(count)
    validities_kernel.reject(streams, mean, sd, _TRIES, factors, validities, found)
    return validities, found == 1


def draw_by_walk(streams: Keys, factors: Floats, mean: float, sd: float, sweeps: int = _SWEEPS) -> Floats:
    predictors = factors.shape[1]
    basis = _basis_from_constant(predictors)
    whitened = np.linalg.inv(factors) @ basis
    form = whitened.mT @ whitened
    curvatures, axes = np.linalg.eigh(form[:, 1:, 1:])
    # Give each axis the sign of its projection on an unremarkable direction, whichever sign LAPACK chose.
    axes *= np.copysign(1, np.sin(np.arange(1.0, predictors)) @ axes)[:, None, :]
    centre, radius = mean * math.sqrt(predictors), sd * math.sqrt(predictors)
    levels, pulls = centre**2 * form[:, 0, 0], apply(axes.mT, centre * form[:, 0, 1:])
    points = np.empty(pulls.shape)
    validities_kernel.walk(streams, radius, sweeps, levels, curvatures, pulls, points)
    return mean + apply(basis[:, 1:], apply(axes, points))


def _basis_from_constant(size: int) -> Floats:
    """Orthonormal columns of which the first is constant and positive: a Householder reflection."""
    mirror = np.full(size, -1 / math.sqrt(size))
    mirror[0] += 1
    basis: Floats = np.eye(size) - np.outer(mirror, mirror) / mirror[0]
    return basis


def validities_seconds(predictors: int, factors: Floats | None, mean: float, sd: float) -> float:
    """The cost of a draw with matrices like those factorised; without them, that of a walk."""
    walks = 1.0 if factors is None else 1 - _reject(trial_streams(len(factors)), factors, mean, sd)[1].mean()
    one_try = 1e-8 + 3e-9 * predictors + 2e-10 * predictors**2
    one_walk = _SWEEPS * 5e-8 * predictors + 8e-8 * predictors**2 + 2e-10 * predictors**3
    return float(3 * one_try + walks * (_TRIES * one_try + one_walk))
