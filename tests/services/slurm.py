"""A private SLURM with one node."""

import json
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.services.helpers import free_port, listening, until
from tests.studies import CONFIGS

WORKFLOWS = CONFIGS.parent / "workflows"
CLUSTER = {"kind": "slurm", "jobs": 2, "cores": 1, "memory": "2GB", "walltime": "00:10:00"}


def cluster_file(**changes):
    Path("cluster.yaml").write_text(json.dumps(CLUSTER | changes))
    return "cluster.yaml"


def queued(*options):
    return subprocess.check_output(["squeue", "--noheader", "--format=%i", *options], text=True).split()


@contextmanager
def private_slurm(spawn, *settings, hosts=None):
    """On loopback, or with its controller on the first of the `hosts` and its node on the second."""
    home = Path(tempfile.mkdtemp(prefix="slurm-"))  # a socket's path must be short
    home.chmod(0o755)
    (home / "key").touch(0o600)
    (home / "key").write_bytes(secrets.token_bytes(128))
    name = socket.gethostname().partition(".")[0]
    login, node = hosts[:2] if hosts else ([], [])
    addresses = ("10.77.0.1", "10.77.0.2") if hosts else ("127.0.0.1", "127.0.0.1")
    (home / "slurm.conf").write_text(f"""
        ClusterName=test
        SlurmctldHost={name}({addresses[0]})
        SlurmctldPort={free_port()}
        SlurmdPort={free_port()}
        AuthInfo=socket={home}/munge
        {"" if hosts else "CommunicationParameters=NoCtldInAddrAny,NoInAddrAny"}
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
        NodeName=node NodeHostname={name} NodeAddr={addresses[1]} CPUs=4 RealMemory=16000
        PartitionName=main Nodes=node Default=YES
        PartitionName=other Nodes=node
        {" ".join(settings)}
    """)

    def ask(*command):
        return subprocess.run([*login, *command], capture_output=True, text=True).stdout.split()

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(home / "slurm.conf"))
        files = {"socket": "munge", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        spawn("munged", "--foreground", "--force", *(f"--{key}={home / file}" for key, file in files.items()))
        until((home / "munge").exists)
        daemons = spawn(*login, "slurmctld", "-D"), spawn(*node, "slurmd", "-D", "-N", "node")
        until(lambda: set(ask("sinfo", "--noheader", "--format=%t")) == {"idle"})
        assert {each.ip for daemon in daemons for each in listening(daemon)} <= {"127.0.0.1", "127.0.1.1"}
        try:
            yield
        finally:
            ask("scancel", "--me")
            until(lambda: not ask("squeue", "--noheader"))
    shutil.rmtree(home)
