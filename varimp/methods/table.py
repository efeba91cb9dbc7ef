"""Every importance method, as one record."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from varimp.core.arrays import Keys
from varimp.core.settings import Options
from varimp.core.user_code import UserFunction
from varimp.methods import classic
from varimp.methods.forest import (
    forest_conditional_scores,
    forest_conditional_seconds,
    forest_permutation_scores,
    forest_seconds,
)
from varimp.methods.forest_options import ConditionalForestOptions, ForestOptions
from varimp.methods.pmvd import PMVD_MAX_PREDICTORS, pmvd_scores, pmvd_seconds
from varimp.methods.relative_weights import relative_weights_scores, relative_weights_seconds
from varimp.methods.samples import Samples, Scores
from varimp.methods.shapley import SHAPLEY_MAX_PREDICTORS, shapley_scores, shapley_seconds

FromCorrelations = Callable[[Samples], Scores]


@dataclass(frozen=True)
class Method:
    summary: str
    score: Callable[[Samples, Any, Keys], Scores]  # samples, options, one random stream for each sample
    seconds: Callable[[Any, int, int], float]  # options, rows, predictors: the cost of one sample
    truth: FromCorrelations | None  # its value, or a benchmark for it, in a linear population
    options: type[Options] = Options
    needs_rows: bool = False
    has_errors: bool = False
    max_predictors: int | None = None
    code: UserFunction | None = None  # for a user's own method


def _score_linear(scores: FromCorrelations, samples: Samples, options: Options, streams: Keys) -> Scores:
    return scores(samples)


def _linear_seconds(seconds: Callable[[int], float], options: Options, rows: int, predictors: int) -> float:
    return seconds(predictors)


def _linear(
    summary: str, scores: FromCorrelations, seconds: Callable[[int], float], limit: int | None = None
) -> Method:
    return Method(
        summary,
        partial(_score_linear, scores),
        partial(_linear_seconds, seconds),
        scores,
        max_predictors=limit,
    )


def _doubled(scores: FromCorrelations, samples: Samples) -> Scores:
    """Shuffling a term of the true linear function adds twice the variance that the shuffle frees."""
    found = scores(samples)
    return replace(found, importance=2 * found.importance)


METHODS: dict[str, Method] = {
    "shapley": _linear(
        "The Shapley value of R², also called LMG or general dominance.",
        shapley_scores,
        shapley_seconds,
        SHAPLEY_MAX_PREDICTORS,
    ),
    "relative_weights": _linear(
        "Johnson's Relative Weights.", relative_weights_scores, relative_weights_seconds
    ),
    "squared_correlation": _linear(
        "The squared correlation with the outcome.",
        classic.squared_correlation_scores,
        classic.classic_seconds,
    ),
    "squared_beta": _linear(
        "The squared standardised coefficient.", classic.squared_beta_scores, classic.classic_seconds
    ),
    "product": _linear(
        "The coefficient times the correlation (Hoffman, Pratt).",
        classic.product_scores,
        classic.classic_seconds,
    ),
    "drop_one": _linear(
        "The loss in R² without the predictor.", classic.drop_one_scores, classic.classic_seconds
    ),
    "car": _linear("Squared CAR scores.", classic.car_scores, relative_weights_seconds),
    "pmvd": _linear("Feldman's proportional values.", pmvd_scores, pmvd_seconds, PMVD_MAX_PREDICTORS),
    "forest_permutation": Method(
        "Breiman's out-of-bag permutation importance in a random forest.",
        forest_permutation_scores,
        forest_seconds,
        partial(_doubled, classic.squared_beta_scores),
        ForestOptions,
        needs_rows=True,
        has_errors=True,
    ),
    "forest_conditional": Method(
        "Strobl's conditional permutation importance in a random forest.",
        forest_conditional_scores,
        forest_conditional_seconds,
        partial(_doubled, classic.drop_one_scores),
        ConditionalForestOptions,
        needs_rows=True,
        has_errors=True,
    ),
}
