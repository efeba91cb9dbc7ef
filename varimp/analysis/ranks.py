"""Rankings of stacks of scores, and how two of them compare."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from varimp.analysis.lanes import Lanes, empty_lanes, flat_blocks, from_lanes, runs_of
from varimp.analysis.ranks_kernel import ACCURACY, REVERSALS, compare_blocks, rank_blocks, recover_blocks
from varimp.core.arrays import Floats
from varimp.core.vectors import blocks_for


@dataclass(frozen=True)
class Ranking:
    """Arrays of one shape, (..., predictor), or all in lanes. A row with a NaN score has NaN ranks."""

    scores: Floats
    ranks: Floats  # 1 is the most important; tied predictors get the mean of their places
    tied: Floats  # how many predictors are in each one's tie, itself included
    shares: Floats  # of the sum of absolute scores


def rank_in_lanes(scores: Floats) -> Ranking:
    """Rank (..., replication, predictor), as `compare` and `recovers` take it."""
    *outer, replications, predictors = scores.shape
    parts = empty_lanes(4, *outer, blocks_for(replications), predictors)
    rank_blocks(*runs_of(scores), flat_blocks(parts, 1))
    return Ranking(*parts)


def rank(scores: Floats) -> Ranking:
    rows = scores.reshape(-1, scores.shape[-1])
    parts = vars(rank_in_lanes(rows)).values()
    return Ranking(*(from_lanes(part, len(rows)).reshape(scores.shape) for part in parts))


def compare(
    ranking: Ranking, pairs: Sequence[tuple[int, int]], top: int, tolerance: float, as_shares: bool
) -> Lanes:
    """From (method, ..., predictor) to (pair, ..., statistic): AGREEMENT, and then the count of reversals."""
    _, *middle, predictors, _ = ranking.scores.shape
    sizes = ranking.shares if as_shares else ranking.scores
    out = empty_lanes(len(pairs), *middle, REVERSALS + 1)
    places, tied, sizes, target = (flat_blocks(part, 1) for part in (ranking.ranks, ranking.tied, sizes, out))
    methods = np.array(pairs, np.int64).reshape(-1, 2)
    compare_blocks(places, tied, sizes, methods, min(top, predictors), float(tolerance), target)
    return out


def recovers(ranking: Ranking, truth: Floats) -> Lanes:
    """ACCURACY in place of the predictors. The truth is not in lanes. Pairs that tie in it are ignored."""
    out = empty_lanes(*ranking.scores.shape[:-2], len(ACCURACY))
    scores, ranks, tied = map(flat_blocks, (ranking.scores, ranking.ranks, ranking.tied))
    recover_blocks(scores, ranks, tied, *runs_of(truth), empty_lanes(3, truth.shape[-1]), flat_blocks(out))
    return out
