import json
import os
import signal
import time

import numpy as np
import psutil
import pytest
import xarray as xr

import varimp
from tests.studies import CONFIGS, SMALL, chunks, cli, run, small, snapshot, start
from varimp.api.estimate import estimate
from varimp.cluster.local import local_client
from varimp.store.store import Store
from varimp.study.plan import planner
from varimp.study.spec.study import load_study


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return run(SMALL, tmp_path_factory.mktemp("whole") / "store.zarr")


def assert_same(results, expected):
    xr.testing.assert_equal(results, expected)


def test_results_have_the_documented_shape(whole):
    assert (
        whole.importance.dims == whole.truth.dims == ("method_name", "condition", "replication", "predictor")
    )
    assert whole.importance.shape == (3, 4, 12, 5)
    assert (whole.status == 1).all()
    assert whole.n.values.tolist() == [30, 60, 30, 60]
    assert (whole.importance.notnull().sum("predictor") == whole.predictors).all()


def test_method_name_selects_a_method(whole):
    assert_same(
        whole.sel(method_name="relative_weights", condition=2), whole.isel(method_name=1, condition=2)
    )
    assert whole.importance.mean("replication").sel(method_name=["shapley"]).shape == (1, 4, 5)
    assert whole.sel(condition=1.1, method="nearest").condition == 1
    with pytest.raises(KeyError):
        whole.importance.sel(method_name="shaply")


@pytest.mark.parametrize(
    "derived",
    [
        lambda results: results,
        lambda results: results.importance.mean("replication"),
        lambda results: results.where(results.n == 60, drop=True),
        lambda results: np.abs(results.importance),
        lambda results: results.fillna(0).importance,
    ],
)
def test_the_keyword_method_is_refused_with_the_right_spelling(whole, derived):
    assert derived(whole).sel(method_name="shapley").method_name == "shapley"
    for selection in {"method": "shapley"}, {"indexers": {"method": "shapley"}}:
        with pytest.raises(varimp.InputError, match=r"Write .sel\(method_name='shapley'\)"):
            derived(whole).sel(**selection)


def test_linear_scores_sum_to_the_samples_r2_and_their_truth_to_the_populations(whole):
    for method in ("shapley", "relative_weights"):
        np.testing.assert_allclose(whole.importance.sel(method_name=method).sum("predictor"), whole.sample_r2)
        np.testing.assert_allclose(whole.truth.sel(method_name=method).sum("predictor"), 0.5)


def test_conditions_that_differ_in_their_sample_share_populations(whole):
    np.testing.assert_array_equal(whole.truth[:, 0], whole.truth[:, 1])
    assert (whole.sample_r2[0] != whole.sample_r2[1]).all()
    assert len(np.unique(whole.mean_validity)) == 2 * 12


def test_conditions_that_differ_in_their_methods_share_samples(tmp_path):
    study = small(factors={"trees": [5, 10]}, sample={"n": 30})
    study["population"]["predictors"] = 3
    study["methods"]["forest_permutation"]["trees"] = "$trees"
    scores = run(study, tmp_path).importance
    np.testing.assert_array_equal(scores[0, 0], scores[0, 1])
    assert (scores[2, 0] != scores[2, 1]).all()


@pytest.mark.parametrize("workers", [3, 5], ids=["threads", "processes"])
def test_results_do_not_depend_on_workers_or_job_sizes(whole, tmp_path, monkeypatch, workers):
    monkeypatch.setattr(planner, "_CHUNK_BYTES", 2000)
    assert_same(run(SMALL, tmp_path, workers=workers), whole)
    assert len(chunks(tmp_path)) > 2 * len(chunks(whole.encoding["source"]))


def test_results_do_not_depend_on_what_else_the_study_lists(whole, tmp_path):
    study = small(name="other", replications=1, factors={"n": [60], "predictors": [5]})
    study["methods"] = {"forest": {"kind": "forest_permutation", "trees": 10}}
    np.testing.assert_array_equal(run(study, tmp_path).importance[0, 0, 0], whole.importance[2, 3, 0])


def test_many_workers_hand_their_jobs_to_processes_with_the_same_results(whole, tmp_path):
    with local_client(5) as client:
        assert_same(run(SMALL, tmp_path, client=client), whole)


def test_parts_share_the_jobs_evenly_and_need_no_merge(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(planner, "_CHUNK_BYTES", 1000)
    seconds = estimate(load_study(SMALL), Store(tmp_path), parts=3).part_seconds
    assert max(seconds) < 1.2 * min(seconds)
    done = [int((run(SMALL, tmp_path, part=f"{part}/3").status == 1).sum()) for part in (2, 2, 3, 1)]
    assert 0 < done[0] == done[1] < done[2] < done[3]
    assert_same(varimp.open_results(tmp_path), whole)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--part", "0/3"], "from 1 to N"),
        (["--workers", "2", "--scheduler", "tcp://127.0.0.1:1"], "Give one"),
        (["--store", "s3://id:secret@bucket/x"], "AWS_"),
        (["--store", "ftp://127.0.0.1/x"], "Give a folder"),
    ],
)
def test_bad_options_are_refused_before_a_store_is_made(folder, options, words):
    outcome = cli("run", CONFIGS / "quickstart.yaml", *options)
    assert outcome.exit_code == 2
    assert words in outcome.stderr
    assert "secret" not in outcome.stderr
    assert not list(folder.iterdir())


def test_another_seed_gives_other_results(whole, tmp_path):
    assert (run(small(seed=4), tmp_path).sample_r2 != whole.sample_r2).all()


def test_extended_study_equals_one_run_at_once_and_rewrites_nothing(whole, tmp_path):
    first = small(replications=5, factors={"predictors": [5], "n": [60]}, methods={"relative_weights": {}})
    run(first, tmp_path)
    before = snapshot(tmp_path)
    run(first | {"replications": 8, "methods": SMALL["methods"]}, tmp_path)
    assert_same(run(SMALL, tmp_path), whole)
    after = snapshot(tmp_path)
    assert before.items() <= after.items()
    run(SMALL, tmp_path)
    assert snapshot(tmp_path) == after


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("seed=4", "seed: the store was computed with 3"),
        ("n=[30, 70]", "factors.n: the store holds the level 60"),
        ("exclude=[{n: 30, predictors: 5}] & replications=13", "predictors=5, n=30"),
        ("population.outcome.r2=0.6", "population.outcome.r2: the store was computed with 0.5"),
        ("population.correlations.eta=2", "eta: the store was computed with the default"),
        ("methods.forest_permutation.trees=11", "methods.forest_permutation.trees"),
        ("methods=[shapley, car]", "holds the method 'relative_weights'"),
    ],
)
def test_any_other_change_is_refused_with_its_key(whole, override, words):
    store = whole.encoding["source"]
    before = snapshot(store)
    with pytest.raises(varimp.InputError, match="new store with store=") as refusal:
        run(SMALL, store, overrides=override.split(" & "))
    assert words in str(refusal.value)
    assert snapshot(store) == before


@pytest.mark.parametrize("content", ["notes.txt", "zarr.json"])
def test_a_folder_that_holds_something_else_is_left_untouched(tmp_path, content):
    (tmp_path / content).write_text('{"zarr_format": 3, "node_type": "group"}')
    for store in (tmp_path, tmp_path / content):
        with pytest.raises(varimp.InputError):
            run(SMALL, store)
    assert [path.name for path in tmp_path.iterdir()] == [content]


def test_a_store_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "zarr.json").write_text('{"attributes": {"varimp_format": 3}}')
    with pytest.raises(varimp.InputError, match="Upgrade"):
        varimp.open_results(tmp_path)


def test_missing_chunk_is_pending_until_the_next_run(whole, tmp_path):
    run(SMALL, tmp_path)
    chunks(tmp_path)[0].unlink()
    results = varimp.open_results(tmp_path).load()
    pending = results.status == 0
    assert pending.any()
    assert (results.importance.isnull().all("predictor") == pending).all()
    assert (
        f" {int(pending[0].sum())} "
        in cli("status", tmp_path).stdout.split("shapley")[1].splitlines()[0] + " "
    )
    assert_same(run(SMALL, tmp_path), whole)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:50] + bytes([b[50] ^ 1]) + b[51:]]
)
@pytest.mark.parametrize("verify", [True, False])
def test_damaged_chunk_is_never_read_as_a_result(whole, tmp_path, damage, verify):
    run(SMALL, tmp_path)
    chunk = chunks(tmp_path)[0]
    chunk.write_bytes(damage(chunk.read_bytes()))
    with pytest.raises(varimp.RunError, match="damaged"):
        varimp.open_results(tmp_path).load()
    if verify:
        assert [cli("status", tmp_path, "--verify").exit_code for _ in range(2)] == [1, 0]
    assert_same(run(SMALL, tmp_path), whole)


def test_failed_draws_are_recorded_counted_and_not_redrawn(folder):
    study = small(replications=200, factors=None, sample=None, methods=["shapley", "car"])
    study["population"] |= {"predictors": 2, "outcome": {"kind": "coefficients", "values": [0.6, 0.6]}}
    (folder / "study.yaml").write_text(json.dumps(study))
    outcome = cli("run", "study.yaml", "--no-report")
    results = varimp.open_results("results/small.zarr").load()
    failed = results.status == 2
    # R² = 0.72 (1 + rho) reaches 1 for 30.6% of uniform correlations.
    assert float(failed.mean()) == pytest.approx(0.306, abs=0.1)
    assert (results.importance.isnull().all("predictor") == failed).all()
    assert outcome.exit_code == 1
    assert f"shapley failed in {int(failed[0].sum())} replications" in outcome.stdout
    assert "R² of 1 or more" in cli("status", "results/small.zarr").stdout
    assert varimp.agreement(results).failed.item() == failed[0].sum()
    assert_same(run(study, "results/small.zarr"), results)


def test_xarray_opens_the_store_without_varimp(whole):
    tree = xr.open_datatree(whole.encoding["source"], engine="zarr", consolidated=False)
    assert tree.attrs["varimp_format"] == 2
    assert json.loads(tree["plan-1"].attrs["design"]["text"]) == SMALL
    values = tree["plan-1/segment-1"]["values"].sel(condition=0, field="shapley.importance.x2")
    np.testing.assert_array_equal(
        values, whole.importance.sel(method_name="shapley", condition=0, predictor="x2")
    )


def test_any_selection_of_the_lazy_view_equals_that_of_the_loaded_one(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(planner, "_CHUNK_BYTES", 2000)
    run(small(replications=7), tmp_path)
    run(SMALL, tmp_path)
    rng = np.random.default_rng(0)
    for _ in range(60):
        picks = {}
        for name, size in whole.sizes.items():
            low, high = sorted(rng.integers(size + 1, size=2))
            forms = [
                int(rng.integers(size)),
                rng.integers(-size, size, 4),
                slice(low, high, 2),
                slice(None, None, -1),
            ]
            picks[name] = forms[rng.integers(4)]
        assert_same(varimp.open_results(tmp_path).isel(picks), whole.isel(picks))
    assert_same(varimp.open_results(tmp_path).chunk(replication=5).compute(), whole)


def test_plan_predicts_the_files_and_bytes_of_the_store(tmp_path):
    study = small(replications=2000, methods=["shapley", "car"])
    predicted = estimate(load_study(study), Store(tmp_path))
    run(study, tmp_path)
    files = snapshot(tmp_path)
    assert predicted.files == len(files)
    assert predicted.bytes == pytest.approx(sum(map(len, files.values())), rel=0.1)


@pytest.mark.parametrize(
    "overrides", [["methods=[shapley]", "replications=1e8"], ["n=[1e6]", "replications=50"]]
)
def test_jobs_last_between_a_moment_and_a_minute(overrides):
    plan = planner.next_plan(load_study(SMALL, overrides), [])
    assert all(0.05 < segment.job_seconds((0, 0)) <= 60 for segment in plan.segments)


def test_a_job_with_dear_draws_fills_the_lanes():
    study = {
        "replications": 64,
        "population": {
            "predictors": 300,
            "correlations": {"kind": "lkj"},
            "outcome": {"kind": "sphere", "r2": 0.5},
            "measurement": {"points": 5},
        },
        "sample": {"n": 100_000},
        "methods": ["relative_weights"],
    }
    (segment,) = planner.next_plan(load_study(study, []), []).segments
    assert segment.chunk == [1, 16]


def test_the_scheduler_lets_go_of_finished_jobs():
    def messages_kept(dask_scheduler):
        return sum(len(comm.recent_message_log) for comm in dask_scheduler.stream_comms.values())

    with local_client(1) as client:
        assert [client.submit(abs, -number).result() for number in range(30)] == list(range(30))
        assert client.run_on_scheduler(messages_kept) <= 10


def test_default_cluster_opens_no_socket_to_the_network():
    before = set(psutil.Process().net_connections("inet"))
    with local_client(2) as client:
        assert client.submit(abs, -1).result() == 1
        assert set(psutil.Process().net_connections("inet")) <= before


def test_a_users_client_is_used_and_left_running_and_clean(whole, tmp_path):
    with local_client(2) as client:
        assert_same(run(SMALL, tmp_path, client=client), whole)
        assert client.cluster.scheduler.n_tasks == len(chunks(tmp_path))
        assert client.submit(abs, -1).result() == 1
        assert not [key for key in client.who_has() if "varimp" in key]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("ending", "status"), [("SIGKILL", -9), ("SIGINT", 130), ("SIGTERM", 130)])
def test_stopped_and_resumed_study_equals_an_undisturbed_one(folder, ending, status):
    study = small(replications=400)
    study["methods"]["forest_permutation"]["trees"] = 300
    (folder / "study.yaml").write_text(json.dumps(study))
    process = start("run", "study.yaml", "--store", "stopped", "--workers", 1)
    while not chunks("stopped") and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(getattr(signal, ending))
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    assert set(np.unique(varimp.open_results("stopped").status)) == {0, 1}
    kept = {path: path.stat().st_mtime_ns for path in chunks("stopped")}
    assert_same(run(study, "stopped", workers=2), run(study, "undisturbed"))
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def test_two_runs_that_start_together_share_one_store(whole, folder):
    (folder / "study.yaml").write_text(json.dumps(SMALL))
    processes = [start("run", "study.yaml", "--no-report") for _ in range(2)]
    tables = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0]
    tau = varimp.agreement(whole).kendall_tau[0]
    assert all(f"{tau:.3f} ±" in table for table in tables)
    assert_same(varimp.open_results("results/small.zarr"), whole)
