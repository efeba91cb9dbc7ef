"""Real services, each started by the test that needs it and reachable from this machine alone."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.services.helpers import STUDY
from tests.studies import run


@pytest.fixture(scope="session", autouse=True)
def programs():
    folders = [Path(sys.executable).parent, os.environ["PATH"], Path(__file__).parents[2] / ".services/bin"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.pathsep.join(map(str, folders)))
        yield


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    return run(STUDY, tmp_path_factory.mktemp("undisturbed"))


@pytest.fixture
def study(folder):
    (folder / "study.yaml").write_text(json.dumps(STUDY))
    return "study.yaml"


@pytest.fixture
def spawn(tmp_path):
    """Starts a program in a process group of its own, which ends with the test."""
    started = []

    def spawn(*command, **options):
        log = tmp_path / f"process-{len(started)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                list(map(str, command)), stdout=file, stderr=file, start_new_session=True, **options
            )
        process.log = log
        started.append(process)
        return process

    yield spawn
    for process in started:
        if process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()
