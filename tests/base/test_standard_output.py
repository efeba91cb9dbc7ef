"""Neither the encoding of standard output nor its reader can cost a result."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.studies import small

NAMES = ["ΔT", "größe", "价格"]
EXPLAIN = "explain", "data.csv", "--target", "y", "-o", "out.csv"


@pytest.fixture(autouse=True)
def data(folder):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 4)), columns=[*NAMES, "y"])
    table.to_csv("data.csv", index=False)


def varimp(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    line = [sys.executable, "-m", "varimp", *arguments]
    return subprocess.run(line, stdout=stdout, stderr=stderr, env=environment, check=False)


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


def test_redirected_output_is_utf8_under_any_code_page():
    done = varimp(*EXPLAIN, "--format", "csv", encoding="cp1252")
    assert (done.returncode, done.stdout) == (0, Path("out.csv").read_bytes())
    assert set(pd.read_csv(io.BytesIO(done.stdout))["predictor"]) == set(NAMES)
    assert "R²" in done.stderr.decode()
    table = varimp(*EXPLAIN, encoding="cp437").stdout.decode()
    assert all(name in table for name in [*NAMES, "R²"])


def test_a_terminal_shows_what_it_lacks_as_escapes():
    screen, terminal = pytest.importorskip("pty").openpty()
    with os.fdopen(screen, "rb", 0) as shown, os.fdopen(terminal, "wb", 0):
        assert varimp(*EXPLAIN, stdout=terminal, encoding="latin-1").returncode == 0
        text = shown.read(10_000).decode("latin-1")
    assert "größe" in text
    assert r"\u0394T" in text


def test_a_run_that_nobody_reads_writes_its_report(closed_pipe):
    Path("study.yaml").write_text(str(small(replications=2, methods=["shapley", "relative_weights"])))
    done = varimp("run", "study.yaml", "--workers", "1", stdout=closed_pipe, stderr=closed_pipe)
    assert done.returncode == 0
    assert "Findings" in Path("results/small.html").read_text("utf-8")
    exported = varimp("export", "results/small.zarr", "--table", "importance", stdout=closed_pipe)
    assert exported.returncode == 0
    assert b"Error" not in exported.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that is always full")
def test_output_to_a_full_disk_is_a_failure_that_costs_no_file():
    with Path("/dev/full").open("wb") as full:
        done = varimp(*EXPLAIN, stdout=full)
    assert done.returncode == 1
    assert done.stderr.decode().endswith("Standard output is incomplete: No space left on device.\n")
    assert len(pd.read_csv("out.csv")) == 3


@pytest.mark.parametrize("read", [True, False])
def test_what_a_users_function_prints_cannot_fail_it(closed_pipe, read):
    Path("mine.py").write_text("def loud(validities):\n    print('ΔT')\n    return validities**2\n", "utf-8")
    Path("study.yaml").write_text(str(small(replications=2, methods={"loud": {"kind": "mine:loud"}})))
    errors = subprocess.PIPE if read else closed_pipe
    done = varimp("run", "study.yaml", "--workers", "1", "--no-report", stderr=errors, encoding="cp1252")
    assert done.returncode == 0
    assert not read or "ΔT" in done.stderr.decode()
