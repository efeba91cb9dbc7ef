"""Every importance method, as one record."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Protocol

import numpy as np

from varimp.base.arrays import Floats, Keys
from varimp.base.settings import Options
from varimp.methods.forest.options import ConditionalForestOptions
from varimp.methods.forest.permutation import (
    forest_conditional_scores,
    forest_conditional_seconds,
    forest_permutation_scores,
    forest_seconds,
    learner_permutation_scores,
)
from varimp.methods.learners.held_out import held_out_seconds
from varimp.methods.learners.learner import FindCode, find_in_working_folder, find_learner
from varimp.methods.learners.options import LearnerOptions
from varimp.methods.linear import classic
from varimp.methods.linear.chance import Chance
from varimp.methods.linear.measures import MEASURES, LinearOptions
from varimp.methods.linear.noise import Noise
from varimp.methods.linear.pmvd import PMVD_MAX_PREDICTORS, pmvd_scores, pmvd_seconds
from varimp.methods.linear.relative_weights import relative_weights_scores, relative_weights_seconds
from varimp.methods.linear.sampled_shapley import (
    SAMPLED_MAX_PREDICTORS,
    sampled_shapley_scores,
    sampled_shapley_seconds,
)
from varimp.methods.linear.shapley import SHAPLEY_MAX_PREDICTORS, shapley_scores, shapley_seconds
from varimp.methods.linear.shapley_options import ShapleyOptions
from varimp.methods.refit.options import ForestDropOneOptions, ForestShapleyOptions, RefitOptions
from varimp.methods.refit.scores import (
    FOREST_SHAPLEY_MAX_PREDICTORS,
    forest_drop_one_scores,
    forest_drop_one_seconds,
    forest_shapley_scores,
    forest_shapley_seconds,
)
from varimp.methods.samples import Samples, Scores
from varimp.methods.true_effects import conditional_effects, permutation_effects, total_effects
from varimp.usercode.function import UserFunction

FromCorrelations = Callable[[Samples], Scores]


class LinearScores(Protocol):
    def __call__(self, samples: Samples, chance: Chance | None = None) -> Scores: ...


Feature = Literal["groups", "controls", "weights", "clusters", "matrix", "pairwise"]
"""What data can have beyond plain rows. `groups` means any player of several columns, so categories too."""

WITH_ROWS: frozenset[Feature] = frozenset({"groups", "controls", "weights", "clusters"})
EVERY_FEATURE: frozenset[Feature] = WITH_ROWS | {"matrix", "pairwise"}


@dataclass(frozen=True)
class Method:
    summary: str
    score: Callable[[Samples, Any, Keys], Scores]  # samples, options, one random stream for each sample
    seconds: Callable[[Any, int, int], float]  # options, rows, predictors: the cost of one sample
    truth: FromCorrelations | None  # its value in a population, where the correlations settle that
    options: type[Options] = Options
    needs_rows: bool = False
    has_errors: bool = False
    max_predictors: int | None = None
    code: UserFunction | None = None  # for a user's own method or learner
    honours: frozenset[Feature] = frozenset()  # it is not defined for data with any other feature
    adapt: Callable[["Method", Any, int, FindCode], "Method"] | None = None
    true_effects: Callable[[Samples, Floats], Scores] | None = None  # in place of `truth`, for one on rows
    truth_has_errors: bool = False
    adds_up: bool = False  # whether the scores are parts of the model's fit
    noise: Noise | None = None  # for a linear method: how it scores a predictor that is noise

    def given(self, options: Options, predictors: int, find: FindCode = find_in_working_folder) -> "Method":
        """The record as it holds for these options and this many players. May raise SettingError."""
        return self.adapt(replace(self, adapt=None), options, predictors, find) if self.adapt else self


def _score_linear(scores: LinearScores, samples: Samples, options: LinearOptions, streams: Keys) -> Scores:
    return scores(samples, MEASURES[options.measure].chance(samples))


def _linear_seconds(seconds: Callable[[int], float], options: Options, rows: int, predictors: int) -> float:
    return seconds(predictors)


def _linear(
    summary: str,
    scores: LinearScores,
    seconds: Callable[[int], float],
    noise: Noise,
    limit: int | None = None,
    honours: frozenset[Feature] = EVERY_FEATURE,
    adds_up: bool = True,
) -> Method:
    return Method(
        summary,
        partial(_score_linear, scores),
        partial(_linear_seconds, seconds),
        scores,
        LinearOptions,
        max_predictors=limit,
        honours=honours,
        adds_up=adds_up,
        noise=noise,
    )


def _score_shapley(samples: Samples, options: ShapleyOptions, streams: Keys) -> Scores:
    chance = MEASURES[options.measure].chance(samples)
    if options.is_exact(len(samples.players)):
        return shapley_scores(samples, chance, workers=samples.workers)
    return sampled_shapley_scores(samples, options.error, streams, chance)


def _shapley_seconds(options: ShapleyOptions, rows: int, predictors: int) -> float:
    if options.is_exact(predictors):
        return shapley_seconds(predictors)
    return sampled_shapley_seconds(predictors, options.error)


def _sampled_truth(error: float, samples: Samples) -> Scores:
    """From fixed streams, so that it depends on the population alone."""
    return sampled_shapley_scores(samples, error, np.zeros((len(samples), 2), np.uint64))


def _adapt_shapley(method: Method, options: ShapleyOptions, predictors: int, find: FindCode) -> Method:
    if options.is_exact(predictors):
        return replace(method, max_predictors=SHAPLEY_MAX_PREDICTORS)
    return replace(
        method, truth=partial(_sampled_truth, options.error), has_errors=True, truth_has_errors=True
    )


def _score_permutation(samples: Samples, options: LearnerOptions, streams: Keys) -> Scores:
    if options.learner:
        return learner_permutation_scores(find_learner(options), samples, options, streams)
    return forest_permutation_scores(samples, options, streams)


def _permutation_seconds(options: LearnerOptions, rows: int, predictors: int) -> float:
    if options.learner:
        return held_out_seconds(options.folds, rows, predictors)
    return forest_seconds(options, rows, predictors)


def _adapt_permutation(method: Method, options: LearnerOptions, predictors: int, find: FindCode) -> Method:
    if not options.learner:
        return method
    learner = find_learner(options, find)
    honours = method.honours if learner.takes_weights else method.honours - {"weights"}
    return replace(
        method, score=partial(learner_permutation_scores, learner), code=learner.code, honours=honours
    )


def _shapley_effects(normal: Samples, measured: Floats) -> Scores:
    return _score_shapley(normal, ShapleyOptions(), np.zeros((len(normal), 2), np.uint64))


def _adapt_refit(method: Method, options: RefitOptions, predictors: int, find: FindCode) -> Method:
    options.check_players(predictors)
    if not options.learner:
        return method
    learner = find_learner(options, find)
    honours = method.honours if learner.takes_weights else method.honours - {"weights"}
    score: Callable[..., Scores] = method.score
    return replace(method, score=partial(score, learner=learner), code=learner.code, honours=honours)


def _adapt_forest_shapley(method: Method, options: RefitOptions, predictors: int, find: FindCode) -> Method:
    sampled = not ShapleyOptions().is_exact(predictors)
    return replace(_adapt_refit(method, options, predictors, find), truth_has_errors=sampled)


def _adapt_conditional(
    method: Method, options: ConditionalForestOptions, predictors: int, find: FindCode
) -> Method:
    return replace(method, true_effects=partial(conditional_effects, options.threshold))


METHODS: dict[str, Method] = {
    "shapley": Method(
        "The Shapley value of R², also called LMG or general dominance.",
        _score_shapley,
        _shapley_seconds,
        shapley_scores,
        ShapleyOptions,
        max_predictors=SAMPLED_MAX_PREDICTORS,
        honours=EVERY_FEATURE,
        adapt=_adapt_shapley,
        adds_up=True,
        noise=Noise(1 / 2, scattered=True),
    ),
    "relative_weights": _linear(
        "Johnson's Relative Weights.",
        relative_weights_scores,
        relative_weights_seconds,
        Noise(1 / 2, scattered=True),
    ),
    "squared_correlation": _linear(
        "The squared correlation with the outcome.",
        classic.squared_correlation_scores,
        classic.classic_seconds,
        Noise(1),
        adds_up=False,
    ),
    "squared_beta": _linear(
        "The squared standardised coefficient.",
        classic.squared_beta_scores,
        classic.classic_seconds,
        Noise(inflated=True),
        honours=EVERY_FEATURE - {"groups"},
        adds_up=False,
    ),
    "product": _linear(
        "The coefficient times the correlation (Hoffman, Pratt).",
        classic.product_scores,
        classic.classic_seconds,
        Noise(signed=True),
    ),
    "drop_one": _linear(
        "The loss in R² without the predictor.",
        classic.drop_one_scores,
        classic.classic_seconds,
        Noise(),
        adds_up=False,
    ),
    "car": _linear("Squared CAR scores.", classic.car_scores, relative_weights_seconds, Noise(1 / 4)),
    "pmvd": _linear(
        "Feldman's proportional values.", pmvd_scores, pmvd_seconds, Noise(), PMVD_MAX_PREDICTORS
    ),
    "forest_permutation": Method(
        "Breiman's out-of-bag permutation importance in a random forest.",
        _score_permutation,
        _permutation_seconds,
        None,
        LearnerOptions,
        true_effects=permutation_effects,
        adapt=_adapt_permutation,
        needs_rows=True,
        has_errors=True,
        honours=WITH_ROWS,
    ),
    "forest_conditional": Method(
        "Strobl's conditional permutation importance in a random forest.",
        forest_conditional_scores,
        forest_conditional_seconds,
        None,
        ConditionalForestOptions,
        adapt=_adapt_conditional,
        needs_rows=True,
        has_errors=True,
        honours=WITH_ROWS,
    ),
    "forest_shapley": Method(
        "The Shapley value of the out-of-bag R² of a forest that is refitted on each subset.",
        forest_shapley_scores,
        forest_shapley_seconds,
        None,
        ForestShapleyOptions,
        true_effects=_shapley_effects,
        adapt=_adapt_forest_shapley,
        needs_rows=True,
        has_errors=True,
        max_predictors=FOREST_SHAPLEY_MAX_PREDICTORS,
        adds_up=True,
        honours=WITH_ROWS,
    ),
    "forest_drop_one": Method(
        "The loss in out-of-bag R² when a forest is refitted without the predictor.",
        forest_drop_one_scores,
        forest_drop_one_seconds,
        None,
        ForestDropOneOptions,
        true_effects=total_effects,
        adapt=_adapt_refit,
        needs_rows=True,
        has_errors=True,
        honours=WITH_ROWS,
    ),
}
