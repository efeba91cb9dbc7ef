import numpy as np
import pytest
from scipy import stats

from tests.analysis.test_ranking import SHAPES, scores_of, tie_sizes
from varimp.numerics.ranks import rank, rank_correlations


@pytest.mark.parametrize("shape", SHAPES)
def test_ranks_ties_and_shares_equal_scipys(shape):
    scores = scores_of(shape)
    ranking = rank(scores)
    np.testing.assert_array_equal(ranking.scores, scores)
    np.testing.assert_array_equal(ranking.ranks, stats.rankdata(-scores, axis=-1))
    np.testing.assert_array_equal(ranking.tied, tie_sizes(scores))
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(ranking.shares, scores / abs(scores).sum(axis=-1, keepdims=True))


def test_rank_correlations_are_kendalls_tau_b():
    scores = np.random.default_rng(0).normal(size=(4, 9)).round()
    expected = [[stats.kendalltau(a, b).statistic for b in scores] for a in scores]
    np.testing.assert_allclose(rank_correlations(rank(scores).ranks), expected, atol=1e-15)
