"""What varimp asks of SLURM itself. dask-jobqueue only submits."""

import os
import shlex
import subprocess
from collections.abc import Collection
from pathlib import Path

_FILTERS = ("SQUEUE_", "SCANCEL_", "SINFO_")  # a user's variables that would hide jobs and nodes from us
_ENDED = {"BF", "CA", "CD", "DL", "F", "NF", "OOM", "PR", "TO"}


def _ask(*command: str) -> list[list[str]] | None:
    """The words of each line of a command's answer, if it gives one."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_FILTERS)}
    try:
        answer = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return [words for line in answer.stdout.splitlines() if (words := line.split())]


class Slurm:
    def __init__(self) -> None:
        self._lists_our_jobs = False

    def ended(self, jobs: Collection[str]) -> set[str]:
        """Those of these job numbers that are known to have ended."""
        lines = _ask("squeue", "--me", "--all", "--states=all", "--noheader", "--format=%i %t")
        states = {words[0]: words[-1] for words in lines or ()}
        # SLURM forgets a job some time after its end. But a listing that never held ours proves nothing.
        self._lists_our_jobs |= any(job in states for job in jobs)
        if lines is None or not self._lists_our_jobs:
            return set()
        return {job for job in jobs if job not in states or states[job] in _ENDED}


def cancel(jobs: Collection[str]) -> None:
    if jobs:
        _ask("scancel", *jobs)


def node_addresses(partition: str | None) -> list[str]:
    chosen = [f"--partition={partition}"] if partition else []
    lines = _ask("sinfo", "--Node", "--noheader", "--format=%o", *chosen)
    return list(dict.fromkeys(words[0] for words in lines or ()))


def naming_directives(name: str, logs: Path) -> list[str]:
    """A job's name and its log files, safe from sbatch's splitting at spaces and from its % patterns."""
    # SLURM would put the working folder before a relative path, and take a % in that for a pattern too.
    stem = str(logs.absolute() / name.replace("/", "-")).replace("%", "%%")
    values = {"-J": name, "-o": f"{stem}-%J.out", "-e": f"{stem}-%J.err"}
    return [f"{option} {shlex.quote(value)}" for option, value in values.items()]
