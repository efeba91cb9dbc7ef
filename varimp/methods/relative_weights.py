"""Johnson's (2000) Relative Weights: with Λ = R^½, the weight of predictor j is Σₖ Λⱼₖ² (Λ⁻¹r)ₖ²."""

import numpy as np
from numpy.typing import ArrayLike

from varimp.core.arrays import Floats
from varimp.methods.matrices import checked_samples
from varimp.methods.regression import regress, regression_seconds, times
from varimp.methods.samples import Samples, Scores


def relative_weights(correlations: ArrayLike, validities: ArrayLike) -> Floats:
    """Each predictor's share of R², passed on from the closest set of uncorrelated variables.

    Takes the predictors' correlations (..., p, p) and their correlations with the outcome (..., p), and
    returns weights (..., p) that add up to R². A singular matrix is handled by its pseudo-inverse.
    """
    samples, shape = checked_samples(correlations, validities)
    return relative_weights_scores(samples).importance.reshape(shape)


def relative_weights_scores(samples: Samples) -> Scores:
    """A player gets the sum of its columns' weights."""
    regression = regress(samples, samples.players)
    shares, explained = np.square(regression.power(0.5)), np.square(regression.power_times_validities(-0.5))
    return Scores(regression.by_player(times(shares, explained)))


def relative_weights_seconds(predictors: int) -> float:
    """The time for one sample of a batch, on one core."""
    return regression_seconds(predictors)
