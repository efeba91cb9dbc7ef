import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from distributed import Client

import varimp
from tests.services.helpers import STORE, STUDY, Dask, assert_identical, assert_truthful, finish, until
from tests.studies import chunks, cli, run


@pytest.fixture
def dask(spawn, folder):
    return Dask(spawn)


def test_run_outlives_a_killed_worker_and_leaves_the_cluster_clean(dask, study, undisturbed):
    victim, _ = dask.worker(), dask.worker()
    driver = dask.run(study)
    until(lambda: len(chunks(STORE)) > 3)
    victim.kill()
    finish(driver)
    assert_identical(undisturbed)
    with Client(dask.address) as client:
        assert not client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))
        assert client.submit(abs, -1).result() == 1


def test_worker_out_of_memory_leaves_its_job_pending_and_never_failed(dask, folder):
    study = STUDY | {"replications": 1, "factors": {"predictors": [3], "n": [30, 4_000_000]}}
    study["methods"] = {"forest_permutation": {"trees": 1}}
    (folder / "study.yaml").write_text(json.dumps(study))
    dask.worker(
        "--memory-limit",
        "450MB",
        nanny=True,
        env=os.environ | {"DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": "False"},
    )
    assert "lack of memory" in finish(dask.run("study.yaml"), 1)
    assert varimp.open_results(STORE).status.values.ravel().tolist() == [1, 0]
    run(study, STORE)
    assert_identical(run(study, "undisturbed"))


def test_run_ends_when_its_workers_stay_paused_for_lack_of_memory(dask, study):
    worker = dask.worker("--memory-limit", "50MB")
    until(lambda: "Pausing" in worker.log.read_text())
    assert "no workers with memory to spare" in finish(dask.run(study, "--wait", 2), 1)


def test_run_ends_after_the_stated_wait_when_all_workers_are_gone(dask, study, undisturbed):
    worker = dask.worker()
    until(lambda: "Registered to" in worker.log.read_text())
    driver = dask.run(study, "--wait", 3)
    until(lambda: chunks(STORE))
    worker.kill()
    assert "no workers for 3 s" in finish(driver, 1)
    assert_truthful(undisturbed)


def test_run_ends_when_the_scheduler_is_gone_and_resumes_on_another(dask, study, undisturbed):
    dask.worker()
    driver = dask.run(study)
    until(lambda: chunks(STORE))
    dask.scheduler.kill()
    assert "scheduler is gone" in finish(driver, 1)
    assert_truthful(undisturbed)
    run(study, STORE)
    assert_identical(undisturbed)


def test_worker_with_another_version_is_refused_by_name_before_it_writes(dask, study, folder):
    other = folder / "other" / "varimp"
    shutil.copytree(Path(varimp.__file__).parent, other)
    with (other / "__init__.py").open("a") as file:
        file.write("__version__ = '0.0.1'\n")
    dask.worker("--name", "outdated", env=os.environ | {"PYTHONPATH": str(other.parent)})
    text = finish(dask.run(study), 1)
    assert "The worker outdated" in text
    assert "its varimp is 0.0.1" in text
    assert not chunks(STORE)


def test_worker_that_does_not_see_the_store_is_refused_and_the_others_finish(
    dask, study, folder, undisturbed
):
    (folder / "results").mkdir()
    hidden = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none results && exec "$@"', "sh"]
    blind = dask.worker("--name", "blind", before=hidden)
    until(lambda: "Registered to" in blind.log.read_text())
    seeing = dask.worker()
    until(lambda: "Registered to" in seeing.log.read_text())
    text = finish(dask.run(study))
    assert "The worker blind" in text
    assert "does not see the store" in text
    assert_identical(undisturbed)
    assert not list(Path(f"/proc/{blind.pid}/cwd/results").iterdir())


def test_full_disk_leaves_jobs_pending_until_there_is_room(spawn, study, folder, undisturbed):
    (folder / "results").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400k", "none", "results"], check=True)
    try:
        assert "No space left" in finish(spawn("varimp", "run", study), 1)
        assert 0 < assert_truthful(undisturbed).status.mean() < 1
        subprocess.run(["mount", "-o", "remount,size=50m", "results"], check=True)
        run(study, STORE)
        assert_identical(undisturbed)
    finally:
        subprocess.run(["umount", "results"], check=True)


def test_of_two_different_studies_that_start_on_one_store_one_is_refused(spawn, study):
    drivers = [
        spawn("varimp", "run", study, "--set=replications=20", f"--set=seed={seed}") for seed in (1, 2)
    ]
    statuses = [driver.wait() for driver in drivers]
    assert sorted(statuses) == [0, 2]
    assert_identical(run(STUDY | {"replications": 20, "seed": statuses.index(0) + 1}, "undisturbed"))


def test_soak_of_a_hundred_kills_ends_with_identical_results(dask, study):
    """The study grows as it goes, so that kills also fall while the store is created and extended."""
    chance = random.Random(6)
    workers = [dask.worker(), dask.worker()]
    replications, driver = 0, None
    for _ in range(100):
        if driver is None or driver.poll() is not None:
            replications += 100
            plan = Path(STORE, f"plan-{len(list(Path(STORE).glob('plan-*/zarr.json'))) + 1}")
            driver = dask.run(study, f"--set=replications={replications}")
            until(plan.exists)
        time.sleep(chance.choice([0.02, 2]) * chance.random())
        if chance.random() < 0.4:
            assert driver.poll() in (None, 0), driver.log.read_text()
            driver.kill()
            driver.wait()
        else:
            place = chance.randrange(2)
            workers[place].kill()
            workers[place] = dask.worker()
    driver.kill()
    driver.wait()
    undisturbed = run(STUDY | {"replications": replications}, "undisturbed")
    assert assert_truthful(undisturbed).status.any()
    assert cli("status", STORE, "--verify").exit_code == 0
    finish(dask.run(study, f"--set=replications={replications}"))
    assert_identical(undisturbed)


def test_helper_processes_end_with_a_killed_driver(spawn, study):
    driver = spawn("varimp", "run", study, "--workers", 5)
    helpers = until(lambda: len(found := psutil.Process(driver.pid).children()) == 5 and found)
    driver.kill()
    until(lambda: all(not each.is_running() or each.status() == "zombie" for each in helpers), 20)
