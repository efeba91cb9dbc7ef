"""Rankings of stacks of scores, and how two of them compare."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from varimp.analysis.ranks_kernel import AGREEMENT, compare_rows, rank_rows, recover_rows
from varimp.core.arrays import Floats


@dataclass(frozen=True)
class Ranking:
    """Arrays of one shape, (..., predictor). A row with a NaN score has NaN ranks."""

    scores: Floats
    ranks: Floats  # 1 is the most important; tied predictors get the mean of their places
    tied: Floats  # how many predictors are in each one's tie, itself included
    shares: Floats  # of the sum of absolute scores


def _rows(values: Floats) -> Floats:
    return values.reshape(-1, values.shape[-1])


def rank(scores: Floats) -> Ranking:
    scores = np.require(scores, np.float64, ["C", "W"])
    ranks, tied, shares = np.empty((3, *scores.shape))
    rank_rows(_rows(scores), _rows(ranks), _rows(tied), _rows(shares))
    return Ranking(scores, ranks, tied, shares)


def compare(
    ranking: Ranking, pairs: Sequence[tuple[int, int]], top: int, tolerance: float, as_shares: bool
) -> Floats:
    """From (method, ..., predictor) to AGREEMENT, as (pair, ..., statistic, total or weight)."""
    methods, *middle, predictors = ranking.scores.shape
    sizes = ranking.shares if as_shares else ranking.scores
    ranks, tied, sizes = (
        part.reshape(methods, -1, predictors) for part in (ranking.ranks, ranking.tied, sizes)
    )
    out = np.empty((len(pairs), ranks.shape[1], len(AGREEMENT), 2))
    for (first, second), target in zip(pairs, out, strict=True):
        compare_rows(ranks, tied, sizes, first, second, top, float(tolerance), target)
    return out.reshape(len(pairs), *middle, len(AGREEMENT), 2)


def recovers(ranking: Ranking, truth: Ranking) -> Floats:
    """(..., 2): whether the true order and the true top are found. Pairs that tie in truth are ignored."""
    out = np.empty((*ranking.scores.shape[:-1], 2))
    recover_rows(_rows(ranking.ranks), _rows(ranking.tied), _rows(truth.ranks), _rows(truth.tied), _rows(out))
    return out
