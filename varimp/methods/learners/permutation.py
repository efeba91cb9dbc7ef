"""Permutation importance: the rise in a model's squared error on unseen rows when a player is shuffled."""

from dataclasses import replace

from varimp.base.arrays import Floats
from varimp.methods.learners.options import ModelOptions, model_of
from varimp.methods.linear.classic import squared_beta_scores
from varimp.methods.model import Estimate, Model
from varimp.methods.on_rows import Fitting, method_on_rows
from varimp.methods.samples import Samples, Scores


def _estimate(fitting: Fitting, options: ModelOptions) -> Estimate:
    return fitting.model.permutation(fitting.rows, fitting.players, fitting.stream, fitting.workers)


def _seconds(model: Model, options: ModelOptions, rows: int, players: int) -> float:
    return model.permutation_seconds(rows, players)


def _true_effects(normal: Samples, measured: Floats) -> Scores:
    """2β²: shuffling a term of the true function adds twice its variance."""
    found = squared_beta_scores(normal)
    return replace(found, importance=2 * found.importance)


FOREST_PERMUTATION = method_on_rows(
    "forest_permutation",
    "Breiman's out-of-bag permutation importance in a random forest.",
    _estimate,
    _seconds,
    model_of,
    other_names="mda permutation pfi",
    options=ModelOptions,
    true_effects=_true_effects,
)
