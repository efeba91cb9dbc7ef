"""Categories in forests: the order of their levels, and the scores that follow."""

from dataclasses import replace

import numpy as np
import pytest

from tests.forest_cases import batch, streams, with_categories
from varimp.methods.forest.fit import fit_forest, shuffling
from varimp.methods.forest.grow import Grower, bootstrap_bags
from varimp.methods.forest.options import ForestOptions
from varimp.methods.forest.ranked_rows import rank_rows
from varimp.methods.registry import METHODS
from varimp.numerics.streams import normals, substreams

QUICK = {
    "forest_permutation": {"trees": 40},
    "forest_conditional": {"trees": 40},
    "forest_shapley": {"trees": 20, "fits": 16},
    "forest_drop_one": {"trees": 30, "batches": 2},
}


def drivers_and_category(seed, levels, effect=0.0, count=300, copies=1, weighted=False):
    """Two numbers that explain 25% and 9%, and a category that explains `effect`."""
    random = np.random.default_rng(seed)
    X, codes = random.normal(size=(count, 2)), random.integers(levels, size=count)
    effects = random.permutation(np.linspace(-1, 1, levels))
    y = X @ [0.5, 0.3] + effect**0.5 * effects[codes] / effects.std()
    y += (0.66 - effect) ** 0.5 * random.normal(size=count)
    weights = random.lognormal(0, 0.7, count) if weighted else None
    rows, players = with_categories(X, [codes], y, weights, levels=levels)
    places = np.arange(count).repeat(copies)
    return rows.take(places, places if copies > 1 else None), players


def mean_scores(name, cases):
    method, samples = METHODS[name], batch([rows for rows, _ in cases], cases[0][1])
    return method.score(samples, method.options(**QUICK[name]), streams(len(cases))).importance.mean(axis=0)


def slow_keys(levels, outcome, weights, chance):
    """With each row a unit, from the expected values of quadratic forms."""
    levels, y, w = levels[weights > 0], outcome[weights > 0], weights[weights > 0]
    same = levels == levels[:, None]
    to_level, to_mean = same * w / (same @ w)[:, None], np.tile(w / w.sum(), (len(w), 1))
    within, between = (
        each.T @ (w[:, None] * each) for each in (np.eye(len(w)) - to_level, to_level - to_mean)
    )
    noise = y @ within @ y / within.trace()
    signal = max(y @ between @ y - noise * between.trace(), 0) / (between @ same).trace()
    keys = chance.copy()
    for level in np.unique(levels) if signal else []:
        own = w * (levels == level) / w[levels == level].sum()
        reliable = signal / (signal + noise * own @ own)
        keys[level] = reliable * (own - to_mean[0]) @ y / signal**0.5 + (1 - reliable) * chance[level]
    return keys


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("levels", "effect"), [(3, 0.1), (12, 0.0), (60, 0.0), (60, 0.5)])
def test_order_of_levels_equals_a_slow_version(levels, effect, weighted):
    sample = rank_rows(drivers_and_category(levels, levels, effect, 120, weighted=weighted)[0])
    bags, table = bootstrap_bags(sample, streams(10)), sample.table
    found = Grower(sample, ForestOptions()).level_ranks(bags, streams(10))[:, 0]
    for bag, ranks, chance in zip(
        bags, found, normals(substreams(streams(10), 0), found.shape[1]), strict=True
    ):
        keys = slow_keys(table.ranks[2], table.outcome, bag * table.weights, chance)
        assert list(ranks.argsort()) == list(keys.argsort())


def test_copies_in_one_cluster_make_a_level_no_more_reliable():
    once, thrice = (rank_rows(drivers_and_category(0, 50, 0.1, copies=copies)[0]) for copies in (1, 3))
    orders = (
        Grower(each, ForestOptions()).level_ranks(bootstrap_bags(each, streams(20)), streams(20))
        for each in (once, thrice)
    )
    assert np.array_equal(*orders)


def test_out_of_bag_outcomes_do_not_touch_the_order():
    rows = drivers_and_category(0, 80, 0.4)[0]
    bags = bootstrap_bags(rank_rows(rows), streams(1))
    changed = replace(rows, outcome=np.where(bags[0], rows.outcome, 5 * rows.outcome[::-1]))
    assert np.array_equal(
        *(Grower(rank_rows(each), ForestOptions()).level_ranks(bags, streams(1)) for each in (rows, changed))
    )


def test_a_level_that_the_bag_lacks_falls_anywhere_whatever_its_outcome():
    rows = drivers_and_category(0, 21, 0.6, 1000)[0]
    lacking = rows.predictors[:, 2] > 0
    sample = rank_rows(replace(rows, outcome=rows.outcome + 100 * lacking))
    bags = np.tile(~lacking, (1000, 1)).astype(np.uint8)
    ranks = Grower(sample, ForestOptions()).level_ranks(bags, streams(1000))[
        :, 0, sample.table.ranks[2, lacking][0]
    ]
    assert ranks.mean() == pytest.approx(10, abs=1.2)
    assert ranks.std() > 5


@pytest.mark.parametrize("name", QUICK)
@pytest.mark.parametrize(
    ("levels", "how"), [(2, {}), (10, {}), (100, {}), (100, {"weighted": True}), (100, {"copies": 2})]
)
def test_a_noise_category_scores_nothing_and_harms_the_drivers_no_more_than_a_noise_number(name, levels, how):
    cases = [drivers_and_category(seed, levels, **how) for seed in range(24)]
    found = mean_scores(name, cases)

    def with_noise_number(seed, rows):
        noise = np.random.default_rng(seed + 100).normal(size=300).repeat(how.get("copies", 1))
        return replace(rows, predictors=np.c_[rows.predictors[:, :2], noise], categories=()), None

    usual = mean_scores(name, [with_noise_number(seed, rows) for seed, (rows, _) in enumerate(cases)])
    assert abs(found[2]) < 0.02
    assert (found[:2] > 0.75 * usual[:2]).all()


@pytest.mark.parametrize("name", QUICK)
@pytest.mark.parametrize("levels", [3, 20, 100])
def test_a_strong_category_comes_first(name, levels):
    first, second, category = mean_scores(
        name, [drivers_and_category(seed, levels, 0.55, 600) for seed in range(4)]
    )
    assert category > first > second


def test_a_category_that_only_changes_a_slope_is_found():
    random = np.random.default_rng(0)
    x, codes = random.normal(size=(2000, 1)), random.integers(8, size=2000)
    rows, players = with_categories(x, [codes], x[:, 0] * (-1.0) ** codes + 0.3 * random.normal(size=2000))
    assert (
        fit_forest(
            rank_rows(rows), ForestOptions(trees=50), streams(1)[0], shuffling(rank_rows(rows), players)
        ).importance[1]
        > 0.7
    )


def test_a_level_for_each_row_and_a_single_level_score_nothing():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 1))
    rows, players = with_categories(x, [np.arange(200), np.full(200, 7)], x[:, 0] + random.normal(size=200))
    fit = fit_forest(rank_rows(rows), ForestOptions(), streams(1)[0], shuffling(rank_rows(rows), players))
    assert abs(fit.importance[1]) < 4 * fit.standard_error[1] < 0.03
    assert fit.importance[2] == 0


def test_threads_share_no_order_of_levels():
    rows, players = drivers_and_category(0, 90, 0.3, 3000)
    one, four = (
        fit_forest(
            rank_rows(rows),
            ForestOptions(trees=300),
            streams(1)[0],
            shuffling(rank_rows(rows), players),
            workers=each,
        )
        for each in (1, 4)
    )
    assert np.array_equal(one.importance, four.importance)
