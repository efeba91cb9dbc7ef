import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.services.helpers import NO_PAGES, assert_identical, finish, free_port, listening, until
from tests.studies import CONFIGS

TLS = [
    "--tls-ca-file",
    "keys/certificate.pem",
    "--tls-cert",
    "keys/certificate.pem",
    "--tls-key",
    "keys/key.pem",
]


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
        yield [["ip", "netns", "exec", name] for name in names]
    finally:
        for name in (switch, *names):
            ip(f"netns delete {name}")


def test_scheduler_workers_and_run_on_separate_hosts_over_tls(hosts, spawn, study, undisturbed):
    address = "tls://10.77.0.1:8786"
    for folder in ("keys", "other-keys"):
        finish(spawn("varimp", "keys", folder))
    assert Path("keys/key.pem").stat().st_mode & 0o077 == 0
    spawn(*hosts[0], "dask", "scheduler", "--host", address, *TLS, *NO_PAGES)
    spawn(*hosts[1], "dask", "worker", address, "--interface", "wire", "--nthreads", 2, *TLS, *NO_PAGES)
    run = [*hosts[2], "varimp", "run", study, "--scheduler", address]
    assert "needs --keys" in finish(spawn(*run), 2)
    assert "No Dask scheduler answers" in finish(spawn(*run, "--keys", "other-keys", "--wait", 2), 1)
    finish(spawn(*run, "--keys", "keys"))
    assert_identical(undisturbed)


def test_compose_file_is_valid_and_its_commands_run_a_study(spawn, study, undisturbed):
    chosen = {"VARIMP_HOST": "127.0.0.1", "VARIMP_PORT": str(free_port()), "STUDY": study}
    command = [
        "docker-compose",
        "--file",
        CONFIGS.parent / "docker-compose.yml",
        "config",
        "--format",
        "json",
    ]
    services = json.loads(subprocess.check_output(command, env=os.environ | chosen))["services"]

    def start(name):
        service = services[name]
        assert not service.get("ports")
        assert service["user"] == "1000:1000"
        return spawn(
            *(part.replace("$$", "$") for part in service["command"]), env=os.environ | service["environment"]
        )

    scheduler = start("scheduler")
    until(lambda: subprocess.run(services["scheduler"]["healthcheck"]["test"][1:]).returncode == 0)
    workers = [start("worker") for _ in range(services["worker"]["deploy"]["replicas"])]
    finish(start("run"))
    assert {address.ip for process in (scheduler, *workers) for address in listening(process)} == {
        "127.0.0.1"
    }
    assert_identical(undisturbed)
    assert Path("results/small.html").exists()


def test_dockerfile_copies_only_what_exists_and_is_not_ignored():
    root = CONFIGS.parent
    lines = [line.split() for line in (root / "Dockerfile").read_text().splitlines()]
    copied = [name for line in lines if line[:1] == ["COPY"] for name in line[1:-1]]
    allowed = (root / ".dockerignore").read_text().split()
    assert copied
    assert all((root / name).exists() and f"!{name}" in allowed for name in copied)
