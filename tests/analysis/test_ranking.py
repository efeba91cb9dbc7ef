"""The analysis kernels, beside slow and obvious versions, at sizes that fill no whole vector."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from varimp.analysis.ranking import FOLDS, Ranked, TrueScores
from varimp.numerics.ranks import rank

SHAPES = [(1, 1, 2), (3, 17, 3), (2, 16, 8), (2, 37, 11)]  # conditions, replications, predictors


def scores_of(shape, seed=0):
    """Two methods. The first 16 replications have no ties, later ones have many, and a few have failed."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(2, *shape))
    scores[:, :, 16:] = scores[:, :, 16:].round()
    scores[:, :, 5::7][rng.random(scores[:, :, 5::7].shape[:3]) < 0.5] = np.nan
    return scores


def rows(*stacks):
    return zip(*(stack.reshape(-1, stack.shape[-1]) for stack in stacks), strict=True)


def tie_sizes(scores):
    return stats.rankdata(scores, "max", axis=-1) - stats.rankdata(scores, "min", axis=-1) + 1


@pytest.mark.parametrize("shape", SHAPES)
def test_the_kernels_ranks_equal_plain_ranks_where_rounding_blurs_ties(shape):
    scores = scores_of(shape) + 1e-10 * scores_of(shape, 1)
    scores[0, 0, 0, 0] = np.inf
    plain, ranked = rank(scores), Ranked(scores)
    np.testing.assert_array_equal(ranked.ranks, plain.ranks)
    np.testing.assert_array_equal(ranked.shares, plain.shares)
    points = np.indices(shape)
    np.testing.assert_array_equal(ranked.shares_at(*points), plain.shares)


def among_top(scores, count):
    return np.clip((count + 1 - stats.rankdata(-scores, "min")) / tie_sizes(scores), 0, 1)


def plain_agreement(a, b, top, tolerance):
    if np.isnan(a + b).any():
        return [np.nan] * 10
    pairs = list(combinations(range(len(a)), 2))
    gaps = [abs(b[j] - b[k]) for j, k in pairs if (a[j] - a[k]) * (b[j] - b[k]) < 0]
    ordered = np.ptp(a) and np.ptp(b)
    return [
        stats.kendalltau(a, b).statistic if ordered else np.nan,
        stats.spearmanr(a, b).statistic if ordered else np.nan,
        np.array_equal(a == a.max(), b == b.max()),
        np.minimum(among_top(a, top), among_top(b, top)).sum() / min(top, len(a)),
        np.array_equal(stats.rankdata(a), stats.rankdata(b)),
        len(gaps) / len(pairs),
        sum(gap > tolerance for gap in gaps),
        np.sqrt(np.mean((a - b) ** 2)),
        abs(a - b).max(),
        len(gaps),
    ]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_statistic_of_agreement_equals_its_definition(shape):
    scores = scores_of(shape)
    found = np.stack(list(Ranked(scores).compare([(1, 0)], 3, 1.2, False).values()), axis=-1)
    expected = [plain_agreement(a, b, 3, 1.2) for b, a in rows(*scores)]
    np.testing.assert_allclose(found.reshape(-1, 10), expected, atol=1e-14)


def plain_accuracy(scores, truth):
    errors = [np.mean(scores - truth), np.mean((scores - truth) ** 2)]
    if np.isnan(errors[0]) or not np.ptp(truth):
        return [*errors, np.nan, np.nan]
    order = (scores[:, None] > scores)[truth[:, None] > truth].all()
    return [*errors, order, (truth[scores == scores.max()] == truth.max()).all()]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_statistic_of_accuracy_equals_its_definition(shape):
    truth = scores_of(shape)
    scores = truth + (0.4 * scores_of(shape, 1)).round()
    measured, errors, sizes = Ranked(scores).recover(TrueScores(truth))
    for fold in range(errors.shape[-1]):
        own = (scores - truth)[:, :, fold::FOLDS]
        np.testing.assert_allclose(errors[..., fold], np.nansum(own, axis=2), atol=1e-14)
        np.testing.assert_array_equal(sizes[..., 0, fold], np.isfinite(own[..., 0]).sum(axis=2))
    found = np.stack([measured[name] for name in ("bias", "rmse", "true_order", "true_top")], axis=-1)
    expected = [plain_accuracy(*each) for each in rows(scores, truth)]
    np.testing.assert_allclose(found.reshape(-1, 4), expected, atol=1e-14)


@pytest.mark.parametrize("shape", SHAPES)
def test_leaders_follow_a_stable_sort_of_their_keys(shape):
    keys, ranked = scores_of(shape)[0], Ranked(scores_of(shape, 1))
    expected = np.take_along_axis(ranked.shares, np.argsort(-keys, kind="stable")[None, ..., :2], axis=-1)
    expected[:, np.isnan(keys[..., 0])] = np.nan
    np.testing.assert_array_equal(ranked.leading_shares(keys, 2), expected)


def test_places_are_counted_with_ties_at_their_best_and_late_ones_pooled():
    scores = scores_of(SHAPES[-1])
    counts = np.zeros((4, 4), np.int64)
    Ranked(scores).count_places(1, 0, counts)
    reference, own = np.minimum(stats.rankdata(-scores, "min", axis=-1), 4)
    places = range(1, 5)
    assert counts.tolist() == [[np.sum((own == a) & (reference == b)) for b in places] for a in places]
