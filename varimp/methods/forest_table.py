"""A sample made ready for trees: ranked once, for any number of forests on any of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from varimp.core.arrays import Floats, Integers
from varimp.core.errors import InputError
from varimp.methods.forest_cut_kernel import MOST_ROWS, Table
from varimp.methods.forest_grow_kernel import GROUP, rank_columns
from varimp.methods.samples import Rows


@dataclass(frozen=True)
class RankedRows:
    """The rows that have any weight, with an outcome of mean 0 and variance 1."""

    table: Table
    clusters: Integers | None

    @property
    def rows(self) -> int:
        return len(self.table.outcome)

    @property
    def columns(self) -> int:
        return len(self.table.ranks)

    def select(self, columns: Sequence[int]) -> "RankedRows":
        """The same rows with only these columns, numbered anew from 0."""
        table, chosen = self.table, list(columns)
        narrow = table._replace(
            order=table.order[chosen],
            ranks=table.ranks[chosen],
            small_ranks=table.small_ranks[chosen],
            levels=table.levels[chosen],
            ways=table.ways[chosen],
        )
        return replace(self, table=narrow)


def rank_rows(rows: Rows) -> RankedRows:
    """Rank a sample's columns, or raise InputError if no forest can be grown on it."""
    rows = weighted_rows(rows)
    if len(rows.outcome) > MOST_ROWS:
        raise InputError(f"A forest takes at most {MOST_ROWS:,} rows. Use a sample of them.")
    values = np.array(rows.predictors.T, np.float64, order="C")
    if not (np.isfinite(values).all() and np.isfinite(rows.outcome).all()):
        raise InputError("The sample has missing or infinite values. Drop or fill in those rows.")
    weights = np.ones(len(rows.outcome)) if rows.weights is None else rows.weights
    outcome = standardised(rows.outcome, weights)
    if not outcome.any():
        raise InputError("The outcome is constant, so there is nothing to explain. Use one that varies.")
    table = Table(
        order=np.zeros((len(values), len(outcome) + GROUP), np.uint32),
        ranks=np.empty(values.shape, np.uint32),
        small_ranks=np.empty(values.shape, np.uint8),
        levels=np.empty(values.shape),
        ways=np.empty(len(values), np.uint8),
        outcome=outcome,
        weights=weights,
    )
    rank_columns(values, values.argsort(), table)
    return RankedRows(table, rows.clusters)


def weighted_rows(rows: Rows) -> Rows:
    """Without the rows of weight 0, and with weights of at most 1."""
    if rows.weights is None:
        return rows
    if not (np.isfinite(rows.weights).all() and rows.weights.min() >= 0 and rows.weights.any()):
        raise InputError(
            "Weights must be finite, not negative, and not all 0. Correct them or leave them out."
        )
    weights = rows.weights.astype(np.float64) / rows.weights.max()
    kept = weights > 0
    clusters = None if rows.clusters is None else np.unique(rows.clusters[kept], return_inverse=True)[1]
    return Rows(rows.predictors[kept], rows.outcome[kept], weights[kept], clusters)


def standardised(values: Floats, weights: Floats) -> Floats:
    """With mean 0 and variance 1 at any scale and offset, or all 0 if constant."""
    # A power of two scales without rounding, and keeps squares from overflowing or vanishing.
    scaled: Floats = np.ldexp(values, -np.frexp(np.abs(values).max())[1], dtype=np.float64)
    scaled -= scaled[0]
    total = weights.sum()
    scaled -= (weights * scaled).sum() / total
    scaled /= np.sqrt((weights * scaled * scaled).sum() / total) or 1.0
    return scaled
