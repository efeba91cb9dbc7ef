"""Johnson's (2000) Relative Weights: with Λ = R^½, the weight of predictor j is Σₖ Λⱼₖ² (Λ⁻¹r)ₖ²."""

import numpy as np
from numpy.typing import ArrayLike

from varimp.base.arrays import Floats
from varimp.base.threads import map_in_order, thread_count
from varimp.jit.memory import blocks_for, kernel_ready
from varimp.jit.vectors import LANES
from varimp.methods.linear.adjustment import adjusted_split, handed_by_roots
from varimp.methods.linear.chance import Chance
from varimp.methods.linear.matrices import checked_samples
from varimp.methods.linear.regression import regress, regression_seconds, whitened
from varimp.methods.linear.relative_weights_kernel import weigh_columns
from varimp.methods.samples import Samples, Scores, single_players
from varimp.numerics.spectrum import KERNEL_MAX_SIZE

_TASK_SECONDS = 0.01


def relative_weights(correlations: ArrayLike, validities: ArrayLike, *, workers: int | None = None) -> Floats:
    """Each predictor's share of R², passed on from the closest set of uncorrelated variables.

    Takes the predictors' correlations (..., p, p) and their correlations with the outcome (..., p), and
    returns weights (..., p) that add up to R². A singular matrix is handled by its pseudo-inverse. A long
    stack is spread over `workers` threads (by default the cores this process may use).
    """
    samples, shape = checked_samples(correlations, validities)
    weights = np.empty(samples.validities.shape)

    def solve(rows: slice) -> None:
        part = Samples(samples.correlations[rows], samples.validities[rows], samples.players)
        weights[rows] = relative_weights_scores(part).importance

    size = LANES * blocks_for(_TASK_SECONDS / regression_seconds(shape[-1]))
    tasks = [slice(first, first + size) for first in range(0, len(samples), size)]
    list(map_in_order(solve, tasks, min(thread_count(workers), len(tasks))))
    return weights.reshape(shape)


def relative_weights_scores(samples: Samples, chance: Chance | None = None) -> Scores:
    """With whitened players and β = Λ⁻¹r, player J gets Σ_K |Λ_JK β_K|², however its columns are coded."""
    count, size = samples.validities.shape
    if chance is None and size <= KERNEL_MAX_SIZE and samples.players == single_players(size):
        weights = np.empty((count, size))
        correlations, validities = kernel_ready(samples.correlations), kernel_ready(samples.validities)
        weigh_columns(correlations, validities, weights)
        return Scores(weights)
    regression = regress(whitened(samples), samples.players)
    root, coefficients = regression.power(0.5), regression.power_times_validities(-0.5)
    starts = [span.start for span in regression.spans]
    passed_on = np.add.reduceat(root * coefficients[:, None, :], starts, axis=2)
    plain = regression.by_player(np.square(passed_on).sum(axis=2))
    if chance is None:
        return Scores(plain)
    return Scores(
        adjusted_split(plain, regression, chance, handed_by_roots(plain, regression, passed_on=True))
    )
