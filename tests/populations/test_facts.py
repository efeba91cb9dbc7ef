"""What a plan records of its populations, which is all that readers of a store know of them."""

import hashlib
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import varimp
from tests.paths import TESTS
from tests.population_cases import LKJ, SPHERE, ar1, coefficients, equal, mean_sd, validities
from varimp.store.catalog import Catalog
from varimp.store.store import Store
from varimp.study.spec.study import load_study


def facts(population):
    study = {"replications": 1, "population": population, "methods": ["shapley"]}
    [found] = load_study(study).design.populations.values()
    return found


def normal(**changes):
    return facts({"predictors": 4, "correlations": LKJ, "outcome": SPHERE} | changes)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, True),
        ({"correlations": mean_sd(0.2, 0.1), "outcome": validities(0.2, 0.05)}, True),
        ({"correlations": {"kind": "eigenvalues", "values": [2, 1, 0.5, 0.5]}}, True),
        ({"correlations": {"kind": "factor_model", "loadings": [[0.5]] * 4}}, True),
        ({"correlations": {"kind": "factor_model", "loadings": [[0.5]] * 3 + [[0.6]]}}, False),
        ({"correlations": ar1(0.5)}, False),
        ({"correlations": equal(0.3), "outcome": coefficients(values=[1] * 4, r2=0.5)}, True),
        ({"outcome": coefficients(values=[1, 1, 1, 2], r2=0.5)}, False),
        ({"outcome": coefficients(distribution={"kind": "sparse"}, r2=0.5)}, True),
        (
            {"correlations": equal(0), "outcome": {"kind": "validities", "values": [0.1, 0.2, 0.1, 0.1]}},
            False,
        ),
        ({"measurement": {"reliability": [0.8] * 4, "points": 5}}, True),
        ({"measurement": {"reliability": [0.8, 0.8, 0.8, 0.7]}}, False),
        ({"nonlinear": {"squares": 0.1, "squared": [1]}}, False),
    ],
)
def test_predictors_are_exchangeable_unless_a_setting_singles_one_out(changes, expected):
    assert normal(**changes)["is_exchangeable"] is expected


@pytest.mark.parametrize(
    ("nonlinear", "expected"),
    [
        (None, [True, False, False, False]),
        ({"products": 0.1, "pairs": [[2, 3]]}, [True, True, True, False]),
        ({"squares": 0.1, "squared": [4], "pairs": [[2, 3]]}, [True, False, False, True]),
        ({"squares": 0.1}, [True] * 4),
    ],
)
def test_a_predictor_has_an_effect_where_it_is_in_the_outcomes_equation(nonlinear, expected):
    assert (
        normal(outcome=coefficients(values=[1, 0, 0, 0], r2=0.5), nonlinear=nonlinear)["effects"] == expected
    )


def test_effects_that_vary_between_draws_are_not_claimed():
    assert normal(outcome=coefficients(distribution={"kind": "sparse"}, r2=0.5))["effects"] is None


def test_a_table_has_its_own_names_and_its_files_digest(tmp_path):
    path = tmp_path / "table.csv"
    pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=["a", "b", "y"]).to_csv(
        path, index=False
    )
    assert facts({"data": str(path), "target": "y"}) == {
        "names": ["a", "b"],
        "is_exchangeable": False,
        "effects": None,
        "files": [hashlib.sha256(path.read_bytes()).hexdigest()[:16]],
    }


@pytest.mark.parametrize(
    ("archive", "store", "study", "outdated"),
    [
        ("format-1.zip", "store", "study.yaml", False),
        ("revised-0.1.0.zip", "truths.zarr", "truths.yaml", True),
    ],
)
def test_a_plan_of_the_first_release_gets_the_facts_of_its_study(folder, archive, store, study, outdated):
    shutil.unpack_archive(TESTS / "stores" / archive)
    stored, fresh = Catalog(Store(store)).design, load_study(study).design
    assert (stored.populations, stored.truth_notes) == (fresh.populations, fresh.truth_notes)
    assert any(stored.outdated_truths.values()) == outdated


def test_only_the_history_of_releases_names_a_kind_of_population():
    package = Path(varimp.__file__).parent
    naming = {
        path.relative_to(package).as_posix()
        for path in package.rglob("*.py")
        if re.search(r"varimp\.populations\.(normal|table)", path.read_text(encoding="utf-8"))
    }
    outside = {name for name in naming if not name.startswith("populations/")}
    assert outside == {"store/format_1.py", "study/spec/revisions.py"}
