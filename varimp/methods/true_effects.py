"""What methods on rows estimate, where the outcome is linear in jointly normal predictors.

Shuffling a term of the true function adds twice the variance that the shuffle frees. Each function takes the
normal predictors, and their correlations as measured, which a skew changes.
"""

from dataclasses import replace

import numpy as np

from varimp.base.arrays import Flags, Floats
from varimp.methods.linear.classic import drop_one_scores, squared_beta_scores
from varimp.methods.samples import Samples, Scores

_ROUNDING = 1e-9


def total_effects(normal: Samples, measured: Floats) -> Scores:
    return drop_one_scores(normal)


def permutation_effects(normal: Samples, measured: Floats) -> Scores:
    """2β²"""
    found = squared_beta_scores(normal)
    return replace(found, importance=2 * found.importance)


def conditional_effects(threshold: float, normal: Samples, measured: Floats) -> Scores:
    """2β² times a predictor's variance given those that correlate with it by more than the threshold.

    A correlation right at the threshold exceeds it in half of all samples, and one that a skew has pushed
    below it may still be seen as dependence. Where that matters there is no truth.
    """
    found = drop_one_scores(normal)
    for place, (correlations, sizes) in enumerate(zip(normal.correlations, np.abs(measured), strict=True)):
        # No sample has a correlation of exactly 0.
        surely = (sizes > threshold + _ROUNDING) | (not threshold)
        perhaps = np.maximum(sizes, np.abs(correlations)) > threshold - _ROUNDING
        free = _variances_given(correlations, surely)
        if (surely != perhaps).any() and not np.allclose(free, _variances_given(correlations, perhaps)):
            free[:] = np.nan
        # Exactly 1 where the other predictors tell nothing more.
        found.importance[place] *= 2 * (free * np.linalg.inv(correlations).diagonal()).round(13)
    return found


def _variances_given(correlations: Floats, held: Flags) -> Floats:
    """Of each predictor, given those in its row of `held`."""
    variances = np.full(len(held), np.nan)
    sets = held | np.eye(len(held), dtype=np.bool_)
    for predictor, members in enumerate(sets):
        if np.isnan(variances[predictor]):
            alike = (sets == members).all(axis=1)
            precisions = np.linalg.inv(correlations[members][:, members]).diagonal()
            variances[alike] = 1 / precisions[alike[members]]
    return variances
