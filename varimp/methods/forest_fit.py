"""Grow a forest in blocks of trees, and put their scores together."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from varimp.core.arrays import Flags, Floats, Keys
from varimp.core.errors import InputError
from varimp.core.streams import open_streams
from varimp.core.threads import map_in_order
from varimp.methods.forest_cut_kernel import Counts, Limits
from varimp.methods.forest_options import ForestOptions
from varimp.methods.forest_room import working_memory
from varimp.methods.forest_score_kernel import Shuffles, Totals, draw_bags, grow_and_score
from varimp.methods.forest_table import RankedRows
from varimp.methods.samples import Players

# Blocks depend on the sample alone, so sums are taken in one order whatever the number of workers.
_ROWS_PER_BLOCK, _FEWEST_TREES_PER_BLOCK = 2**17, 4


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

    `held` marks, as (player, column), what each player's shuffle is conditioned on. `bags` counts, as
    (tree, row), how often each row enters each tree. By default they are `bootstrap_bags` of the stream,
    and so the same for every subset of a sample's columns.
    """
    options.check_rows(sample.rows)
    if not sample.columns:
        raise InputError("A forest needs a predictor. Give it at least one.")
    if bags is not None and (bags.shape != (options.trees, sample.rows) or not bags.any(axis=1).all()):
        raise InputError(f"Give {options.trees} bags, each with {sample.rows} counts that are not all 0.")
    limits = Limits(
        options.features_tried(sample.columns), options.min_leaf, options.max_depth or sample.rows
    )
    moved = membership(players, sample.columns)
    shuffles = Shuffles(moved, np.zeros_like(moved) if held is None else held)
    room = working_memory(sample.columns, sample.rows, options.min_leaf)
    for_bags, for_growth = tree_streams(stream, options.trees)

    def score_block(trees: slice) -> Totals:
        own = (
            bootstrap_bags(sample, for_bags[trees])
            if bags is None
            else np.array(bags[trees], np.uint8, order="C")
        )
        totals = Totals(np.zeros(sample.rows), np.zeros(sample.rows), np.empty((len(own), len(players))))
        arrays = room.growth, room.search, room.tree, room.scoring
        grow_and_score(
            sample.table, own, for_growth[trees], limits, shuffles, held is not None, *arrays, totals
        )
        return totals

    size = max(_FEWEST_TREES_PER_BLOCK, _ROWS_PER_BLOCK // sample.rows)
    blocks = [slice(first, first + size) for first in range(0, options.trees, size)]
    return _combine(sample, map_in_order(score_block, blocks, min(workers, len(blocks))))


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


def membership(players: Players, columns: int) -> Flags:
    """Which columns belong to each player, as (player, column)."""
    members = np.zeros((len(players), columns), np.bool_)
    for player, own in enumerate(players):
        for column in own:
            members[player, column] = True
    return members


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
