"""What a study may ask of a store that holds other amounts, or results of another definition."""

import json
import shutil
from dataclasses import replace

import pytest
import xarray as xr

import varimp
from tests.store.test_store_damage import study_of
from tests.studies import CONFIGS, SMALL, chunks, cli, run, small, snapshot
from varimp.api.estimate import estimate
from varimp.api.run import compute
from varimp.cluster.connection import Where
from varimp.store.catalog import Catalog
from varimp.store.store import Store
from varimp.study.plan import planner
from varimp.study.spec.revisions import REVISIONS, Revision
from varimp.study.spec.study import load_study


@pytest.fixture(autouse=True)
def small_jobs(monkeypatch):
    monkeypatch.setattr(planner, "_CHUNK_BYTES", 2000)


@pytest.mark.parametrize(
    "less",
    [["replications=5"], ["n=[60]"], ["methods=[relative_weights]"], ["n=[60, 30]", "replications=7"]],
    ids=str,
)
def test_asking_for_less_gives_just_that_and_leaves_the_store_as_it_is(tmp_path, less):
    whole, before = run(SMALL, tmp_path / "store"), snapshot(tmp_path / "store")
    part, fresh = (run(SMALL, tmp_path / name, overrides=less) for name in ("store", "fresh"))
    xr.testing.assert_equal(part.drop_vars("condition"), fresh.drop_vars("condition"))
    assert snapshot(tmp_path / "store") == before
    # Conditions keep the store's numbers, which `replay` goes by.
    assert whole.sel(condition=part.condition).n.values.tolist() == part.n.values.tolist()
    assert whole.sel(condition=part.condition).predictors.values.tolist() == part.predictors.values.tolist()


def test_the_command_counts_only_what_was_asked_and_says_what_else_is_kept(folder):
    (folder / "study.yaml").write_text(json.dumps(study_of(replications=10)))
    cli("run", "study.yaml", "--set", "replications=30", "--no-report")
    again, fresh = (cli("run", "study.yaml", "--no-report", *store) for store in ([], ["--store", "fresh"]))
    assert "The store keeps more than this study asks for: 2 conditions × 30 replications" in again.stderr
    assert "failed in" in fresh.stdout
    assert again.stdout.split("Results:")[0] == fresh.stdout.split("Results:")[0]
    assert varimp.open_results("results/small.zarr").sizes["replication"] == 30


def test_asking_for_less_of_an_unfinished_store_computes_only_that(tmp_path):
    run(small(replications=60), tmp_path / "store", part="1/9")
    xr.testing.assert_equal(run(SMALL, tmp_path / "store"), run(SMALL, tmp_path / "fresh"))
    assert (varimp.open_results(tmp_path / "store").status[:, :, 30:] == 0).mean() > 0.7


def test_a_pending_job_that_holds_a_dropped_method_is_refused(tmp_path):
    run(SMALL, tmp_path)
    chunks(tmp_path)[0].unlink()
    with pytest.raises(varimp.InputError, match=r"(?s)holds the method 'relative_weights'.*Unfinished jobs"):
        run(SMALL, tmp_path, overrides=["methods=[shapley]"])
    with pytest.raises(varimp.InputError, match="Unfinished jobs"):
        estimate(load_study(SMALL, ["methods=[shapley]"]), Store(tmp_path))
    whole = run(SMALL, tmp_path)
    assert (run(SMALL, tmp_path, overrides=["methods=[shapley]"]).importance[0]).equals(whole.importance[0])


def test_a_method_can_be_added_for_fewer_replications_and_the_rest_is_kept(tmp_path):
    store, first = tmp_path / "store", small(replications=20, methods=["shapley"])
    held, before = run(first, store), snapshot(store)
    xr.testing.assert_equal(run(SMALL, store), run(SMALL, tmp_path / "fresh"))
    assert cli("status", store).stdout.split()[-3:] == ["48", "0", "0"]
    after = snapshot(store)
    assert before.items() <= after.items()
    xr.testing.assert_equal(run(first, store), held)
    assert snapshot(store) == after


def test_a_run_says_when_the_store_shows_fewer_replications_than_it_asks_for(folder):
    (folder / "study.yaml").write_text(json.dumps(study_of(replications=10, methods=["shapley"])))
    command, added = ("run", "study.yaml", "--no-report"), ("--set", "methods=[shapley, car]")
    cli(*command)
    cli(*command, *added, "--set", "replications=4")
    said = cli(*command).stderr
    assert "show the last study that added to it: 2 conditions × 4 replications of 2 methods" in said
    assert "Run that study with 10 replications" in said
    cli(*command, *added)
    assert varimp.open_results("results/small.zarr").sizes["replication"] == 10


def test_a_revised_definition_stops_a_replay_only_where_its_scores_differ(tmp_path, monkeypatch):
    run(SMALL, tmp_path)
    monkeypatch.setitem(REVISIONS, "new", Revision("something changed", lambda chosen, population: True))
    assert varimp.replay(tmp_path, 0, 1, study=SMALL).matches_store
    with pytest.raises(varimp.InputError, match="seed"):
        varimp.replay(tmp_path, 0, 1, study=small(seed=987))
    monkeypatch.setattr("varimp.api.replay.score", lambda method, drawn: ({"importance": [0.5]}, {}))
    with pytest.raises(varimp.InputError, match="something changed"):
        varimp.replay(tmp_path, 0, 1, study=SMALL)


def test_part_of_a_sweep_gets_its_own_crossings(tmp_path):
    study, levels = CONFIGS / "sweep-correlation.yaml", [-0.4, -0.2, 0.1, 0.4, 0.9]
    whole = varimp.crossings(run(study, tmp_path / "store", overrides=[f"rho12={levels}"]))
    part, fresh = (
        run(study, tmp_path / name, overrides=[f"rho12={levels[:3]}"]) for name in ("store", "new")
    )
    assert varimp.crossings(part).equals(varimp.crossings(fresh))
    assert varimp.crossings(varimp.open_results(tmp_path / "store")).equals(whole)


def test_a_plan_can_ask_another_count_of_each_condition(tmp_path):
    study, counts = load_study(SMALL), [3, 12, 7, 7]
    conditions = [
        keys._replace(replications=n) for keys, n in zip(study.design.conditions, counts, strict=True)
    ]
    study = replace(study, design=replace(study.design, conditions=conditions))
    tally = compute(study, Store(tmp_path / "store"), Where(), None, progress=False).tally()
    assert (tally.done == counts).all()
    assert not tally.pending.any()
    assert varimp.open_results(tmp_path / "store").status[0].sum("replication").values.tolist() == counts
    xr.testing.assert_equal(run(SMALL, tmp_path / "store"), run(SMALL, tmp_path / "fresh"))


def test_results_of_two_definitions_never_mix(tmp_path, monkeypatch):
    old, before = run(SMALL, tmp_path / "old"), snapshot(tmp_path / "old")
    linear = small(methods=["shapley"])
    run(linear, tmp_path / "linear")
    with monkeypatch.context() as patch:
        taller = Revision("trees grow taller", lambda chosen, population: chosen.name == "forest_permutation")
        patch.setitem(REVISIONS, "taller", taller)
        for overrides in [], ["replications=13"]:
            with pytest.raises(
                varimp.InputError, match=r"(?s)forest_permutation.*trees grow taller.*with store="
            ):
                run(SMALL, tmp_path / "old", overrides=overrides)
        assert snapshot(tmp_path / "old") == before
        xr.testing.assert_equal(varimp.open_results(tmp_path / "old"), old)
        assert (run(SMALL, tmp_path / "linear").status == 1).all()
    with pytest.raises(varimp.InputError, match="Upgrade varimp"):
        run(SMALL, tmp_path / "linear")


OWN = """
import numpy as np
def matrix(predictors):
    return np.eye(predictors) * {diagonal}
def scores(validities):
    return validities ** {power}
"""


def own_study(folder, diagonal=1, power=2):
    (folder / "mine.py").write_text(OWN.format(diagonal=diagonal, power=power))
    study = study_of(replications=3, methods=["shapley", "mine:scores"])
    study["factors"] = {"matrix": {"own": {"kind": "mine:matrix"}, "usual": {"kind": "lkj"}}}
    study["population"] |= {"correlations": "$matrix", "outcome": {"kind": "sphere", "r2": 0.5}}
    (folder / "study.yaml").write_text(json.dumps(study))
    return folder / "study.yaml"


@pytest.mark.parametrize("correction", [{"power": 4}, {"diagonal": 1.0}], ids=["method", "generator"])
def test_code_whose_jobs_never_ended_can_be_corrected_and_no_other(tmp_path, correction):
    store = tmp_path / "store"
    run(own_study(tmp_path), store)
    study = own_study(tmp_path, **correction)
    with pytest.raises(varimp.InputError, match="code of this function has changed"):
        run(study, store)
    [plan] = Catalog(Store(store)).plans
    for segment in plan.segments:
        if segment.methods == [1] if "power" in correction else segment.conditions == [0]:
            shutil.rmtree(store / segment.path / "values")
    xr.testing.assert_equal(run(study, store), run(study, tmp_path / "fresh"))
