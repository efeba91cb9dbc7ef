"""Checks a caller's correlations and validities, and makes a batch of samples of them."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from varimp.base.arrays import Flags, Floats, Integers
from varimp.base.errors import InputError
from varimp.jit.memory import kernel_ready
from varimp.jit.vectors import LANES
from varimp.methods.linear.dependence import DEPENDENT, settled
from varimp.methods.linear.matrices_kernel import EIGENVALUE_TOLERANCE, ENTRY_TOLERANCE, screen
from varimp.methods.samples import Samples, single_players

_SCREEN_MAX_PREDICTORS = 40  # beyond this, filling every lane wastes too much on a short stack


def checked_samples(correlations: ArrayLike, validities: ArrayLike) -> tuple[Samples, tuple[int, ...]]:
    """A flat batch from arrays (..., p, p) and (..., p), and the shape of their scores."""
    matrices, vectors = _numbers(correlations, "correlations"), _numbers(validities, "validities")
    stack, predictors = _stack_shape(matrices.shape, vectors.shape), vectors.shape[-1]
    samples = Samples(_flatten(matrices, stack, 2), _flatten(vectors, stack, 1), single_players(predictors))
    if len(doubtful := _not_plainly_valid(samples)):
        joints = _checked_joints(samples, doubtful, stack)
        if not _all_eigenvalues_above(DEPENDENT, joints):
            _check_possible(joints, doubtful, stack)
            samples = _with_settled(samples, doubtful, joints)
    return samples, (*stack, predictors)


def _numbers(values: ArrayLike, name: str) -> Floats:
    try:
        if np.iscomplexobj(values):
            raise TypeError("it is complex")
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be an array of real numbers with rows of one length: {error}"
        ) from None


def _stack_shape(matrices: tuple[int, ...], vectors: tuple[int, ...]) -> tuple[int, ...]:
    if len(matrices) < 2 or matrices[-1] != matrices[-2] or matrices[-1] == 0:
        raise InputError(
            f"correlations has shape {matrices}. Give a square matrix of at least one predictor, "
            "or a stack of them with shape (..., p, p)."
        )
    if vectors[-1:] != matrices[-1:]:
        raise InputError(
            f"validities has shape {vectors}, but correlations has {matrices[-1]} predictors. Give one "
            "correlation with the outcome for each, and leave the outcome out of the matrix."
        )
    try:
        return np.broadcast_shapes(matrices[:-2], vectors[:-1])
    except ValueError:
        raise InputError(
            f"A stack of {matrices[:-2]} matrices does not match a stack of {vectors[:-1]} validities. "
            "Give stacks of one shape, or shapes that broadcast."
        ) from None


def _flatten(values: Floats, stack: tuple[int, ...], item_axes: int) -> Floats:
    item = values.shape[-item_axes:]
    if values.shape[:-item_axes] != stack:
        values = np.broadcast_to(values, stack + item)
    return kernel_ready(values.reshape(math.prod(stack), *item))


def _not_plainly_valid(samples: Samples) -> Integers:
    """What a quick test leaves: every invalid sample, and few others."""
    count, predictors = samples.validities.shape
    if predictors > _SCREEN_MAX_PREDICTORS:
        return np.arange(count)
    firsts = np.empty(count // LANES + 1, np.int64)
    found = screen(samples.correlations, samples.validities, firsts)
    if not found:
        return firsts[:0]
    doubtful = np.add.outer(firsts[:found], np.arange(LANES))
    return np.extract(doubtful < count, doubtful)


def _all_eigenvalues_above(least: float, matrices: Floats) -> bool:
    """Far cheaper than the eigenvalues, which only a refusal or dependence needs."""
    try:
        np.linalg.cholesky(matrices - least * np.eye(matrices.shape[1]))
    except np.linalg.LinAlgError:
        return False
    return True


def _with_settled(samples: Samples, places: Integers, joints: Floats) -> Samples:
    correlations, validities, joints = samples.correlations.copy(), samples.validities.copy(), settled(joints)
    correlations[places], validities[places] = joints[:, :-1, :-1], joints[:, -1, :-1]
    return Samples(correlations, validities, samples.players)


def _refuse(
    places: Integers, stack: tuple[int, ...], faults: Flags, values: NDArray[np.floating], problem: str
) -> None:
    if faults.any():
        sample, *cell = np.argwhere(faults)[0].tolist()
        place = [int(index) for index in np.unravel_index(places[sample], stack)]
        message = problem.format(cell=cell, mirror=cell[::-1], value=values[sample, *cell])
        raise InputError(f"At {place} in the stack: {message}" if stack else message)


def _checked_joints(samples: Samples, doubtful: Integers, stack: tuple[int, ...]) -> Floats:
    """Those samples with the outcome as a last column, if their entries are well formed."""
    matrices, vectors = samples.correlations[doubtful], samples.validities[doubtful]
    refuse = partial(_refuse, doubtful, stack)
    for name, values in (("correlations", matrices), ("validities", vectors)):
        refuse(~np.isfinite(values), values, name + "{cell} is {value}. Every entry must be a finite number.")
    refuse(
        np.eye(vectors.shape[1], dtype=bool) & (abs(matrices - 1) > ENTRY_TOLERANCE),
        matrices,
        "correlations{cell} is {value:.8g}, but the diagonal must be 1. Scale covariances to correlations.",
    )
    refuse(
        abs(matrices - matrices.mT) > ENTRY_TOLERANCE,
        matrices,
        "correlations{cell} is {value:.8g} and differs from correlations{mirror}. Make the matrix symmetric.",
    )
    return np.block([[matrices, vectors[:, :, None]], [vectors[:, None, :], np.ones((len(vectors), 1, 1))]])


def _check_possible(joint: Floats, doubtful: Integers, stack: tuple[int, ...]) -> None:
    if _all_eigenvalues_above(-EIGENVALUE_TOLERANCE, joint):
        return
    refuse, smallest = partial(_refuse, doubtful, stack), np.linalg.eigvalsh(joint[:, :-1, :-1])[:, 0]
    refuse(
        smallest < -EIGENVALUE_TOLERANCE,
        smallest,
        "correlations is not positive semi-definite (it has the eigenvalue {value:.3g}), so no data have "
        "these correlations. Compute them all from the same rows, and do not round them.",
    )
    smallest = np.linalg.eigvalsh(joint)[:, 0]
    refuse(
        smallest < -EIGENVALUE_TOLERANCE,
        smallest,
        "validities and correlations together imply R² > 1 (their joint matrix has the eigenvalue "
        "{value:.3g}). Compute both from the same rows, and do not round them.",
    )
