"""Shapley values and drop-one losses in the refitted-forest game, for a batch of samples."""

import numpy as np

from varimp.base.arrays import Flags, Floats, Keys
from varimp.base.threads import map_in_order
from varimp.games.game import fit_streams, play
from varimp.games.paired import PairedFit
from varimp.games.pairs import PairSeries, pair_counts
from varimp.methods.forest.permutation import score_each
from varimp.methods.learners.learner import Learner
from varimp.methods.refit.game import RefitGame, refit_seconds
from varimp.methods.refit.options import ForestDropOneOptions, ForestShapleyOptions
from varimp.methods.samples import Rows, Samples, Scores
from varimp.numerics.streams import substreams

FOREST_SHAPLEY_MAX_PREDICTORS = 200


def forest_shapley_scores(
    samples: Samples, options: ForestShapleyOptions, streams: Keys, learner: Learner | None = None
) -> Scores:
    players = len(samples.players)
    counts = pair_counts(players, options.budget(players), noisy=True)

    def estimate(rows: Rows, stream: Keys) -> tuple[Floats, Floats]:
        game = RefitGame(rows, samples.players, options, learner)
        subsets, values = [], []
        for size, count in enumerate(counts):
            series = PairSeries(players, size, seed=int(stream[0]))
            subsets.append(series.subsets(count))
            values.append(_play(game, subsets[-1], fit_streams(series, range(count)), samples.workers))
        shapley = PairedFit(subsets, values).shapley()
        return shapley.value, shapley.error

    return score_each(samples, streams, estimate)


def forest_drop_one_scores(
    samples: Samples, options: ForestDropOneOptions, streams: Keys, learner: Learner | None = None
) -> Scores:
    """The fits of one batch share their bags or folds, whose noise then cancels in the differences."""
    players = len(samples.players)
    full_then_each_dropped = np.tile(~np.eye(players + 1, players, -1, np.bool_), (options.batches, 1, 1))

    def estimate(rows: Rows, stream: Keys) -> tuple[Floats, Floats]:
        game = RefitGame(rows, samples.players, options, learner)
        shared = np.stack([substreams(stream[None], batch) for batch in range(options.batches)])
        values = _play(game, full_then_each_dropped, shared.repeat(players + 1, axis=1), samples.workers)
        losses = values[:, :1] - values[:, 1:]
        return losses.mean(axis=0), losses.std(axis=0, ddof=1) / np.sqrt(options.batches)

    return score_each(samples, streams, estimate)


def forest_shapley_seconds(options: ForestShapleyOptions, rows: int, predictors: int) -> float:
    fits = 2 * sum(pair_counts(predictors, options.budget(predictors), noisy=True))
    return fits * refit_seconds(options, rows, predictors) + 3e-3 + 1e-3 * predictors**2


def forest_drop_one_seconds(options: ForestDropOneOptions, rows: int, predictors: int) -> float:
    return options.batches * (predictors + 1) * refit_seconds(options, rows, predictors)


def _play(game: RefitGame, subsets: Flags, streams: Keys, workers: int) -> Floats:
    def one(draw: int) -> Floats:
        return play(game, subsets[draw, None], streams[draw, None])

    return np.concatenate(list(map_in_order(one, range(len(subsets)), workers)))
