"""Forests on a user's table: through `explain`, `interplay` and studies."""

import numpy as np
import pandas as pd
import pytest

import varimp
from tests.paths import BESIDE
from tests.studies import cli, run
from varimp.base.errors import InputError
from varimp.methods.forest.twins import unmarked_twins
from varimp.methods.samples import Rows
from varimp.study.spec.revisions import revisions_of
from varimp.study.spec.study import load_study

PUBLIC = BESIDE / "shared" / "data"
NORMAL = {"predictors": 3, "correlations": {"kind": "lkj"}, "outcome": {"kind": "sphere", "r2": 0.5}}


def shops(seed=0, count=600):
    """The shop explains 60%, a 16% and b 11%. A shop's rent is fixed, and the region is noise."""
    random = np.random.default_rng(seed)
    shop, effects = random.integers(80, size=count), random.permutation(np.linspace(-1.33, 1.33, 80))
    a, b, noise = random.normal(size=(3, count))
    return pd.DataFrame(
        {
            "shop": [f"s{each}" for each in shop],
            "region": [f"r{each}" for each in random.integers(50, size=count)],
            "rent": effects[shop],
            "a": a,
            "b": b,
            "y": effects[shop] + 0.4 * a + 0.33 * b + 0.36 * noise,
        }
    )


def scores(table, method="forest_permutation", **options):
    return varimp.explain(table, "y", method, trees=100, workers=1, **options).importance[method]


def test_a_category_of_small_levels_comes_first():
    found = scores(shops(), predictors=["shop", "a", "b"])
    assert list(found.index) == ["shop", "a", "b"]
    assert 0.65 < found["shop"] < 1.2


def test_a_number_that_is_fixed_within_a_level_adds_nothing_to_it():
    assert scores(shops(), "forest_conditional")["rent"] == 0
    assert scores(shops(), "forest_conditional", controls="shop")["rent"] == 0


def test_a_note_says_when_conditioning_leaves_almost_nothing_to_shuffle():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(400, 10)) + random.normal(size=(400, 1))).add_prefix("x")
    table["y"] = table.x0 + table.x1 + random.normal(size=400)
    usual, higher = (
        " ".join(varimp.explain(table, "y", "forest_conditional", trees=50, threshold=each).notes)
        for each in (0.2, 0.7)
    )
    assert "add up to only" in usual
    assert "add up to only" not in higher


def test_categories_work_in_groups_and_as_controls_with_weights_respondents_and_resamples():
    table = shops().drop(columns="rent").assign(w=np.arange(600) % 3 + 1, who=np.arange(600) // 2)
    more = {"weights": "w", "respondent": "who"}
    grouped = scores(table, groups={"place": ["region", "b", "shop"]}, **more)
    assert grouped["place"] > 0.6 > grouped["a"] > 0.1
    controlled = scores(table, controls="shop", **more)
    assert min(controlled["a"], controlled["b"]) > 0.05 > abs(controlled["region"])
    resampled = varimp.explain(table, "y", "forest_permutation", trees=20, bootstrap=20, workers=1, **more)
    intervals = resampled.intervals.set_index("predictor")
    assert intervals.score_low["shop"] > intervals.score_high["a"]


def test_a_category_counts_once_among_the_features_of_a_split():
    with pytest.raises(InputError, match="6 is more than the number of predictors, 5"):
        scores(shops(), features_per_split=6)


@pytest.mark.parametrize("game", ["forest", "raw_forest"])
def test_interplay_puts_a_strong_category_first_and_a_noise_category_last(game):
    found = varimp.interplay(shops().drop(columns="rent"), "y", game, trees=30, fits=64, workers=1).shapley
    assert found["shop"] > 0.35
    assert found["region"] < min(0.02, found["a"], found["b"])


def test_a_study_on_a_table_splits_on_categories(tmp_path):
    shops().drop(columns="rent").to_csv(tmp_path / "shops.csv", index=False)
    study = {
        "name": "shops",
        "replications": 8,
        "population": {"data": str(tmp_path / "shops.csv"), "target": "y"},
        "sample": {"n": 500},
        "methods": {"forest_permutation": {"trees": 20}},
    }
    shop, region, a, _ = (
        run(study, tmp_path / "store", workers=1).importance.mean("replication").values.ravel()
    )
    assert shop > 2 * a > 2 * abs(region)


def sites(seed, count=40, size=10, by_site=1.0, by_traits=0.0):
    random = np.random.default_rng(seed)
    site = np.arange(count * size) // size
    lat, elev, own = random.normal(size=(3, count))[:, site]
    dose, noise = random.normal(size=(2, len(site)))
    y = by_site * own + by_traits * (lat + elev) + 0.5 * (dose + noise)
    return pd.DataFrame({"lat": lat, "elev": elev, "dose": dose, "y": y})


def twins_in(table):
    return unmarked_twins(Rows(table.drop(columns="y").to_numpy(float), table.y.to_numpy(float)))


def test_rows_that_come_in_sets_get_a_note_until_the_sets_are_named(tmp_path):
    def notes(table, *arguments, **options):
        return " ".join(varimp.explain(table, "y", *arguments, workers=1, **options).notes)

    table = sites(0)
    assert "40 sets with the same lat and elev" in notes(table, "forest_drop_one", trees=5)
    assert "sets" not in notes(table, "shapley")
    assert "sets" not in notes(table.assign(site=table.index // 10), "forest_permutation", respondent="site")
    assert "respondent=" in " ".join(varimp.interplay(table, "y", trees=5, fits=16, workers=1).notes)
    table.to_csv(tmp_path / "sites.csv", index=False)
    assert (
        "--respondent"
        in cli("explain", tmp_path / "sites.csv", "--target=y", "--methods=forest_permutation").output
    )


@pytest.mark.parametrize("seed", range(3))
def test_sets_are_found_in_any_order_by_one_trait_or_by_whole_numbers(seed):
    table = sites(seed)
    assert twins_in(table.sample(frac=1, random_state=seed)).traits == (0, 1)
    assert twins_in(table.drop(columns="lat")).sets == 40
    assert twins_in(sites(seed, 150, 3)).sets == 150
    assert twins_in(table.assign(lat=(8 * table.lat).round(), elev=(4 * table.elev).round()))


@pytest.mark.parametrize("seed", range(5))
def test_repeats_that_mislead_no_forest_raise_no_alarm(seed):
    random = np.random.default_rng(seed)
    noise, ratings = random.normal(size=480), pd.DataFrame(random.integers(11, size=(480, 4)))
    ratings["y"] = (ratings @ [0.4, 0.3, 0.2, 0] + noise).round()
    cells = pd.DataFrame(np.indices((4, 4, 5)).reshape(3, -1).T.repeat(6, axis=0))
    price = (random.choice(200, 30) + 0.99)[random.integers(30, size=480)]
    amount = random.lognormal(size=480) * (random.random(480) < 0.3)
    sound = [
        sites(seed, by_site=0),
        sites(seed, by_site=0, by_traits=1),
        ratings,
        ratings.sort_values([0, 1, 2]),
        cells.assign(y=cells[0] + 3 * (cells[1] == cells[2]) + noise),
        pd.DataFrame({"price": price, "y": noise - 2 * np.log(price)}),
        pd.DataFrame({"amount": amount, "y": noise + 3 * (amount > 0)}),
    ]
    assert [twins_in(table) for table in sound] == [None] * len(sound)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("ames", "SalePrice"),
        ("beijing", "totalPrice"),
        ("cola", "liking"),
        ("visits", "visits"),
        ("wine", "quality"),
    ],
)
def test_public_tables_raise_no_alarm(name, target):
    if not (path := PUBLIC / f"{name}.csv").exists():
        pytest.skip(f"{path.name} is not at hand")
    table = pd.read_csv(path, sep=";" if name == "wine" else ",").select_dtypes("number").dropna()
    assert (
        twins_in(table.rename(columns={target: "y"}).drop(columns=["Cid", "respondent"], errors="ignore"))
        is None
    )


@pytest.mark.parametrize(
    ("population", "method", "expected"),
    [
        ({}, {}, "forest-categories"),
        ({}, {"learner": "Ridge"}, ""),
        ({}, {"kind": "shapley"}, ""),
        ({"predictors": ["a", "b"]}, {"kind": "forest_shapley"}, ""),
        ({"predictors": ["a", "b"], "weights": "w"}, {"kind": "forest_drop_one"}, "forest-weights"),
        ({"predictors": ["a", "b"]}, {"kind": "forest_conditional"}, "forest-dependence"),
        ({"predictors": ["a", "b"]}, {"kind": "forest_conditional", "threshold": 1}, ""),
        (NORMAL, {"kind": "forest_conditional"}, ""),
        (NORMAL | {"measurement": {"skew": 3}}, {"kind": "forest_conditional"}, "forest-dependence"),
    ],
)
def test_only_studies_whose_forests_changed_are_kept_apart_from_older_results(
    tmp_path, population, method, expected
):
    shops().assign(w=np.arange(600) % 3 + 1).to_csv(tmp_path / "shops.csv", index=False)
    table = {} if "outcome" in population else {"data": str(tmp_path / "shops.csv"), "target": "y"}
    study = {
        "name": "revised",
        "replications": 1,
        "population": table | population,
        "sample": {"n": 300},
        "methods": {"mine": {"kind": "forest_permutation"} | method},
    }
    condition = load_study(study).conditions[0]
    names = ("forest-categories", "forest-dependence", "forest-weights")
    assert (
        " ".join(name for name in names if name in revisions_of(*condition.methods, condition.population))
        == expected
    )
