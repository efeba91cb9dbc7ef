"""Single trees and their shuffles, against scikit-learn's trees and slow, obvious versions."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from varimp.methods.forest import ForestOptions
from varimp.methods.forest_cut_kernel import DISTINCT, MOST_TALLIED, TALLIED, TIED, Limits
from varimp.methods.forest_fit import bootstrap_bags, fit_forest, membership, tree_streams
from varimp.methods.forest_room import Room
from varimp.methods.forest_score_kernel import Shuffles, Totals, grow_and_score
from varimp.methods.forest_table import rank_rows
from varimp.methods.samples import Rows, single_players


def stream(key):
    return np.array([key, 0], np.uint64)


def mixed_rows(seed, count=600, weighted=False):
    """Continuous, rounded and binary columns, all exact in scikit-learn's single precision."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 5)).astype(np.float32).astype(float)
    X[:, 2], X[:, 3], X[:, 4] = np.round(8 * X[:, 2]), np.round(X[:, 3]), X[:, 4] > 0
    y = X @ [1, 0.5, 0.1, 0.7, 1] + X[:, 0] * X[:, 4] + random.normal(size=count)
    X = np.column_stack([X, np.round(50 * X[:, 0])])  # too many values to tally, but ties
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
        ([3], 1, None, False),
        ([3, 4, 2], 10, None, True),  # no column has a list of its own
        ([1, 5, 3], 12, None, True),
        ([5], 1, None, False),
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


def with_lists(sample):
    """The same sample, with every column searched along a list that may have ties."""
    return replace(sample, table=sample.table._replace(ways=np.full(sample.columns, TIED, np.uint8)))


def test_columns_are_tallied_if_their_values_are_few_beside_the_rows():
    assert list(rank_rows(mixed_rows(0)).table.ways) == [DISTINCT, DISTINCT, TALLIED, TALLIED, TALLIED, TIED]
    assert list(rank_rows(mixed_rows(0, count=30)).table.ways[3:5]) == [TIED, TALLIED]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("min_leaf", [1, 2, 5])
@pytest.mark.parametrize("values", [(2,) * 6, (5,) * 9, (1, 2, 3, MOST_TALLIED, MOST_TALLIED + 1, 10**9)])
def test_tallies_and_lists_grow_the_same_forest_though_gains_tie(values, min_leaf, weighted):
    """An outcome of three values makes many gains equal, and many 0."""
    random = np.random.default_rng(min_leaf)
    X = random.integers(values, size=(1001, len(values))).astype(float)
    y = (X[:, 1] > 0) + random.integers(2, size=len(X)).astype(float)
    sample = rank_rows(Rows(X, y, random.integers(1, 4, len(X)) / 3 if weighted else None))
    assert list(sample.table.ways == TALLIED) == [count <= MOST_TALLIED for count in values]
    options, players = ForestOptions(trees=30, min_leaf=min_leaf), single_players(len(values))
    tallied, listed = (fit_forest(each, options, stream(7), players) for each in (sample, with_lists(sample)))
    assert tallied.oob_r2 == pytest.approx(listed.oob_r2, abs=1e-12)
    assert tallied.importance == pytest.approx(listed.importance, abs=1e-12)


def test_a_tree_does_not_depend_on_what_earlier_trees_left_in_the_room():
    sample = rank_rows(mixed_rows(0, count=203, weighted=True))
    for_bags, for_growth = tree_streams(stream(3), 20)
    bags, moved = bootstrap_bags(sample, for_bags), np.eye(sample.columns, dtype=bool)
    bags[10] = 1  # fills the lists to their ends

    def rises(trees):
        room = Room(sample.columns, sample.rows, 1)
        totals = Totals(np.zeros(sample.rows), np.zeros(sample.rows), np.empty((len(trees), sample.columns)))
        given = (
            sample.table,
            bags[trees],
            for_growth[trees],
            Limits(2, 1, sample.rows),
            Shuffles(moved, moved),
        )
        grow_and_score(*given, False, room.growth, room.search, room.tree, room.scoring, totals)
        return totals.rises

    np.testing.assert_array_equal(rises(range(20)), np.concatenate([rises([tree]) for tree in range(20)]))


def test_kept_working_memory_carries_nothing_from_one_sample_to_the_next():
    first, second = (rank_rows(mixed_rows(seed, count=90)) for seed in range(2))
    held = ~np.eye(first.columns, dtype=bool)

    def scores(sample):
        fit = fit_forest(
            sample, ForestOptions(trees=20), stream(1), single_players(sample.columns), held=held
        )
        return [fit.oob_r2, *fit.importance]

    with ThreadPoolExecutor(1) as new_thread:
        in_new_room = new_thread.submit(scores, second).result()
    assert scores(with_lists(first)) != in_new_room
    assert scores(second) == in_new_room


def score_one_tree(sample, player, held, key):
    """Run the kernel on one tree and one player, and keep the tree and the donors that it used."""
    bags = bootstrap_bags(sample, tree_streams(stream(key), 1)[0])
    room = Room(sample.columns, sample.rows, 5)
    growth, search, tree, scoring = room.growth, room.search, room.tree, room.scoring
    totals = Totals(np.zeros(sample.rows), np.zeros(sample.rows), np.empty((1, 1)))
    shuffles = Shuffles(membership((player,), sample.columns), membership((held,), sample.columns))
    limits, streams = Limits(2, 5, sample.rows), stream(key + 1000)[None]
    grow_and_score(
        sample.table, bags, streams, limits, shuffles, bool(held), growth, search, tree, scoring, totals
    )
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
        rank_rows(Rows(rows.predictors, rows.outcome, None, clusters)), tree_streams(stream(1), 400)[0]
    )
    assert (bags == bags[:, clusters]).all()
    assert (bags[:, :200].sum(axis=1) == 200).all()
    assert (bags == 0).mean() == pytest.approx((1 - 1 / 200) ** 200, abs=0.005)
    assert np.abs(bags.mean(axis=0) - 1).max() < 0.25
