"""Ranks of scores, in which those that differ by rounding alone are tied."""

from typing import NamedTuple

import numpy as np

from varimp.base.arrays import Floats

# Exchangeable predictors tie in theory and differ by rounding in practice.
RELATIVE_TIE, ABSOLUTE_TIE = 1e-10, 1e-15


class Ranking(NamedTuple):
    """Arrays of one shape, (..., predictor). A row with a NaN score has NaN ranks."""

    scores: Floats
    ranks: Floats  # 1 is the most important; tied predictors get the mean of their places
    tied: Floats  # how many predictors are in each one's tie, itself included
    shares: Floats  # of the sum of absolute scores


def rank(scores: Floats) -> Ranking:
    rows, predictors = scores.reshape(-1, scores.shape[-1]), scores.shape[-1]
    sizes = np.abs(rows)
    margin = RELATIVE_TIE * sizes.max(axis=1, keepdims=True) + ABSOLUTE_TIE
    total = sizes.cumsum(axis=1)[:, -1:]  # added in order, so the same in a stack of any shape
    order = np.argsort(-rows, axis=1)
    falling = np.take_along_axis(rows, order, axis=1)
    ranks, tied = np.empty(rows.shape), np.ones(rows.shape)
    np.put_along_axis(ranks, order, np.arange(1.0, predictors + 1), axis=1)
    with np.errstate(invalid="ignore"):
        with_ties = (falling[:, :-1] <= falling[:, 1:] + margin).any(axis=1)
        if with_ties.any():
            ranks[with_ties], tied[with_ties] = _ranks_with_ties(rows[with_ties], margin[with_ties])
        shares = rows / np.where(total > ABSOLUTE_TIE, total, np.nan)
    unknown = ~np.isfinite(margin[:, 0])
    ranks[unknown] = tied[unknown] = np.nan
    return Ranking(scores, *(part.reshape(scores.shape) for part in (ranks, tied, shares)))


def _ranks_with_ties(rows: Floats, margin: Floats) -> tuple[Floats, Floats]:
    above, not_below = np.zeros((2, *rows.shape))
    high, low = rows + margin, rows - margin
    for score in rows.T[:, :, None]:
        above += score > high
        not_below += score >= low
    return (above + 1 + not_below) / 2, not_below - above


def rank_correlations(ranks: Floats) -> Floats:
    """Kendall's tau-b between every two rows of (ranking, predictor). NaN for a ranking that is one tie."""
    first, second = np.triu_indices(ranks.shape[1], 1)
    orders = np.sign(ranks[:, first] - ranks[:, second])
    alike = orders @ orders.T
    with np.errstate(invalid="ignore"):
        taus: Floats = alike / np.sqrt(np.outer(alike.diagonal(), alike.diagonal()))
    return taus
