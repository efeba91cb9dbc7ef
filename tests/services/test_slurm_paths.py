"""Every way to run under SLURM, from a folder whose name the shell and sbatch would take apart."""

import sys
from pathlib import Path

import pytest

import varimp
from tests.services.helpers import finish, until
from tests.services.slurm import WORKFLOWS, cluster_file, queued

ODD = """My  Project (Zoë's "v2") #1; $HOME & `x` 50%j *"""
STUDY, STORE = f"{ODD}.yaml", f"{ODD}/{ODD}.zarr"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / ODD).mkdir()
    monkeypatch.chdir(tmp_path / ODD)
    return tmp_path / ODD


@pytest.fixture(autouse=True)
def odd_study(study):
    Path(STUDY).write_text(Path(study).read_text().replace('"replications": 1000', '"replications": 5'))
    Path(study).unlink()


def assert_done():
    assert (varimp.open_results(STORE).status == 1).all()
    assert Path(STORE).with_suffix(".html").exists()


def test_cluster_with_odd_folders_for_python_logs_and_scratch(slurm, spawn, folder):
    Path("env").symlink_to(sys.prefix)
    Path("scratch").mkdir()
    file = cluster_file(
        jobs=1,
        nanny=False,
        job_name=ODD,
        log_directory=f"{ODD} logs",
        local_directory=str(folder / "scratch"),
    )
    finish(
        spawn(folder / "env/bin/python", "-m", "varimp", "run", STUDY, "--store", STORE, "--cluster", file)
    )
    assert_done()
    assert str(folder / "scratch") in Path(f"{ODD} logs/{ODD}-1.err").read_text()


def test_job_array(slurm, spawn):
    finish(spawn(WORKFLOWS / "slurm-array.sh", STUDY, STORE, 1, "--mem-per-cpu=1G"))
    until(lambda: not queued(), 300)
    assert "Part 1 of 1 is done" in next(Path("varimp-logs").glob("part-*")).read_text()
    assert_done()


def test_single_job(slurm, spawn):
    script = WORKFLOWS / "slurm-job.sbatch"
    finish(spawn("sbatch", "--wait", "--cpus-per-task=2", script, STUDY, "--store", STORE))
    assert_done()
