import json
import os
import subprocess
from pathlib import Path

from tests.cluster.test_tls import reissue
from tests.services.helpers import NO_PAGES, assert_identical, finish, free_port, listening, until
from tests.studies import CONFIGS
from varimp.cluster.tls import make_keys

TLS = [
    "--tls-ca-file",
    "keys/certificate.pem",
    "--tls-cert",
    "keys/certificate.pem",
    "--tls-key",
    "keys/key.pem",
]


def test_scheduler_workers_and_run_on_separate_hosts_over_tls(hosts, spawn, study, undisturbed):
    address = "tls://10.77.0.1:8786"
    for folder in ("keys", "other-keys"):
        finish(spawn("varimp", "keys", folder))
    assert Path("keys/key.pem").stat().st_mode & 0o077 == 0
    spawn(*hosts[0], "dask", "scheduler", "--host", address, *TLS, *NO_PAGES)
    spawn(*hosts[1], "dask", "worker", address, "--interface", "wire", "--nthreads", 2, *TLS, *NO_PAGES)
    run = [*hosts[2], "varimp", "run", study, "--scheduler", address]
    assert "needs --keys" in finish(spawn(*run), 2)
    assert "has other TLS keys" in finish(spawn(*run, "--keys", "other-keys", "--wait", 60), 1)
    finish(spawn(*run, "--keys", "keys"))
    assert_identical(undisturbed)


def test_compose_file_is_valid_and_its_commands_renew_old_keys_and_run_a_study(spawn, study, undisturbed):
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

    make_keys(".varimp-keys")
    reissue(-400, folder=Path(".varimp-keys"))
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
