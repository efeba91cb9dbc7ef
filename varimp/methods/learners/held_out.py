"""A learner's fit and permutation importance on rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from varimp.base.arrays import Flags, Floats, Integers, Keys
from varimp.base.errors import InputError
from varimp.base.threads import map_in_order
from varimp.methods.forest.ranked_rows import standardised, weighted_rows
from varimp.methods.learners.learner import Learner, Predict
from varimp.methods.samples import Players, Rows
from varimp.numerics.streams import substreams, uniforms

SHUFFLES = 5  # of each player in each fold

_PREDICTED_CELLS = 2_000_000
_DEAL, _FIT, _SHUFFLE = range(3)


@dataclass(frozen=True)
class Folds:
    """Standardised rows, dealt into folds once for any number of fits."""

    predictors: Floats
    outcome: Floats
    weights: Floats | None
    fold_of_row: Integers
    count: int
    stream: Keys

    def stream_for(self, use: int, fold: int) -> Keys:
        return substreams(substreams(self.stream[None], use), fold).ravel()

    def fit(self, learner: Learner, predictors: Floats, fold: int) -> Predict:
        """On all other folds."""
        rest = self.fold_of_row != fold
        weights = None if self.weights is None else self.weights[rest]
        return learner.fit(predictors[rest], self.outcome[rest], weights, self.stream_for(_FIT, fold))

    def shares(self, rows: Flags) -> Floats:
        """These rows' shares of the weight of all rows."""
        weights = np.ones(len(rows)) if self.weights is None else self.weights
        return np.asarray(weights[rows] / weights.sum())


def deal_folds(rows: Rows, count: int, stream: Keys) -> Folds:
    """A cluster's rows stay in one fold, and rows without weight are dropped."""
    rows = weighted_rows(rows)
    weights = np.ones(len(rows.outcome)) if rows.weights is None else rows.weights
    clusters = np.arange(len(weights)) if rows.clusters is None else rows.clusters
    distinct, clusters = np.unique(clusters, return_inverse=True)
    if len(distinct) < count:
        raise InputError(f"{len(distinct)} independent rows are too few for {count} folds. Use fewer folds.")
    outcome = standardised(rows.outcome, weights)
    if not outcome.any():
        raise InputError("The outcome is constant, so there is nothing to explain. Use one that varies.")
    predictors = np.column_stack([standardised(column, weights) for column in rows.predictors.T])
    places = uniforms(substreams(stream[None], _DEAL), len(distinct))[0].argsort()
    return Folds(predictors, outcome, rows.weights, places[clusters] % count, count, stream.copy())


def held_out_r2(folds: Folds, learner: Learner, columns: Sequence[int]) -> float:
    """R² of the learner on these columns. With none, each fold is predicted by the mean of the others."""
    return learner.run(_r2, folds, columns)


def _r2(learner: Learner, folds: Folds, columns: Sequence[int]) -> float:
    predictors, error = folds.predictors[:, list(columns)], 0.0
    for fold in range(folds.count):
        held = folds.fold_of_row == fold
        if len(columns):
            predicted = folds.fit(learner, predictors, fold)(predictors[held])
        else:
            predicted = np.full(held.sum(), np.average(folds.outcome[~held], weights=folds.shares(~held)))
        error += float((folds.shares(held) * (folds.outcome[held] - predicted) ** 2).sum())
    return 1 - error


def held_out_importance(
    folds: Folds, learner: Learner, players: Players, workers: int = 1
) -> tuple[Floats, Floats]:
    """The rise in squared error when a player's columns are shuffled together, and its error over folds."""
    numbers = range(folds.count)
    rises = np.array(list(map_in_order(partial(learner.run, _rises, folds, players), numbers, workers)))
    importance = rises.sum(axis=0)
    shares = np.array([folds.shares(folds.fold_of_row == fold).sum() for fold in numbers])
    deviations = rises - shares[:, None] * importance
    return importance, np.sqrt((deviations**2).sum(axis=0) * folds.count / (folds.count - 1))


def held_out_seconds(folds: int, rows: int, predictors: int) -> float:
    """A guess for one sample, as for gradient boosting. It only sizes jobs."""
    return folds * (0.02 + 2e-3 * predictors + 1e-5 * rows * predictors)


def _rises(learner: Learner, folds: Folds, players: Players, fold: int) -> Floats:
    """One fold's part of each player's importance."""
    held, predict = folds.fold_of_row == fold, folds.fit(learner, folds.predictors, fold)
    values, outcome, shares = folds.predictors[held], folds.outcome[held], folds.shares(held)
    donors = _donors(shares, folds.weights is not None, folds.stream_for(_SHUFFLE, fold))

    def error(copies: Floats) -> float:
        predicted = predict(copies.reshape(-1, values.shape[1])).reshape(len(copies), -1)
        return float((shares * (outcome - predicted) ** 2).sum())

    def shuffled(player: list[int], chosen: Integers) -> Floats:
        copies = np.repeat(values[None], len(chosen), axis=0)
        copies[:, :, player] = values[:, player][chosen]
        return copies

    parts = np.array_split(donors, min(1 + SHUFFLES * values.size // _PREDICTED_CELLS, SHUFFLES))
    errors = [sum(error(shuffled(list(player), part)) for part in parts) for player in players]
    return np.asarray(np.array(errors) / SHUFFLES - error(values[None].copy()))


def _donors(shares: Floats, weighted: bool, stream: Keys) -> Integers:
    """As (shuffle, row): whose values each row gets. Rows give theirs in proportion to any weights."""
    fractions = uniforms(stream[None], SHUFFLES, len(shares))[0]
    if not weighted:
        return np.asarray(fractions.argsort(axis=1))
    ends = shares.cumsum()
    return np.asarray(np.searchsorted(ends, fractions * ends[-1]))
