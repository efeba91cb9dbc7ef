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
from tests.services.slurm import private_slurm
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


@pytest.fixture
def slurm(spawn):
    with private_slurm(spawn):
        yield


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


@pytest.fixture
def hosts():
    """Three network namespaces on a bridge in a fourth, with no route anywhere else."""
    switch, *names = (f"varimp-{os.getpid()}-{number}" for number in range(4))
    for name in (switch, *names):
        ip(f"netns add {name}")
    try:
        ip(f"-n {switch} link add hub up type bridge")
        for number, name in enumerate(names, 1):
            ip(f"-n {switch} link add port{number} type veth peer name wire netns {name}")
            ip(f"-n {switch} link set port{number} master hub up")
            ip(f"-n {name} address add 10.77.0.{number}/24 dev wire")
            ip(f"-n {name} link set wire up")
            ip(f"-n {name} link set lo up")
        # `ip netns exec` would mount a new /sys, without the cgroups that slurmd needs.
        yield [["nsenter", f"--net=/run/netns/{name}"] for name in names]
    finally:
        for name in (switch, *names):
            ip(f"netns delete {name}")
