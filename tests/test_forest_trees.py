"""Single trees and their shuffles, against scikit-learn's trees and slow, obvious versions."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from varimp.methods.forest import ForestOptions
from varimp.methods.forest_fit import bootstrap_bags, fit_forest, membership, working_memory
from varimp.methods.forest_grow_kernel import Limits
from varimp.methods.forest_score_kernel import Shuffles, Totals, grow_and_score
from varimp.methods.forest_table import rank_rows
from varimp.methods.samples import Rows


def stream(key):
    return np.array([key, 0], np.uint64)


def mixed_rows(seed, count=600, weighted=False):
    """Continuous, rounded and binary columns, all exact in scikit-learn's single precision."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 5)).astype(np.float32).astype(float)
    X[:, 2], X[:, 3], X[:, 4] = np.round(8 * X[:, 2]), np.round(X[:, 3]), X[:, 4] > 0
    y = X @ [1, 0.5, 0.1, 0.7, 1] + X[:, 0] * X[:, 4] + random.normal(size=count)
    return Rows(X, y, random.uniform(0.2, 3, count) if weighted else None)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("columns", "min_leaf", "max_depth", "weighted"),
    [
        ([0, 1, 2, 3, 4], 12, None, False),
        ([0, 1, 2, 3, 4], 12, None, True),
        ([4, 2, 0], 8, 3, False),
        # Tiny leaves need a single column, since equally good columns are chosen between at random.
        ([0], 1, None, False),
        ([2], 1, None, True),
    ],
)
def test_tree_on_a_given_bag_equals_scikit_learns(seed, columns, min_leaf, max_depth, weighted):
    rows = mixed_rows(seed, weighted=weighted)
    X, y = rows.predictors[:, columns], rows.outcome
    weights = rows.weights if weighted else np.ones(len(y))
    bag = np.random.default_rng(seed).poisson(size=len(y))
    oracle = DecisionTreeRegressor(min_samples_leaf=min_leaf, max_depth=max_depth, random_state=0)
    errors = y - oracle.fit(X, y, sample_weight=bag * weights).predict(X)
    expected = 1 - np.average(errors**2, weights=weights * (bag == 0)) / np.cov(y, aweights=weights, ddof=0)

    options = ForestOptions(trees=1, features_per_split="all", min_leaf=min_leaf, max_depth=max_depth)
    fit = fit_forest(rank_rows(rows).select(columns), options, stream(seed), bags=bag[None])
    assert fit.oob_r2 == pytest.approx(expected, abs=1e-12)


def score_one_tree(sample, player, held, key):
    """Run the kernel on one tree and one player, and keep the tree and the donors that it used."""
    bags = bootstrap_bags(sample, stream(key), range(1))
    growth, tree, scoring = working_memory(sample.rows, sample.columns, 5)
    totals = Totals(np.zeros(sample.rows), np.zeros(sample.rows), np.empty((1, 1)))
    shuffles = Shuffles(membership((player,), sample.columns), membership((held,), sample.columns))
    limits, streams = Limits(2, 5, sample.rows), stream(key + 1000)[None]
    grow_and_score(sample.table, bags, streams, limits, shuffles, bool(held), growth, tree, scoring, totals)
    cases = np.flatnonzero(bags[0] == 0)
    donors = cases[(scoring.donors if held else scoring.shuffled)[: len(cases)]]
    return tree, cases, donors, totals.rises[0, 0]


def predict(tree, ranks, node=0):
    if tree.left[node] == node:
        return tree.mean[node]
    return predict(tree, ranks, tree.left[node] + (ranks[tree.column[node]] > tree.cut[node]))


def cuts(tree, node=0):
    if tree.left[node] == node:
        return []
    return [
        (tree.column[node], tree.cut[node]),
        *cuts(tree, tree.left[node]),
        *cuts(tree, tree.left[node] + 1),
    ]


@pytest.mark.parametrize("key", range(3))
@pytest.mark.parametrize(
    ("player", "held"), [((0,), ()), ((4,), ()), ((1, 3), ()), ((0,), (2, 4)), ((3, 4), (1,))]
)
def test_rise_equals_walking_every_shuffled_row_from_the_root(key, player, held):
    sample = rank_rows(mixed_rows(key, weighted=True))
    tree, cases, donors, rise = score_one_tree(sample, player, held, key)
    ranks, y, weights = sample.table.ranks.T, sample.table.outcome[cases], sample.table.weights
    shuffled = ranks[cases]
    shuffled[:, player] = ranks[donors][:, player]
    before, after = ((y - [predict(tree, row) for row in table]) ** 2 for table in (ranks[cases], shuffled))
    assert sorted(donors) == list(cases)
    assert rise == pytest.approx(
        np.average(after - before, weights=weights[cases] * weights[donors]), abs=1e-12
    )


@pytest.mark.parametrize("held", [(), (4,), (2,), (1, 3, 4)])
def test_donors_are_a_uniform_shuffle_within_the_cells_of_the_trees_grid(held):
    sample = rank_rows(mixed_rows(0, count=150))
    ranks, unmoved, cells = sample.table.ranks.T, 0, 0
    for key in range(300):
        tree, cases, donors, _ = score_one_tree(sample, (0,), held, key)
        grid = [(column, cut) for column, cut in cuts(tree) if column in held]
        sides = ranks[:, [column for column, _ in grid]] > [cut for _, cut in grid]
        assert (sides[cases] == sides[donors]).all()
        unmoved += (cases == donors).sum()
        cells += len({row.tobytes() for row in sides[cases]})
    # A uniform shuffle leaves one row in place on average, with a variance of at most 1, whatever its size.
    assert abs(unmoved - cells) < 4 * np.sqrt(cells)


def test_bags_are_bootstrap_samples_of_whole_clusters():
    rows, clusters = mixed_rows(0), np.arange(600) % 200
    bags = bootstrap_bags(
        rank_rows(Rows(rows.predictors, rows.outcome, None, clusters)), stream(1), range(400)
    )
    assert (bags == bags[:, clusters]).all()
    assert (bags[:, :200].sum(axis=1) == 200).all()
    assert (bags == 0).mean() == pytest.approx((1 - 1 / 200) ** 200, abs=0.005)
    assert np.abs(bags.mean(axis=0) - 1).max() < 0.25
