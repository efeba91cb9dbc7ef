"""Grow a forest in blocks of trees, and put their scores together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from varimp.base.arrays import Flags, Floats, Keys
from varimp.base.errors import InputError
from varimp.base.threads import map_in_order
from varimp.methods.forest.cut_kernel import Counts, Limits
from varimp.methods.forest.grow_kernel import Draws, draw_bags, grow_trees
from varimp.methods.forest.levels import LevelOrders
from varimp.methods.forest.match_kernel import Conditions, score_matched
from varimp.methods.forest.memory import OwnTable, Room, working_memory
from varimp.methods.forest.options import ForestOptions
from varimp.methods.forest.ranked_rows import RankedRows
from varimp.methods.forest.score_kernel import Grown, Totals, score_shuffled
from varimp.methods.samples import Players
from varimp.numerics.streams import open_streams

Scorer = Callable[[Grown, Room, Totals], None]
"""Adds a block of grown trees to the totals."""


@dataclass(frozen=True)
class ForestFit:
    """A forest's out-of-bag scores, in units of the outcome's variance."""

    importance: Floats  # by player
    standard_error: Floats  # over trees; NaN for a single tree
    oob_r2: float


def fit_forest(
    sample: RankedRows,
    options: ForestOptions,
    stream: Keys,
    players: Players = (),
    *,
    held: Flags | None = None,
    bags: Counts | None = None,
    workers: int = 1,
) -> ForestFit:
    """Grow a forest and score it out of bag. Without players nothing is shuffled, which is cheaper.

    `held` marks, as (player, column of the table), what each player's shuffle is conditioned on. `bags`
    counts, as (tree, row), how often each row enters each tree. By default they are `bootstrap_bags` of the
    stream, and so the same for every subset of a sample's columns.
    """
    options.check_rows(sample.rows)
    if not sample.columns:
        raise InputError("A forest needs a predictor. Give it at least one.")
    if bags is not None and (bags.shape != (options.trees, sample.rows) or not bags.any(axis=1).all()):
        raise InputError(f"Give {options.trees} bags, each with {sample.rows} counts that are not all 0.")
    grower, score = Grower(sample, options), _permutation_scorer(sample, players, held)
    for_bags, for_growth = tree_streams(stream, options.trees)

    def score_block(trees: slice) -> Totals:
        own = (
            bootstrap_bags(sample, for_bags[trees])
            if bags is None
            else np.array(bags[trees], np.uint8, order="C")
        )
        totals = Totals(np.zeros(sample.rows), np.zeros(sample.rows), np.empty((len(own), len(players))))
        score(grower.grow(own, for_growth[trees]), grower.room, totals)
        return totals

    size = grower.room.trees_per_block
    blocks = [slice(first, first + size) for first in range(0, options.trees, size)]
    return _combine(sample, map_in_order(score_block, blocks, min(workers, len(blocks))))


class Grower:
    """Grows blocks of trees on one sample, in any number of threads."""

    def __init__(self, sample: RankedRows, options: ForestOptions) -> None:
        self.room = working_memory(sample.columns, sample.rows, options.min_leaf)
        self._table, self._orders = sample.table, LevelOrders(sample)
        self._own = OwnTable(sample.table) if len(self._orders.categories.columns) else None
        self._limits = Limits(
            options.features_tried(sample.columns),
            options.min_leaf,
            options.min_leaf * sample.typical_weight * (1 - 1e-9),  # rounding must not tip equal weights
            options.max_depth or sample.rows,
        )

    def grow(self, bags: Counts, streams: Keys) -> Grown:
        """A tree for each bag, up to a block of them. They last until this thread grows the next."""
        room, categories = self.room, self._orders.categories
        draws = Draws(bags, self._orders.draw(bags, streams), streams)
        table = self._own.table if self._own else self._table
        grow_trees(table, categories, draws, self._limits, room.growth, room.search, room.trees)
        return Grown(self._table, categories.columns, draws, room.trees)


def _permutation_scorer(sample: RankedRows, players: Players, held: Flags | None) -> Scorer:
    moved = sample.membership(players)
    if not players or (held is None and not sample.table.weighted):
        return lambda grown, room, totals: score_shuffled(grown, moved, room.scoring, totals)
    conditions = Conditions.of(np.zeros_like(moved) if held is None else held, sample.is_category)
    return lambda grown, room, totals: score_matched(
        grown, moved, conditions, room.scoring, room.matching, totals
    )


def tree_streams(stream: Keys, trees: int) -> Keys:
    """Each tree has two streams, as (2, tree, 2): one for its bag, one for its splits and its shuffle."""
    numbers = np.arange(2 * trees, dtype=np.int64).reshape(trees, 2).T.flatten()
    return open_streams(stream[:1].repeat(2 * trees), numbers).reshape(2, trees, 2)


def bootstrap_bags(sample: RankedRows, streams: Keys) -> Counts:
    """How often each row enters the tree of each stream. Clusters are drawn whole."""
    units = sample.rows if sample.clusters is None else sample.clusters.max() + 1
    bags = np.zeros((len(streams), units), np.uint8)
    draw_bags(streams, bags)
    return bags if sample.clusters is None else bags.take(sample.clusters, axis=1)


def _combine(sample: RankedRows, blocks: Iterator[Totals]) -> ForestFit:
    predictions, votes, rises = next(blocks)
    by_block = [rises]
    for block in blocks:
        predictions += block.predictions
        votes += block.votes
        by_block.append(block.rises)
    weights = sample.table.weights * (votes > 0)
    weight = weights.sum()
    if not weight:
        raise InputError("No row was ever out of bag. Use more trees, rows or clusters.")
    errors = sample.table.outcome - predictions / np.maximum(votes, 1)
    oob_r2 = 1 - (weights * errors * errors).sum() / weight

    # Sums along a row are much faster than sums down a few columns.
    rises = np.concatenate(by_block).T.copy()
    rises = rises.compress(~np.isnan(rises).any(axis=0), axis=1)
    trees = rises.shape[1]
    importance = rises.sum(axis=1) / trees
    variance = ((rises - importance[:, None]) ** 2).sum(axis=1) / (trees - 1 or np.nan)
    return ForestFit(importance, np.sqrt(variance / trees), float(oob_r2))
