import json

import numpy as np
import pytest

import varimp
from tests.studies import cli, run, small
from varimp.study.spec.study import load_study

MINE = """
import numpy as np
from helpers import power_of


def from_rows(X, y, power=2):
    X -= X.mean(axis=0)
    return power_of(np.corrcoef(X.T, y)[-1, :-1], power)


def from_correlations(validities):
    return power_of(validities, 2)


def noisy(validities):
    return np.random.rand(len(validities))


def picky(validities):
    if validities[0] < 0:
        raise ValueError("no negatives")
    return validities


def fatal(validities):
    if validities[0] < 0:
        import os

        os.kill(os.getpid(), 9)
    print("what a method prints does no harm")
    return validities


def one_factor(predictors, rng, most):
    loadings = rng.uniform(0, most, predictors)
    if loadings[0] < 0.1:
        raise ValueError("too weak")
    return np.outer(loadings, loadings) + np.diag(1 - loadings**2)


def first_only(correlations):
    return 0.5 * correlations[0]


def broken(predictors):
    return np.ones((predictors, predictors))
"""
METHODS = {
    "squared_correlation": {},
    "rows": {"kind": "mine:from_rows", "power": 2},
    "matrix": {"kind": "mine.py:from_correlations"},
    "noisy": {"kind": "mine:noisy"},
    "picky": {"kind": "mine:picky"},
}
POPULATION = {
    "predictors": 3,
    "correlations": {"kind": "mine:one_factor", "most": 0.8},
    "outcome": {"kind": "mine:first_only"},
}


def write(
    folder, mine=MINE, helpers="def power_of(values, power):\n    return abs(values) ** power\n", **changes
):
    (folder / "mine.py").write_text(mine)
    (folder / "helpers.py").write_text(helpers)
    (folder / "study.yaml").write_text(json.dumps(small(**{"methods": METHODS} | changes)))
    return folder / "study.yaml"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write(tmp_path_factory.mktemp("own"))


@pytest.fixture(scope="module")
def results(study):
    return run(study, study.with_name("store"), workers=1)


def test_own_methods_see_the_sample_that_built_in_ones_see(results):
    for method in ("rows", "matrix"):
        np.testing.assert_allclose(
            results.importance.sel(method_name=method), results.importance[0], atol=1e-12
        )
    np.testing.assert_allclose(results.truth.sel(method_name="matrix"), results.truth[0])
    assert results.truth.sel(method_name="rows").isnull().all()


def test_method_that_raises_fails_just_those_replications(results):
    status = results.status.sel(method_name="picky")
    assert set(np.unique(status)) == {1, 2}
    assert (results.importance.sel(method_name="picky", predictor="x1").fillna(0) >= 0).all()
    assert (results.status.drop_sel(method_name="picky") == 1).all()
    failures = cli("export", results.encoding["source"], "--table", "failures").stdout
    assert failures.count("ValueError: no negatives") == (status == 2).sum()


def test_method_that_kills_its_process_fails_just_those_replications(results, folder):
    methods = {"shapley": {}, "picky": METHODS["picky"], "fatal": {"kind": "mine:fatal"}}
    outcome = cli("run", write(folder, methods=methods, replications=2), "--no-report")
    assert outcome.exit_code == 1
    assert "its process died with signal 9" in outcome.stdout
    found = varimp.open_results("results/small.zarr").importance
    np.testing.assert_array_equal(
        found.sel(method_name="fatal"), results.importance.sel(method_name="picky")[:, :2]
    )
    assert found.sel(method_name="shapley", predictor="x1").notnull().all()


def test_own_method_is_reproducible_even_with_the_global_generator(study, results):
    again = varimp.replay(results.encoding["source"], 1, 7, study=study)
    assert again.matches_store
    assert not again.from_store
    assert len(np.unique(results.importance.sel(method_name="noisy", predictor="x1"))) == 4 * 12


def test_reading_a_store_runs_none_of_the_code_that_it_names(results, folder):
    (folder / "mine.py").write_text("open('ran', 'w')")
    store = results.encoding["source"]
    for arguments in (["status"], ["export"], ["report"], ["replay", "--condition", 0, "--replication", 0]):
        assert cli(arguments[0], store, *arguments[1:]).exit_code == 0
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("change", "same"),
    [
        ({"mine": "# a comment\n" + MINE + "\nimport math\n\ndef another():\n    return math.pi\n"}, True),
        ({"mine": MINE.replace("power_of(validities, 2)", "power_of(validities, 3)")}, False),
        ({"mine": MINE.replace("y, power=2):", "y, power=2):\n    'Prose.'") + "LIMIT = 3\n"}, True),
        ({"mine": MINE + "if __name__ == '__main__':\n    print(power_of(2, 2))\n"}, True),
        ({"mine": MINE + "power_of = None\n"}, False),
        ({"mine": MINE + "\npower_of = pow\n"}, False),
        ({"helpers": "def power_of(values, power):\n    return values\n"}, False),
    ],
)
def test_what_a_function_can_reach_is_part_of_its_identity(study, results, tmp_path, change, same):
    changed = write(tmp_path, **change)
    assert (load_study(changed).design.conditions == load_study(study).design.conditions) == same
    if not same:
        with pytest.raises(varimp.InputError, match="code of this function has changed"):
            run(changed, results.encoding["source"])


PACKAGED = """
import time
from dataclasses import dataclass

import lib.scale
from joblib import Parallel, delayed

print("loaded")


@dataclass
class Cost:
    seconds: "float" = 0.02


def one(value):
    return lib.scale.FACTOR * value


def scaled(validities):
    start = time.process_time()
    while time.process_time() < start + Cost().seconds:
        pass
    return Parallel(2)(delayed(one)(value) for value in validities**2)
"""


def test_packages_travel_count_in_the_identity_and_work_with_joblib(tmp_path, capsys):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/scale.py").write_text("from . import base\nFACTOR = 2 * base.UNIT\n")
    (tmp_path / "lib/base.py").write_text("UNIT = 1\n")
    methods = {"squared_correlation": {}, "own": {"kind": "mine:scaled"}}
    study = write(tmp_path, PACKAGED, methods=methods, replications=1)
    results = run(study, tmp_path / "store", workers=1)
    assert not capsys.readouterr().out
    np.testing.assert_allclose(results.importance[1], 2 * results.importance[0])
    assert (varimp.open_results(tmp_path / "store", timings=True).seconds[1] >= 0.02).all()
    (tmp_path / "lib/base.py").write_text("UNIT = 2\n")
    with pytest.raises(varimp.InputError, match="code of this function has changed"):
        run(study, tmp_path / "store")


def test_a_function_that_never_gave_a_result_can_be_corrected(results, tmp_path):
    methods = {"squared_correlation": {}, "matrix": METHODS["matrix"]}
    typo = write(tmp_path, MINE.replace("power_of(validities", "powr_of(validities"), methods=methods)
    assert (run(typo, tmp_path / "store").status.sel(method_name="matrix") == 2).all()
    corrected = run(write(tmp_path, methods=methods), tmp_path / "store")
    np.testing.assert_array_equal(corrected.importance, results.importance.sel(method_name=list(methods)))
    assert "NameError" not in cli("status", tmp_path / "store").stdout


def test_sweep_marks_a_crossing_that_a_failing_method_hides(tmp_path):
    mine = "def gappy(correlations):\n    r = correlations[0, 1]\n"
    mine += "    assert not 0.21 < r < 0.39\n    return [r, 0.28]\n"
    population = {"correlations": {"kind": "fixed", "matrix": [[1, "$r"], ["$r", 1]]}}
    population["outcome"] = {"kind": "validities", "values": [0.3, 0.2]}
    changes = {"factors": {"r": [0, 0.2, 0.4]}, "population": population, "sample": None, "replications": 1}
    found = varimp.crossings(
        run(write(tmp_path, mine, methods=["mine:gappy"], **changes), tmp_path / "store")
    )
    assert (found.value.item(), found.refined.item()) == (0.3, False)


def test_own_generators_draw_populations_and_their_errors_are_failures(tmp_path):
    study = write(
        tmp_path, population=POPULATION, factors=None, sample=None, methods=["squared_beta"], replications=40
    )
    results = run(study, tmp_path / "store", workers=1)
    done = (results.status[0, 0] == 1).values
    assert 0 < (~done).sum() < 15
    np.testing.assert_allclose(results.importance[0, 0, done], [[0.25, 0, 0]] * done.sum(), atol=1e-12)
    replication = int(done.argmax())
    with pytest.raises(varimp.InputError, match="study file with study="):
        varimp.replay(tmp_path / "store", 0, replication)
    assert varimp.replay(tmp_path / "store", 0, replication, study=study).matches_store


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"methods": {"a": {"kind": "mine:from_row"}}}, "Did you mean 'from_rows'"),
        ({"methods": {"a": {"kind": "mien:from_rows"}}}, "Put mien.py beside the study"),
        ({"methods": {"a": {"kind": "mine:from_rows", "powr": 1}}}, "Did you mean 'power'"),
        ({"methods": {"a": {"kind": "mine:one_factor"}}}, "needs 'predictors'"),
        ({"mine": "def broken(:"}, "SyntaxError.*mine.py, line 1"),
        (
            {
                "population": POPULATION
                | {"predictors": "$predictors", "correlations": {"kind": "mine:broken"}}
            },
            "definite",
        ),
    ],
)
def test_code_that_cannot_work_is_refused_before_any_job(tmp_path, change, words):
    with pytest.raises(varimp.InputError, match=words):
        load_study(write(tmp_path, **change))
