"""The classic indices, each from one regression. A player with several columns is treated as a whole."""

import numpy as np

from varimp.core.arrays import Floats
from varimp.core.errors import InputError
from varimp.methods.regression import Regression, regress, regression_seconds
from varimp.methods.samples import Samples, Scores
from varimp.methods.whitening import whitened


def squared_correlation_scores(samples: Samples) -> Scores:
    """The R² of each player alone."""
    alone = [
        np.square(samples.validities[:, player[0]])
        if len(player) == 1
        else regress(samples, (player,)).r_squared()
        for player in samples.players
    ]
    return Scores(np.stack(alone, axis=1))


def squared_beta_scores(samples: Samples) -> Scores:
    if any(len(player) > 1 for player in samples.players):
        raise InputError(
            "squared_beta needs one coefficient for each predictor, and a group or a category has several. "
            "Use drop_one or shapley instead."
        )
    regression = regress(samples, samples.players)
    return regression.unless_singular(np.square(regression.coefficients()))


def product_scores(samples: Samples) -> Scores:
    """Pratt's β·r, which adds up over a player's columns."""
    regression = regress(samples, samples.players)
    return regression.unless_singular(regression.by_player(regression.coefficients() * regression.validities))


def car_scores(samples: Samples) -> Scores:
    """Squared CAR scores (R^-½ r)², which add up over a player's whitened columns."""
    regression = regress(whitened(samples), samples.players)
    return Scores(regression.by_player(np.square(regression.power_times_validities(-0.5))))


def drop_one_scores(samples: Samples) -> Scores:
    """The loss in R² without each player, which is zero if the others can stand in for it."""
    regression = regress(samples, samples.players)
    losses, singular = np.empty((len(samples), len(samples.players))), regression.singular
    losses[~singular] = _losses_from_inverse(regression.of(~singular))
    if singular.any():
        losses[singular] = _losses_from_refits(
            Samples(samples.correlations[singular], samples.validities[singular], samples.players)
        )
    return Scores(losses)


def classic_seconds(predictors: int) -> float:
    """The time for one sample of a batch, on one core. Squared correlations take far less."""
    return regression_seconds(predictors)


def _losses_from_inverse(regression: Regression) -> Floats:
    """β' C⁻¹ β over the player's columns, with C = R⁻¹."""
    inverse, coefficients = regression.power(-1), regression.coefficients()
    scaled = coefficients / np.diagonal(inverse, axis1=1, axis2=2)
    for span in regression.spans:
        if span.stop - span.start > 1:
            scaled[:, span] = np.linalg.solve(inverse[:, span, span], coefficients[:, span, None])[:, :, 0]
    return regression.by_player(coefficients * scaled)


def _losses_from_refits(samples: Samples) -> Floats:
    players = samples.players
    without = [
        regress(samples, players[:place] + players[place + 1 :]).r_squared() for place in range(len(players))
    ]
    return np.maximum(regress(samples, players).r_squared()[:, None] - np.stack(without, axis=1), 0)
