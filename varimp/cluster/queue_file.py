"""A cluster file, and the options that it gives dask-jobqueue."""

import inspect
import logging
import os
import re
import shlex
import signal
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Literal

import dask
from distributed import Security
from pydantic import ConfigDict, Field

from varimp.base.errors import InputError, SettingError, suggest
from varimp.base.settings import Settings, Whole
from varimp.base.validation import validate
from varimp.cluster import slurm
from varimp.cluster.local import PrivateScheduler, PrivateWorker
from varimp.study.spec.source import read_source

_CLASSES = {
    "slurm": "SLURMCluster",
    "pbs": "PBSCluster",
    "sge": "SGECluster",
    "lsf": "LSFCluster",
    "oar": "OARCluster",
    "moab": "MoabCluster",
    "htcondor": "HTCondorCluster",
}
_OURS = {"security", "protocol", "processes", "n_workers", "scheduler_options", "scheduler_cls", "scheduler"}
_OURS |= {"self", "name", "loop", "asynchronous", "job_cls", "dashboard_address", "silence_logs"}
_UNQUOTED_DIRECTIVES = ("#SBATCH -J ", "#SBATCH -o ", "#SBATCH -e ")
_NODES_TRIED = 8  # each name that does not resolve can take seconds


class QueueSettings(Settings):
    """A cluster file. Other keys, such as `queue`, `account` and `interface`, go to dask-jobqueue."""

    model_config = ConfigDict(extra="allow")

    kind: Literal["slurm", "pbs", "sge", "lsf", "oar", "moab", "htcondor"] = Field(
        "slurm", description="The queue system."
    )
    jobs: Whole = Field(ge=1, le=10_000, description="How many jobs to keep in the queue.")
    cores: Whole = Field(ge=1, le=4096, description="Cores for each job.")
    memory: str = Field(description="Memory for each job, such as 8GB.")
    walltime: str | None = Field(None, description="The time limit of each job, such as 01:00:00.")
    host: str | None = Field(
        None, description="The name or address by which the nodes reach this machine. By default, its own."
    )
    log_directory: str = Field("varimp-logs", description="A folder that the nodes see, for logs and keys.")


@dataclass(frozen=True)
class QueueFile:
    name: str
    settings: QueueSettings
    cluster_class: Any

    @property
    def logs(self) -> Path:
        return Path(self.settings.log_directory).expanduser()


def read_queue_file(path: str | os.PathLike[str]) -> QueueFile:
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        import dask_jobqueue
    except ImportError:
        raise InputError(f"{path}: a queue system needs varimp's extra: pip install '.[cluster]'") from None
    if signal.getsignal(signal.SIGINT) is not on_interrupt:  # importing it makes Ctrl-C exit with status 0
        signal.signal(signal.SIGINT, on_interrupt)
    source = read_source(path, "a cluster file has keys such as kind, jobs, cores and memory.")
    try:
        settings = validate(QueueSettings, source.values)
        cluster_class = getattr(dask_jobqueue, _CLASSES[settings.kind])
        classes = *cluster_class.__mro__[:2], *cluster_class.job_cls.__mro__[:-3]
        known = {name for each in classes for name in inspect.signature(each.__init__).parameters}
        for key in settings.model_extra or {}:
            if key in _OURS:
                raise SettingError("varimp sets this itself. Remove it.", key)
            if key not in known:
                choices = sorted({*known, *QueueSettings.model_fields} - _OURS)
                raise SettingError(f"this key is not known. {suggest(key, choices)}", key)
        file = QueueFile(source.name, settings, cluster_class)
        if settings.kind == "slurm" and {"\\", "\n"} & set(logs := str(file.logs.absolute())):
            raise SettingError(
                f"SLURM cannot name each job's log in {logs}, which has a backslash or a line break. "
                "Choose another folder.",
                "log_directory",
            )
    except SettingError as error:
        raise source.error(error.key, str(error)) from None
    return file


def _source_address(target: str) -> str | None:
    """This machine's address on its route to the target, unless that is loopback. Nothing is sent."""
    with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect((target, 9))
        address: str = probe.getsockname()[0]
        return None if ip_address(address).is_loopback else address
    return None


def _own_host(file: QueueFile, partition: str | None) -> str:
    """The host name, unless it stands for loopback here, as in many an /etc/hosts, or for nothing."""
    name = socket.gethostname()
    if file.settings.kind != "slurm" or _source_address(name):
        return name
    nodes = slurm.node_addresses(partition)[:_NODES_TRIED]
    return next(filter(None, map(_source_address, nodes)), "127.0.0.1")


def _command(text: str) -> str:
    """A file that exists is one word. Other text is for the shell, such as `apptainer exec IMAGE python`."""
    return shlex.quote(text) if os.path.lexists(text) else text


def _folder(text: str) -> str:
    """One word. Unless the folder exists here, the node expands the ~ and $VARIABLES in it."""
    if os.path.lexists(text):
        return shlex.quote(text)
    return '"' + re.sub(r"^~(?=/|$)", "$HOME", re.sub(r'(["`\\])', r"\\\1", text)) + '"'


def cluster_options(file: QueueFile, security: Security) -> dict[str, Any]:
    """dask-jobqueue joins these into a shell script as they are, so each path is quoted here."""
    settings = file.settings
    options = settings.model_dump(exclude={"kind", "jobs", "host"}, exclude_none=True)

    def chosen(key: str) -> Any:
        """dask-jobqueue also takes its options from Dask's configuration."""
        section = options.get("config_name", file.cluster_class.job_cls.config_name)
        return options.get(key, dask.config.get(f"jobqueue.{section}.{key}", None))

    scheduler: dict[str, Any] = {"dashboard": False, "dashboard_address": None}
    if settings.host or not chosen("interface"):
        scheduler["host"] = settings.host or _own_host(file, chosen("queue"))
    tls = security.get_tls_config_for_role("worker")
    worker = [
        *("--no-dashboard", "--worker-class", f"{PrivateWorker.__module__}.{PrivateWorker.__name__}"),
        *("--tls-ca-file", tls["ca_file"], "--tls-cert", tls["cert"], "--tls-key", tls["key"]),
    ]
    name = str(options.get("job_name", "varimp"))
    options |= {
        # One worker for each job. With many threads it hands its work to processes.
        "processes": 1,
        "job_name": name,
        "log_directory": str(file.logs),
        "python": _command(str(chosen("python") or sys.executable)),
        "worker_extra_args": [*options.get("worker_extra_args", []), shlex.join(worker)],
        "security": security,
        "scheduler_cls": PrivateScheduler,
        "scheduler_options": scheduler,
        "silence_logs": logging.CRITICAL,
    }
    if scratch := chosen("local_directory"):
        options["local_directory"] = _folder(str(scratch))
    if settings.kind == "slurm":
        unwanted = chosen("job_directives_skip") or ()
        own = [
            line
            for line in slurm.naming_directives(name, file.logs)
            if not any(each in line for each in unwanted)
        ]
        options["job_directives_skip"] = [*unwanted, *_UNQUOTED_DIRECTIVES]
        options["job_extra_directives"] = [*own, *(chosen("job_extra_directives") or ())]
    return options
