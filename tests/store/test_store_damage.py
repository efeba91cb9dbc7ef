"""Whatever happens to a store's files, a run ends in the right results or in a refusal with a way out."""

import contextlib
import errno
import os
import pickle
import re
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import varimp
from tests.interplay.test_interplay import table_of
from tests.studies import CONFIGS, chunks, cli, run, small, snapshot
from varimp.store.store import Store
from varimp.study.plan import planner
from varimp.study.work.job import StudyWork


def study_of(levels=(0.2, 0.7), **changes):
    """At the level 0.7, a third of its draws fail."""
    outcome = {"kind": "coefficients", "values": [0.6, "$second"]}
    population = {"predictors": 2, "correlations": {"kind": "lkj"}, "outcome": outcome}
    base = {"factors": {"second": list(levels)}, "population": population, "sample": {"n": 20}}
    return small(**base | {"methods": ["shapley", "car"]} | changes)


STUDY = study_of()
TABLE = table_of(lambda x: x.a + x.b * x.c, "abcdef", rows=40)


def study_outcome(store, seed=3, study=STUDY, overrides=()):
    results = run(study, store, overrides=[f"seed={seed}", *overrides], workers=1)
    assert results.identical(varimp.open_results(store).load())
    failures = sorted(cli("export", store, "--table", "failures").stdout.splitlines())
    status = cli("status", store, "--verify")
    assert status.exit_code == 0
    counts = status.stdout.split("jobs done")[1].split("failed in")[0]
    return results.drop_attrs(), results.attrs.get("sweep"), failures, counts


def grown_study(store, seed=3):
    """Three plans, with several chunks in each segment."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planner, "_CHUNK_BYTES", 600)
        run(study_of(replications=6, seed=seed, methods=["shapley"]), store)
        run(study_of((0.7, 0.2), seed=seed, methods=["shapley"]), store)
        return study_outcome(store, seed)


def sweep_outcome(store, seed=3):
    factors = "factors={rho12: {from: -0.4, to: 0.9, points: 9}}"
    return study_outcome(store, seed, CONFIGS / "sweep-correlation.yaml", [factors])


def interplay_outcome(store, seed=3):
    for fits in (40, 60):
        found = varimp.interplay(TABLE, "y", trees=2, fits=fits, seed=seed, store=store, workers=1)
    return (xr.Dataset.from_dataframe(found.all_pairs),)


def assert_same(outcome, expected):
    xr.testing.assert_equal(outcome[0], expected[0])
    assert outcome[1:] == expected[1:]


def files_of(store):
    return sorted(path for path in store.rglob("*") if path.is_file())


def harm(store, other, rng):
    """One of the things that crashes, copies and people do. Returns what was done."""
    files = files_of(store)
    # Plans and chunks matter most, and are few beside the arrays' metadata.
    weights = np.array([1 + 4 * (each.parent.parent == store or "/c." in str(each)) for each in files])
    file = files[rng.choice(len(files), p=weights / weights.sum())]
    content, kind = file.read_bytes(), rng.choice(HARMS)
    alike = [each for each in files if each != file and each.name[:2] == file.name[:2]] or [file]
    alike = [each for each in alike if each.stat().st_size == len(content)] or alike
    second = alike[rng.integers(len(alike))]
    if kind == "delete":
        file.unlink()
    elif kind == "delete folder":
        shutil.rmtree(file.parents[rng.integers(max(1, len(file.relative_to(store).parts) - 1))])
    elif kind == "truncate":
        file.write_bytes(content[: rng.integers(len(content) + 1)])
    elif kind == "flip" and content:
        place = rng.integers(len(content))
        file.write_bytes(
            content[:place] + bytes([content[place] ^ 1 << rng.integers(8)]) + content[place + 1 :]
        )
    elif kind == "retype" and (digits := list(re.finditer(rb"\d", content))):
        place = digits[rng.integers(len(digits))].start()
        file.write_bytes(content[:place] + b"%d" % rng.integers(10) + content[place + 1 :])
    elif kind == "swap":
        file.write_bytes(second.read_bytes())
        second.write_bytes(content)
    elif kind == "copy over":
        second.write_bytes(content)
    elif kind == "from another store" and (foreign := other / file.relative_to(store)).exists():
        shutil.copy(foreign, file)
    elif kind == "half copy":
        order = files if rng.random() < 0.5 else [files[place] for place in rng.permutation(len(files))]
        for each in order[rng.integers(len(files)) :]:
            each.unlink()
    return f"{kind}: {file.relative_to(store)}"


HARMS = ["delete", "delete folder", "truncate", "flip", "retype", "swap", "copy over"]
HARMS += ["from another store", "half copy"]


def follow_the_way_out(refusal, store):
    if folders := re.search(
        r"zarr\.json (is missing|is damaged|belongs).*delete (.*) from the store", refusal
    ):
        for name in folders[2].split(", "):
            shutil.rmtree(store / name)
    else:
        causes = r"(broken copy|one plan of).* a new|(computed|made) with.*(new|another) store"
        assert re.search(causes, refusal, re.DOTALL), refusal
        shutil.rmtree(store)


def assert_shows_nothing_false(store, expected):
    with contextlib.suppress(varimp.InputError, varimp.RunError):
        results = varimp.open_results(store).load()
        if "second" in results.coords:  # an earlier plan may order the levels otherwise
            results, expected = (each.swap_dims(condition="second") for each in (results, expected))
        true = expected.importance.reindex_like(results.importance).where(results.status == 1)
        np.testing.assert_array_equal(results.importance, true)


@pytest.mark.parametrize(
    ("make", "outcome_of", "trials"),
    [(grown_study, study_outcome, 40), (sweep_outcome, sweep_outcome, 15), (*[interplay_outcome] * 2, 20)],
    ids=["study", "sweep", "interplay"],
)
def test_any_harm_ends_in_undisturbed_results_or_a_refusal_with_a_way_out(make, outcome_of, trials, tmp_path):
    whole, other, store = (tmp_path / name for name in ("whole", "other", "store"))
    expected = make(whole)
    make(other, seed=4)
    rng = np.random.default_rng(int(os.environ.get("VARIMP_TEST_SEED", 0)))
    for _ in range(trials):
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(whole, store)
        done = [harm(store, other, rng) for _ in range(rng.integers(1, 4)) if files_of(store)]
        print(done)
        if make is not interplay_outcome:
            assert_shows_nothing_false(store, expected[0])
        for _ in range(2):  # two harms can need two ways out
            try:
                outcome_of(store)
                break
            except varimp.InputError as refusal:
                follow_the_way_out(str(refusal), store)
        assert_same(outcome_of(store), expected)
        # Other readers depend on the metadata, which must be whole again too.
        xr.open_datatree(store, engine="zarr", consolidated=False).load()


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    store = tmp_path_factory.mktemp("grown")
    return store, grown_study(store)


@pytest.fixture
def store(grown, tmp_path):
    return shutil.copytree(grown[0], tmp_path / "store")


def test_a_copy_that_stopped_anywhere_is_finished_by_a_run(tmp_path):
    whole, store = tmp_path / "whole", tmp_path / "store"
    expected = study_outcome(whole)
    as_rsync_goes = sorted(files_of(whole), key=lambda file: (file.parent.parts, file.name))
    for cut in range(1, len(as_rsync_goes)):
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(whole, store)
        for file in as_rsync_goes[cut:]:
            (store / file.relative_to(whole)).unlink()
        assert_same(study_outcome(store), expected)


def test_all_but_the_plans_is_rebuilt(grown, store):
    for path in store.glob("plan-*/segment-*"):
        shutil.rmtree(path)
    (store / "zarr.json").unlink()
    assert_same(study_outcome(store), grown[1])
    assert {path.relative_to(store) for path in files_of(store)} == {
        path.relative_to(grown[0]) for path in files_of(grown[0])
    }


def test_chunks_that_changed_places_are_found_and_computed_again(grown, store):
    first, second = chunks(store)[:2]
    contents = first.read_bytes(), second.read_bytes()
    assert len(contents[0]) == len(contents[1])
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    with pytest.raises(varimp.RunError, match="not this plan's"):
        varimp.open_results(store).load()
    verified = cli("status", store, "--verify")
    assert (verified.exit_code, "2 damaged chunks" in verified.stdout) == (1, True)
    assert_same(study_outcome(store), grown[1])


@pytest.mark.parametrize("lost", ["plan-1", "plan-2/zarr.json", "plan-*/zarr.json"])
def test_a_lost_plan_is_refused_and_its_way_out_works(grown, store, lost):
    for path in store.glob(lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    before = snapshot(store)
    for use in varimp.open_results, study_outcome:
        with pytest.raises(varimp.InputError, match=r"plan-\d/zarr.json is missing") as refusal:
            use(store)
    assert snapshot(store) == before
    follow_the_way_out(str(refusal.value), store)
    assert_same(study_outcome(store), grown[1])


@pytest.mark.parametrize(("old", "new"), [('"first": 0', '"first": 1'), ('"first"', '"frist"'), ("{", "")])
def test_an_altered_plan_is_seen_as_damage_and_only_its_own_study_rebuilds_it(tmp_path, old, new):
    expected = study_outcome(tmp_path)
    before, plan = snapshot(tmp_path), tmp_path / "plan-1/zarr.json"
    plan.write_text(plan.read_text().replace(old, new))
    status = cli("status", tmp_path, "--verify")
    assert (status.exit_code, "plan-1/zarr.json is damaged" in status.stderr) == (2, True)
    with pytest.raises(varimp.InputError, match="Restore it from a copy, or delete plan-1"):
        run(study_of((0.7, 0.2)), tmp_path)
    assert_same(study_outcome(tmp_path), expected)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("replacement", [study_of((0.3, 0.5)), None], ids=["replaced", "deleted"])
def test_a_run_whose_store_has_gone_is_refused_and_writes_nothing(tmp_path, monkeypatch, replacement, capsys):
    monkeypatch.setattr(planner, "_CHUNK_BYTES", 600)
    store, other = tmp_path / "store", tmp_path / "other"
    other.mkdir()
    if replacement:
        run(replacement, other)
    contents = {path.relative_to(other): content for path, content in snapshot(other).items()}
    work = StudyWork.__call__

    def suspended(self):
        if other.exists():
            shutil.rmtree(store)
            other.rename(store)
        return work(self)

    monkeypatch.setattr(StudyWork, "__call__", suspended)
    with pytest.raises(varimp.InputError, match="deleted or replaced while this command ran"):
        run(STUDY, store, workers=1)
    assert {path.relative_to(store): content for path, content in snapshot(store).items()} == contents
    assert "worker" not in capsys.readouterr().err


def test_open_results_never_show_the_store_that_replaced_theirs(tmp_path):
    results = varimp.run(STUDY, tmp_path, progress=False)
    shutil.rmtree(tmp_path)
    run(study_of((0.3, 0.5)), tmp_path)
    with pytest.raises(varimp.RunError, match="not this plan's"):
        results.load()


def test_a_store_needs_no_hard_links_and_no_folder_free_of_litter(grown, tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    for name in ".DS_Store", "Thumbs.db":
        (tmp_path / name).write_text("kept")
    assert_same(grown_study(tmp_path), grown[1])
    assert (tmp_path / ".DS_Store").read_text() == "kept"


def test_of_many_writers_of_one_plan_exactly_one_wins(tmp_path):
    def join(store, writer):
        return Store(store).ledger.join(lambda entries: None if entries else {"writer": writer})[-1].checksum

    with ThreadPoolExecutor(8) as pool:
        for number in range(10):
            assert len(set(pool.map(join, [tmp_path / str(number)] * 8, range(8)))) == 1


@pytest.mark.parametrize("in_a_folder", [True, False])
def test_a_zipped_store_can_be_read(grown, store, in_a_folder):
    where = (store.parent, store.name) if in_a_folder else (store, ".")
    archive = shutil.make_archive(store.parent / "sent.zarr", "zip", *where)
    with zipfile.ZipFile(archive, "a") as file:
        file.writestr("__MACOSX/store/._zarr.json", "")
    results = varimp.open_results(archive)
    xr.testing.assert_equal(pickle.loads(pickle.dumps(results)), grown[1][0])
    assert cli("status", archive, "--verify").exit_code == cli("report", archive).exit_code == 0
    assert varimp.replay(archive, 0, 1).matches_store
    with pytest.raises(varimp.InputError, match="Unzip it"):
        run(STUDY, archive)


def test_a_zip_file_without_one_store_is_refused(grown, store):
    shutil.copytree(store, store.with_name("second"))
    several = shutil.make_archive(store.parent.with_name("several"), "zip", store.parent)
    with pytest.raises(varimp.InputError, match="several stores: second, store"):
        varimp.open_results(several)
    Path(several).write_bytes(Path(several).read_bytes()[:1000])
    with pytest.raises(varimp.InputError, match="not a zip file, or only part of one"):
        varimp.open_results(several)
    with pytest.raises(varimp.InputError, match="no such zip file"):
        run(STUDY, store.with_name("new.zip"))


def test_a_damaged_zipped_store_names_a_way_out_that_works(grown, store):
    chunks(store)[0].write_bytes(b"")
    archive = shutil.make_archive(store.parent / "sent", "zip", store)
    for result in cli("status", archive, "--verify"), cli("export", archive):
        assert result.exit_code == 1
        assert "Unzip the store, and run the study on its folder" in result.output
    shutil.unpack_archive(archive, store.parent / "unzipped")
    xr.testing.assert_equal(run(STUDY, store.parent / "unzipped"), grown[1][0])


def test_a_plan_named_as_the_store_is_not_written_over(store):
    before = snapshot(store)
    for use in varimp.open_results, lambda folder: run(STUDY, folder):
        with pytest.raises(varimp.InputError, match="one plan of a store"):
            use(store / "plan-1")
    assert snapshot(store) == before


def test_crossings_that_are_untraced_or_damaged_are_named_and_mended_by_a_run(tmp_path):
    sweep, store, levels = CONFIGS / "sweep-correlation.yaml", tmp_path / "store", ["rho12=[-0.4, 0.1, 0.9]"]
    with pytest.raises(varimp.InputError, match="run it whole"):
        varimp.crossings(run(sweep, store, overrides=levels, part="1/1"))
    traced = varimp.crossings(run(sweep, store, overrides=levels))
    (store / "plan-1/sweep/zarr.json").write_text("{")
    status = cli("status", store, "--verify")
    assert status.exit_code == 1
    assert "plan-1/sweep/zarr.json is damaged" in status.stderr
    assert varimp.crossings(run(sweep, store, overrides=levels)).equals(traced)
    assert cli("status", store, "--verify").exit_code == 0


def test_results_go_to_netcdf_and_can_be_analysed_from_there(tmp_path):
    results = varimp.run(STUDY, tmp_path / "store", overrides=[f"seed={2**40}"], progress=False)
    for saved in results, results.where(results.second == 0.2, drop=True):
        saved.to_netcdf(tmp_path / "results.nc")
        read = xr.load_dataset(tmp_path / "results.nc")
        xr.testing.assert_equal(read, xr.Dataset(saved.data_vars, saved.coords))
        assert varimp.agreement(read, by="second").equals(varimp.agreement(saved, by="second"))
