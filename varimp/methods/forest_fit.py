"""Grow a forest in blocks of trees, and put their scores together."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from varimp.core.arrays import Flags, Floats, Keys
from varimp.core.errors import InputError
from varimp.core.streams import open_streams
from varimp.core.threads import map_in_order
from varimp.methods.forest_grow_kernel import Counts, Growth, Indices, Limits, Tree
from varimp.methods.forest_options import ForestOptions
from varimp.methods.forest_score_kernel import Scoring, Shuffles, Totals, draw_bags, grow_and_score
from varimp.methods.forest_table import RankedRows
from varimp.methods.samples import Players

# Blocks depend on the sample alone, so sums are taken in one order whatever the number of workers.
_ROWS_PER_BLOCK, _FEWEST_TREES_PER_BLOCK = 2**16, 4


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

    def score_block(trees: range) -> Totals:
        own = (
            bootstrap_bags(sample, stream, trees)
            if bags is None
            else np.array(bags[trees], np.uint8, order="C")
        )
        totals = Totals(np.zeros(sample.rows), np.zeros(sample.rows), np.empty((len(trees), len(players))))
        streams = _tree_streams(stream, trees, use=1)
        room = working_memory(sample.rows, sample.columns, options.min_leaf)
        grow_and_score(sample.table, own, streams, limits, shuffles, held is not None, *room, totals)
        return totals

    size = max(_FEWEST_TREES_PER_BLOCK, _ROWS_PER_BLOCK // sample.rows)
    blocks = [range(options.trees)[first : first + size] for first in range(0, options.trees, size)]
    return _combine(sample, map_in_order(score_block, blocks, min(workers, len(blocks))))


def bootstrap_bags(sample: RankedRows, stream: Keys, trees: range) -> Counts:
    """How often each row enters each of these trees. Clusters are drawn whole."""
    units = sample.rows if sample.clusters is None else sample.clusters.max() + 1
    bags = np.zeros((len(trees), units), np.uint8)
    draw_bags(_tree_streams(stream, trees, use=0), bags)
    return bags if sample.clusters is None else bags.take(sample.clusters, axis=1)


def membership(players: Players, columns: int) -> Flags:
    """Which columns belong to each player, as (player, column)."""
    members = np.zeros((len(players), columns), np.bool_)
    for player, own in enumerate(players):
        for column in own:
            members[player, column] = True
    return members


def _tree_streams(stream: Keys, trees: range, use: int) -> Keys:
    """Each tree has two streams: one for its bag, one for its splits and its shuffle."""
    numbers = np.arange(2 * trees.start + use, 2 * trees.stop, 2, dtype=np.int64)
    return open_streams(stream[:1].repeat(len(trees)), numbers)


def working_memory(rows: int, columns: int, min_leaf: int) -> tuple[Growth, Tree, Scoring]:
    """Room for the kernel, which allocates nothing."""

    def indices(*shape: int) -> Indices:
        return np.empty(shape, np.uint32)

    nodes = 2 * (rows // min_leaf) + 1
    growth = Growth(
        lists=np.empty((2, columns, rows), np.uint64),
        cases=np.empty((rows, 2)),
        goes_right=np.empty(rows, np.uint8),
        candidates=np.empty(columns, np.int64),
        waiting=np.empty((nodes, 4), np.int64),
        weight=np.empty(nodes),
        places=indices(rows),
        sums=np.empty((2, rows)),
    )
    tree = Tree(column=indices(nodes), cut=indices(nodes), left=indices(nodes), mean=np.empty(nodes))
    scoring = Scoring(
        rows=indices(rows),
        ranks=indices(columns, rows),
        leaves=indices(rows),
        reached=indices(rows),
        walking=indices(rows),
        restart=indices(nodes),
        shuffled=indices(rows),
        donors=indices(rows),
        strips=indices(columns, rows),
        tally=indices(rows + 1),
        orders=indices(3, rows),
    )
    return growth, tree, scoring


def _combine(sample: RankedRows, blocks: Iterable[Totals]) -> ForestFit:
    predictions, votes, by_block = np.zeros(sample.rows), np.zeros(sample.rows), []
    for block in blocks:
        predictions += block.predictions
        votes += block.votes
        by_block.append(block.rises)
    if not votes.any():
        raise InputError("No row was ever out of bag. Use more trees, rows or clusters.")
    weights = sample.table.weights * (votes > 0)
    errors = sample.table.outcome - predictions / np.maximum(votes, 1)
    oob_r2 = 1 - (weights * errors * errors).sum() / weights.sum()

    rises = np.concatenate(by_block)
    rises = rises[~np.isnan(rises).any(axis=1)]
    trees = len(rises)
    importance = rises.sum(axis=0) / trees
    variance = ((rises - importance) ** 2).sum(axis=0) / (trees - 1 or np.nan)
    return ForestFit(importance, np.sqrt(variance / trees), float(oob_r2))
