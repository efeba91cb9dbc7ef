"""What needs no queue system. tests/services has the rest, on a real SLURM."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.studies import CONFIGS, cli
from varimp.cluster.queue import Backoff
from varimp.cluster.queue_file import cluster_options, read_queue_file
from varimp.cluster.tls import make_keys, security_from


def cluster_file(**changes):
    settings = {"jobs": 1, "cores": 1, "memory": "2GB", "host": "127.0.0.1"}
    Path("cluster.yaml").write_text(json.dumps(settings | changes))
    return "cluster.yaml"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"qeueu": "a"}, "Did you mean 'queue'"),
        ({"security": False}, "varimp sets this"),
        ({"cores": 0}, "at least 1"),
        ({"log_directory": "a\\b"}, "backslash"),
    ],
)
def test_bad_cluster_file_is_refused_before_a_store_is_made(folder, change, words):
    outcome = cli("run", CONFIGS / "quickstart.yaml", "--cluster", cluster_file(**change))
    assert outcome.exit_code == 2
    assert "cluster.yaml:1" in outcome.stderr
    assert words in outcome.stderr
    assert not Path("results").exists()


def test_shipped_cluster_file_is_valid():
    assert read_queue_file(CONFIGS / "clusters/slurm.yaml").cluster_class.__name__ == "SLURMCluster"


@pytest.mark.parametrize(
    ("key", "given", "words"),
    [
        ("python", "env A=1 python", ["env", "A=1", "python"]),
        ("python", "it's $HERE", ["it's $HERE"]),
        ("local_directory", "it's $HERE", ["it's $HERE"]),
        ("local_directory", '$SCRATCH/a "b" `c`', ['/fast disk/a "b" `c`']),
        ("local_directory", "~/a b", ["/home/a b"]),
    ],
)
def test_paths_stay_whole_and_the_shell_still_expands_what_is_meant_for_it(folder, key, given, words):
    Path("it's $HERE").touch()
    make_keys("keys")
    text = cluster_options(read_queue_file(cluster_file(**{key: given})), security_from("keys"))[key]
    node = {"HOME": "/home", "SCRATCH": "/fast disk"}
    seen = subprocess.check_output(f"printf '%s\\n' {text}", shell=True, env=node, text=True)
    assert seen.splitlines() == words


def test_a_day_in_the_queue_takes_under_300_calls_to_its_controller():
    backoff, calls = Backoff(), []
    for second in range(24 * 3600):
        if second >= backoff.until:
            calls.append(second)
            backoff.pause(second)
    assert calls[:4] == [0, 5, 15, 35]
    assert 288 <= len(calls) < 300


def test_another_queue_system_is_told_at_once_of_a_host_name_on_loopback(folder, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "localhost")
    monkeypatch.setenv("PATH", str(folder))  # so that no job is submitted
    outcome = cli("run", CONFIGS / "quickstart.yaml", "--cluster", cluster_file(kind="pbs", host=None))
    assert "Only jobs on this machine can connect" in outcome.stderr
    assert "set `host:` in cluster.yaml" in outcome.stderr


def test_reading_a_cluster_file_leaves_ctrl_c_an_interruption(folder):
    code = f"""
import signal
from varimp.cluster.queue_file import read_queue_file
signal.signal(signal.SIGINT, signal.default_int_handler)
read_queue_file({cluster_file()!r})
signal.raise_signal(signal.SIGINT)
"""
    assert (
        "KeyboardInterrupt"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
