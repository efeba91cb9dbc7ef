"""Grow a forest in blocks of trees, have a scorer score each block, and put the scores together.

A scorer is a kernel over grown trees. For each tree it calls `predict`, and writes one score for each player.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from varimp.base.arrays import Flags, Floats, Keys
from varimp.base.errors import InputError
from varimp.base.threads import map_in_order
from varimp.methods.forest.grow import Grower, bootstrap_bags, tree_streams
from varimp.methods.forest.match_kernel import Conditions, score_matched
from varimp.methods.forest.options import ForestOptions
from varimp.methods.forest.ranked_rows import RankedRows
from varimp.methods.forest.score_kernel import Grown, Scoring, Totals, score_shuffled
from varimp.methods.samples import Players


class Scorer(NamedTuple):
    players: int
    add_block: Callable[[Grown, Scoring, Totals], None]


def shuffling(sample: RankedRows, players: Players) -> Scorer:
    """The rise in error when a player is shuffled. With case weights, donors are drawn by weight."""
    if sample.table.weighted and players:
        return shuffling_within(sample, players, np.zeros((len(players), sample.columns), np.bool_))
    return Scorer(len(players), partial(score_shuffled, sample.membership(players)))


def shuffling_within(sample: RankedRows, players: Players, held: Flags) -> Scorer:
    """The same among rows that are alike on what `held` marks, as (player, column of the table)."""
    conditions = Conditions(sample.membership(players), held, sample.is_category)
    return Scorer(len(players), partial(score_matched, conditions))


_NO_SCORES = Scorer(0, partial(score_shuffled, np.empty((0, 0), np.bool_)))


@dataclass(frozen=True)
class ForestFit:
    """A forest's scores, in units of the outcome's variance."""

    importance: Floats  # by player
    standard_error: Floats  # over trees; NaN for a single tree
    oob_r2: float


def fit_forest(
    sample: RankedRows, options: ForestOptions, stream: Keys, scorer: Scorer = _NO_SCORES, workers: int = 1
) -> ForestFit:
    """The bags depend on the stream alone, and so are the same for every subset of a sample's columns."""
    options.check_rows(sample.rows)
    if not sample.columns:
        raise InputError("A forest needs a predictor. Give it at least one.")
    grower, streams = Grower(sample, options), tree_streams(stream, options.trees)

    def score_block(trees: slice) -> Totals:
        bags = bootstrap_bags(sample, streams[0, trees])
        totals = Totals.sized(sample.rows, len(bags), scorer.players)
        scorer.add_block(grower.grow(bags, streams[1, trees]), grower.memory.scoring, totals)
        return totals

    size = grower.memory.trees_per_block
    blocks = [slice(first, first + size) for first in range(0, options.trees, size)]
    return _combine(sample, map_in_order(score_block, blocks, min(workers, len(blocks))))


def _combine(sample: RankedRows, blocks: Iterator[Totals]) -> ForestFit:
    predictions, votes, scores = next(blocks)
    by_block = [scores]
    for block in blocks:
        predictions += block.predictions
        votes += block.votes
        by_block.append(block.scores)
    weights = sample.table.weights * (votes > 0)
    weight = weights.sum()
    if not weight:
        raise InputError("No row was ever out of bag. Use more trees, rows or clusters.")
    errors = sample.table.outcome - predictions / np.maximum(votes, 1)
    oob_r2 = 1 - (weights * errors * errors).sum() / weight

    # Sums along a row are much faster than sums down a few columns.
    scores = np.concatenate(by_block).T.copy()
    if np.count_nonzero(unscored := np.isnan(scores)):
        scores = scores.compress(~unscored.any(axis=0), axis=1)
    trees = scores.shape[1]
    importance = scores.sum(axis=1) / trees
    variance = ((scores - importance[:, None]) ** 2).sum(axis=1) / (trees - 1 or np.nan)
    return ForestFit(importance, np.sqrt(variance / trees), float(oob_r2))
