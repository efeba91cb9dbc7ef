import json
import os
import secrets
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.services.helpers import STORE, assert_identical, finish, free_port, listening, until
from tests.studies import CONFIGS, chunks, cli

WORKFLOWS = CONFIGS.parent / "workflows"
CLUSTER = {
    "kind": "slurm",
    "jobs": 2,
    "cores": 1,
    "memory": "2GB",
    "walltime": "00:10:00",
    "host": "127.0.0.1",
}


CLUSTER["worker_extra_args"] = ["--host", "127.0.0.1"]


def queued(*options):
    return subprocess.check_output(["squeue", "--noheader", "--format=%i", *options], text=True).split()


@pytest.fixture
def slurm(spawn, monkeypatch):
    home = Path(tempfile.mkdtemp(prefix="slurm-"))  # a socket's path must be short
    home.chmod(0o755)
    (home / "key").touch(0o600)
    (home / "key").write_bytes(secrets.token_bytes(128))
    host = socket.gethostname().partition(".")[0]
    (home / "slurm.conf").write_text(f"""
        ClusterName=test
        SlurmctldHost={host}(127.0.0.1)
        SlurmctldPort={free_port()}
        SlurmdPort={free_port()}
        AuthInfo=socket={home}/munge
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        SelectType=select/cons_tres
        SchedulerParameters=sched_interval=1,batch_sched_delay=0
        SlurmdParameters=config_overrides
        StateSaveLocation={home}/state
        SlurmdSpoolDir={home}/spool
        SlurmctldPidFile={home}/slurmctld.pid
        SlurmdPidFile={home}/slurmd.pid
        MailProg=/bin/true
        NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
        PartitionName=main Nodes=node Default=YES
    """)
    monkeypatch.setenv("SLURM_CONF", str(home / "slurm.conf"))
    files = [
        f"--{name}={home}/{file}"
        for name, file in (
            ("socket", "munge"),
            ("key-file", "key"),
            ("pid-file", "pid"),
            ("seed-file", "seed"),
        )
    ]
    spawn("munged", "--foreground", "--force", *files)
    until((home / "munge").exists)
    daemons = spawn("slurmctld", "-D"), spawn("slurmd", "-D", "-N", "node")
    until(lambda: subprocess.getoutput("sinfo --noheader --format=%t") == "idle")
    assert {address.ip for daemon in daemons for address in listening(daemon)} <= {"127.0.0.1", "127.0.1.1"}
    yield
    subprocess.run(["scancel", "--me"], check=True)
    until(lambda: not queued())
    shutil.rmtree(home)


def cluster_file(**changes):
    Path("cluster.yaml").write_text(json.dumps(CLUSTER | changes))
    return "cluster.yaml"


def test_cluster_replaces_cancelled_jobs_uses_tls_and_leaves_nothing_behind(slurm, spawn, study, undisturbed):
    driver = spawn("varimp", "run", study, "--cluster", cluster_file())
    until(lambda: chunks(STORE))
    first = queued()
    pids = subprocess.check_output(["scontrol", "listpids"], text=True).splitlines()[1:]
    workers = [psutil.Process(int(line.split()[0])) for line in pids]
    addresses = {address for process in (driver, *workers) for address in listening(process)}
    assert len(addresses) >= 3
    assert {address.ip for address in addresses} == {"127.0.0.1"}
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for address in addresses:
        with pytest.raises(ssl.SSLCertVerificationError), socket.create_connection(address) as plain:
            context.wrap_socket(plain, server_hostname="localhost")
    subprocess.run(["scancel", *first], check=True)
    until(lambda: set(queued()) - set(first))
    finish(driver)
    assert_identical(undisturbed)
    until(lambda: not queued(), 10)
    assert not list(Path("varimp-logs").glob("keys-*"))


def test_job_cancelled_while_it_waits_is_replaced_and_a_stopped_run_empties_the_queue(slurm, spawn, study):
    driver = spawn("varimp", "run", study, "--cluster", cluster_file(jobs=1, job_extra_directives=["--hold"]))
    first = until(queued)
    subprocess.run(["scancel", *first], check=True)
    until(lambda: set(queued()) - set(first))
    driver.send_signal(signal.SIGTERM)
    finish(driver, 130)
    assert not queued()


def test_jobs_that_cannot_start_end_the_run_with_the_cause(slurm, spawn, study):
    assert "partition" in finish(spawn("varimp", "run", study, "--cluster", cluster_file(queue="none")), 1)
    broken = cluster_file(jobs=1, python="/no/python")
    assert "logs are in varimp-logs" in finish(spawn("varimp", "run", study, "--cluster", broken), 1)


def test_job_array_starts_on_no_store_and_a_dependent_job_reports(slurm, spawn, study, undisturbed):
    finish(spawn(WORKFLOWS / "slurm-array.sh", study, STORE, 4, "--mem-per-cpu=1G"))
    until(lambda: not queued(), 300)
    parts = [log.read_text() for log in Path("varimp-logs").glob("part-*")]
    assert sum("of 4 is done" in text for text in parts) == 4
    assert "; 0 of " in next(Path("varimp-logs").glob("report-*")).read_text()
    assert Path("results/small.html").exists()
    assert_identical(undisturbed)


def test_single_job_runs_a_study(slurm, spawn, study):
    finish(
        spawn(
            "sbatch",
            "--wait",
            "--cpus-per-task=2",
            WORKFLOWS / "slurm-job.sbatch",
            study,
            "--set=replications=5",
        )
    )
    assert Path("results/small.html").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"qeueu": "a"}, "Did you mean 'queue'"),
        ({"security": False}, "varimp sets this"),
        ({"cores": 0}, "at least 1"),
    ],
)
def test_bad_cluster_file_is_refused_before_a_store_is_made(study, change, words):
    outcome = cli("run", study, "--cluster", cluster_file(**change))
    assert outcome.exit_code == 2
    assert "cluster.yaml:1" in outcome.stderr
    assert words in outcome.stderr
    assert not os.path.lexists("results")


def test_shipped_cluster_file_is_valid():
    from varimp.runtime.queue import read_queue_file

    assert read_queue_file(CONFIGS / "clusters/slurm.yaml").cluster_class.__name__ == "SLURMCluster"
