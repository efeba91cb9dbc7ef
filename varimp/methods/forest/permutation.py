"""Out-of-bag permutation importance for a batch of samples: Breiman's, and Strobl's conditional one."""

import math
from collections.abc import Callable

import numpy as np

from varimp.base.arrays import Floats, Keys
from varimp.base.errors import InputError
from varimp.methods.forest.dependence import held_columns
from varimp.methods.forest.fit import ForestFit, fit_forest
from varimp.methods.forest.options import ConditionalForestOptions, ForestOptions
from varimp.methods.forest.ranked_rows import rank_rows
from varimp.methods.learners.held_out import deal_folds, held_out_importance
from varimp.methods.learners.learner import Learner
from varimp.methods.learners.options import LearnerOptions
from varimp.methods.samples import Rows, Samples, Scores

__all__ = [
    "ConditionalForestOptions",
    "ForestOptions",
    "forest_conditional_scores",
    "forest_conditional_seconds",
    "forest_permutation_scores",
    "forest_seconds",
    "learner_permutation_scores",
]


def forest_permutation_scores(samples: Samples, options: ForestOptions, streams: Keys) -> Scores:
    """The rise in a tree's out-of-bag squared error when a player is shuffled, averaged over trees."""

    def fit(rows: Rows, stream: Keys) -> ForestFit:
        return fit_forest(rank_rows(rows), options, stream, samples.players, workers=samples.workers)

    return score_each(samples, streams, fit)


def forest_conditional_scores(samples: Samples, options: ConditionalForestOptions, streams: Keys) -> Scores:
    """The same rise, for a shuffle among rows that are alike on the predictors which depend on a player."""

    def fit(rows: Rows, stream: Keys) -> ForestFit:
        ranked = rank_rows(rows)
        held = held_columns(ranked, samples.players, options.threshold)
        return fit_forest(ranked, options, stream, samples.players, held=held, workers=samples.workers)

    return score_each(samples, streams, fit)


def learner_permutation_scores(
    learner: Learner, samples: Samples, options: LearnerOptions, streams: Keys
) -> Scores:
    """The same rise for another regressor, on held-out folds."""

    def fit(rows: Rows, stream: Keys) -> tuple[Floats, Floats]:
        return held_out_importance(
            deal_folds(rows, options.folds, stream), learner, samples.players, samples.workers
        )

    return score_each(samples, streams, fit)


def forest_seconds(options: ForestOptions, rows: int, predictors: int) -> float:
    """About how long one forest with permutation takes on one core."""
    depth = min(math.log2(max(rows / options.min_leaf, 2)), options.max_depth or math.inf)
    tried = options.features_tried(predictors)
    out_of_cache = 1 + min(rows / 300_000, 2)
    passes = rows * depth * (2 + 0.38 * predictors + 0.55 * tried) * out_of_cache
    nodes = 2**depth * (30 + 10 * tried)
    return 6e-5 + 1e-9 * options.trees * (passes + nodes)


def forest_conditional_seconds(options: ConditionalForestOptions, rows: int, predictors: int) -> float:
    """The same for conditional permutation, if half of all pairs of predictors are correlated."""
    matching = rows * predictors * (2 + 0.015 * predictors)
    return forest_seconds(options, rows, predictors) + 1e-9 * options.trees * matching


def score_each(
    samples: Samples, streams: Keys, fit: Callable[[Rows, Keys], ForestFit | tuple[Floats, Floats]]
) -> Scores:
    importance, standard_error = np.full((2, len(samples), len(samples.players)), np.nan)
    oob_r2, failures = np.full(len(samples), np.nan), {}
    for sample in range(len(samples)):
        try:
            if samples.rows is None:
                raise InputError("A forest needs rows, not only correlations. Give it a sample.")
            found = fit(samples.rows(sample), streams[sample])
            if isinstance(found, ForestFit):
                oob_r2[sample], found = found.oob_r2, (found.importance, found.standard_error)
            importance[sample], standard_error[sample] = found
        except InputError as error:
            failures[sample] = str(error)
    return Scores(importance, standard_error, failures, None if np.isnan(oob_r2).all() else oob_r2)
