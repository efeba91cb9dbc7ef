import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from tests.services.helpers import STORE, assert_identical, finish, listening, until
from tests.services.slurm import WORKFLOWS, cluster_file, private_slurm, queued
from tests.studies import chunks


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
    text = finish(spawn("varimp", "run", study, "--cluster", broken), 1)
    assert "logs are in varimp-logs" in text
    assert "set `host:`" in text


def listings():
    """How often the controller has been asked for jobs, by its own count."""
    lines = subprocess.check_output(["sdiag"], text=True).splitlines()
    asked = [line for line in lines if "REQUEST_JOB_" in line and "INFO" in line]
    return sum(int(line.partition("count:")[2].split()[0]) for line in asked)


def test_waiting_jobs_are_seldom_asked_for_and_a_users_filters_hide_none(slurm, spawn, study):
    filters = {
        "SQUEUE_PARTITION": "other",
        "SQUEUE_STATES": "RUNNING",
        "SQUEUE_NAMES": "mine",
        "SCANCEL_PARTITION": "other",
        "SCANCEL_INTERACTIVE": "true",
    }
    held = cluster_file(job_extra_directives=["--hold"])
    driver = spawn("varimp", "run", study, "--cluster", held, env=os.environ | filters)
    kept, cancelled = until(lambda: len(found := sorted(queued())) == 2 and found)
    subprocess.run(["scancel", cancelled], check=True)
    before = listings()
    time.sleep(30)
    assert 1 <= listings() - before <= 3
    assert until(lambda: len(found := set(queued())) == 2 and found) == {kept, str(int(cancelled) + 1)}
    driver.send_signal(signal.SIGTERM)
    finish(driver, 130)
    assert not queued()


def test_job_that_the_queue_refuses_later_is_named_and_the_run_goes_on(slurm, spawn, study):
    driver = spawn("varimp", "run", study, "--cluster", cluster_file(jobs=1, job_extra_directives=["--hold"]))
    first = until(queued)
    subprocess.run(["scontrol", "update", "PartitionName=main", "State=DRAIN"], check=True)
    subprocess.run(["scancel", *first], check=True)
    until(lambda: "did not take a job" in driver.log.read_text())
    subprocess.run(["scontrol", "update", "PartitionName=main", "State=UP"], check=True)
    until(queued)
    driver.send_signal(signal.SIGTERM)
    assert finish(driver, 130).count("did not take a job") == 1


def test_nodes_reach_a_machine_whose_name_stands_for_loopback(hosts, spawn, study):
    # A mount of its own gives the run the /etc/hosts of a fresh Debian.
    Path("hosts").write_text(f"127.0.0.1 localhost\n127.0.1.1 {socket.gethostname()}\n")
    run = [*hosts[0], "unshare", "--mount", "sh", "-c", 'mount --bind hosts /etc/hosts && exec "$@"', "sh"]
    run += ["varimp", "run", study, "--set=replications=5", "--no-report", "--cluster"]
    with private_slurm(spawn, hosts=hosts):
        absent = finish(spawn(*run, cluster_file(host="10.77.0.3")), 2)
        assert "nothing can listen at 10.77.0.3" in absent
        hidden = finish(spawn(*run, cluster_file(host="127.0.1.1"), "--wait", 2), 1)
        assert "cannot reach this machine at 127.0.1.1, set `host:` in cluster.yaml" in hidden
        finish(spawn(*run, cluster_file(), env=os.environ | {"SINFO_PARTITION": "none"}))
    # The node has no default route, and must still give an address at which the scheduler reaches it.
    logs = "".join(log.read_text() for log in Path("varimp-logs").glob("*.err"))
    assert set(re.findall(r"Start worker at: +tls://([\d.]+)", logs)) == {"10.77.0.2"}


def test_more_parts_than_an_array_may_have_are_each_done_once(spawn, study, undisturbed):
    with private_slurm(spawn, "MaxArraySize=3"):
        finish(spawn(WORKFLOWS / "slurm-array.sh", study, STORE, 5, "--mem-per-cpu=1G"))
        until(lambda: not queued(), 300)
    ends = sorted(log.read_text().splitlines()[-1] for log in Path("varimp-logs").glob("part-*"))
    assert ends == [f"Part {number} of 5 is done." for number in range(1, 6)]
    assert "; 0 of " in next(Path("varimp-logs").glob("report-*")).read_text()
    assert Path("results/small.html").exists()
    assert_identical(undisturbed)


def test_2500_parts_are_queued_under_slurms_default_limit_and_the_report_waits_for_all(slurm, spawn, study):
    finish(spawn(WORKFLOWS / "slurm-array.sh", study, STORE, 2500, "--hold"))
    assert len(queued("--array", "--name=varimp-part")) == 2500
    (awaited,) = queued("--name=varimp-report", "--format=%E")
    assert awaited.count("afterany") == 3


def test_array_workflow_that_cannot_submit_all_leaves_nothing_in_the_queue(slurm, spawn, study, folder):
    assert "from 1 to 100000" in finish(spawn(WORKFLOWS / "slurm-array.sh", study, STORE, "ten"), 2)
    # The partition closes as soon as it has taken the first array.
    closing = f'#!/bin/sh\n{shutil.which("sbatch")} "$@" && scontrol update PartitionName=main State=DRAIN\n'
    (folder / "sbatch").write_text(closing)
    (folder / "sbatch").chmod(0o755)
    environment = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "SCANCEL_PARTITION": "other"}
    workflow = spawn(WORKFLOWS / "slurm-array.sh", study, STORE, 1001, "--hold", env=environment)
    assert "the others are cancelled" in finish(workflow, 1)
    assert not queued()
