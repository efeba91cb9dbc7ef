"""Which columns conditional permutation holds fixed."""

import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from tests.forest_cases import batch, streams, with_categories
from varimp.methods.forest.conditional import FOREST_CONDITIONAL, ConditionalForestOptions
from varimp.methods.forest.dependence import _classes, held_columns
from varimp.methods.forest.dependence_kernel import information
from varimp.methods.forest.ranked_rows import rank_rows
from varimp.methods.samples import Rows, single_players

COUNT = 600


def is_held(numbers, categories, threshold=0.2, **more):
    """Whether each of two predictors is held for the other, which must be mutual."""
    count = len([*numbers, *categories][0])
    rows, players = with_categories(
        np.reshape(numbers, (-1, count)).T, categories, np.arange(count) * 1.0, **more
    )
    held = held_columns(rank_rows(rows), players, threshold)
    assert held[0, 1] == held[1, 0]
    return held[0, 1]


def dependent_pairs(seed):
    random = np.random.default_rng(seed)
    x, noise, town = *random.normal(size=(2, COUNT // 2)), random.integers(60, size=COUNT)
    x, noise = np.r_[x, -x], np.r_[noise, noise]  # so that even functions do not correlate with x
    hours, few = random.integers(24, size=COUNT) * np.pi / 12, town % 4
    return {
        "a square": ([x, x**2 + 0.3 * noise], []),
        "a circle": ([np.sin(hours), np.cos(hours)], []),
        "a spread": ([x, x**2 * np.sign(noise) * noise**2], []),
        "a trait of a level": ([random.normal(size=60)[town]], [town]),
        "a shift by level": ([few % 2 + x], [few]),
        "a spread by level": ([x * 5.0 ** (few % 2)], [few]),
        "a flag for some levels": ([town < 5], [town]),
        "nested categories": ([], [town, town % 10]),
        "categories that often agree": ([], [few, np.where(noise > 0, few, random.integers(4, size=COUNT))]),
    }


@pytest.mark.parametrize("kind", dependent_pairs(0))
def test_dependence_of_any_form_is_seen_unless_the_threshold_is_1(kind):
    assert all(is_held(*dependent_pairs(seed)[kind]) for seed in range(5))
    assert not is_held(*dependent_pairs(0)[kind], threshold=1)


@pytest.mark.parametrize("levels", [3, 20, 100])
@pytest.mark.parametrize("how", ["plain", "weights", "copies", "rare levels"])
def test_chance_seldom_makes_a_category_look_dependent(levels, how):
    alarms = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        shares = 1 / np.arange(1, levels + 1) ** (1.5 * (how == "rare levels"))
        places = np.sort(random.integers(200, size=400)) if how == "copies" else np.arange(200)
        x, codes = random.normal(size=200)[places], random.choice(levels, (2, 200), p=shares / shares.sum())
        more = {
            "weights": random.lognormal(size=200) if how == "weights" else None,
            "clusters": np.unique(places, return_inverse=True)[1] if how == "copies" else None,
            "levels": levels,
        }
        alarms += int(is_held([x], codes[:1, places], **more)) + is_held([], codes[:, places], **more)
    assert alarms <= 3


def test_weak_dependence_on_a_category_is_held_only_above_the_threshold():
    random = np.random.default_rng(0)
    codes = random.integers(4, size=20_000)
    x = 0.15 * (-1.0) ** codes + random.normal(size=20_000)
    assert is_held([x], [codes], threshold=0.1)
    assert not is_held([x], [codes], threshold=0.2)


@pytest.mark.parametrize("count", [20, 100, 1500, 20_000])
@pytest.mark.parametrize("rated", [False, True])
def test_normal_and_rated_predictors_are_held_by_their_correlation_alone(count, rated):
    random = np.random.default_rng(count)
    X = random.normal(size=(count, 30)) + 0.5 * random.normal(size=(count, 1))
    X = X.round().clip(-2, 2) if rated else X
    held = held_columns(rank_rows(Rows(X, X[:, 0])), single_players(30), 0.2)
    assert np.array_equal(held, (np.abs(np.corrcoef(X.T)) > 0.2) & ~np.eye(30, dtype=bool))


def test_information_equals_scikit_learns():
    random = np.random.default_rng(0)
    X, codes = random.normal(size=(240, 2)), random.integers([[5], [90]], size=(2, 240))
    sample = rank_rows(with_categories(X, codes, X[:, 0])[0])
    classes, sixths = _classes(sample), X.argsort(axis=0).argsort(axis=0).T // 40
    found = information(classes, [np.arange(240)], np.full(240, 1 / 240), np.ones((4, 4), bool))
    expected = [
        [mutual_info_score(first, second) for second in (*sixths, *codes)] for first in (*sixths, *codes)
    ]
    assert found == pytest.approx(np.triu(expected, 1), abs=1e-12)


def test_conditioning_takes_most_of_the_score_of_another_predictors_square():
    x, z, noise = np.random.default_rng(0).normal(size=(3, 1000))
    samples = batch([Rows(np.c_[x, x**2, z], x**2 + z + 0.5 * noise)])
    conditional, plain = (
        FOREST_CONDITIONAL.score(
            samples, ConditionalForestOptions(trees=100, threshold=each), streams(1)
        ).importance[0]
        for each in (0.2, 1)
    )
    assert conditional[1] < plain[1] / 4
    assert conditional[2] == plain[2]
