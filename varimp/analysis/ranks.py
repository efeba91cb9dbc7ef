"""Rankings of stacks of scores, and how two of them compare."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from varimp.analysis.lanes import Lanes, empty_lanes, flat_blocks, runs_of
from varimp.analysis.ranks_kernel import REVERSALS, compare_blocks, rank_blocks
from varimp.analysis.truth_kernel import ACCURACY, RANGE_ROWS, allow_for_ties, may_tie, recover_blocks
from varimp.base.arrays import Floats
from varimp.jit.memory import blocks_for
from varimp.numerics.ranks import Ranking


class TrueScores(NamedTuple):
    """(..., replication, predictor), not in lanes. An error of NaN stands for none."""

    values: Floats
    errors: Floats | None = None

    def runs(self) -> tuple[Floats, Floats, int]:
        """As kernels read them."""
        rows, run = runs_of(self.values)
        return rows, rows[:0] if self.errors is None else runs_of(self.errors)[0], run

    def may_tie(self, ranks: Lanes) -> bool:
        """Whether a replication that has these ranks has a tie here, or no truth."""
        return may_tie(*self.runs(), flat_blocks(ranks), empty_lanes(RANGE_ROWS, self.values.shape[-1]))


def rank_in_lanes(scores: Floats) -> Ranking:
    """Rank (..., replication, predictor), as `compare` and `recovers` take it."""
    *outer, replications, predictors = scores.shape
    parts = empty_lanes(4, *outer, blocks_for(replications), predictors)
    rank_blocks(*runs_of(scores), flat_blocks(parts, 1))
    return Ranking(*parts)


def compare(
    ranking: Ranking,
    pairs: Sequence[tuple[int, int]],
    top: int,
    tolerance: float,
    as_shares: bool,
    truth: TrueScores | None = None,
) -> Lanes:
    """From (method, ..., predictor) to (pair, ..., statistic): AGREEMENT, and then the count of reversals.

    Predictors that tie in the `truth` of both methods may stand in any order.
    """
    _, *middle, predictors, _ = ranking.scores.shape
    sizes = ranking.shares if as_shares else ranking.scores
    out = empty_lanes(len(pairs), *middle, REVERSALS + 1)
    places, tied, sizes, target = (flat_blocks(part, 1) for part in (ranking.ranks, ranking.tied, sizes, out))
    methods = np.array(pairs, np.int64).reshape(-1, 2)
    settings = methods, min(top, predictors), float(tolerance)
    compare_blocks(places, tied, sizes, *settings, target)
    if truth:
        room = empty_lanes(len(places), RANGE_ROWS, predictors)
        allow_for_ties(places, tied, sizes, *truth.runs(), *settings, room, target)
    return out


def recovers(
    ranking: Ranking, truth: Floats, errors: Floats | None = None, sums: Lanes | None = None
) -> Lanes:
    """ACCURACY in place of the predictors. The truth is not in lanes. Pairs that tie in it are ignored."""
    predictors, out = truth.shape[-1], empty_lanes(*ranking.scores.shape[:-2], len(ACCURACY))
    scores, ranks, tied = map(flat_blocks, (ranking.scores, ranking.ranks, ranking.tied))
    sums = empty_lanes(1, predictors + 1) if sums is None else flat_blocks(sums)
    room = empty_lanes(RANGE_ROWS, predictors)
    recover_blocks(scores, ranks, tied, *TrueScores(truth, errors).runs(), room, flat_blocks(out), sums)
    return out
