"""The cores that this process may use. Dask counts them too, but `explain` must not wait for its import."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

# A group's quota of processor time and the period for which it holds, in versions 2 and 1 of Linux's cgroups.
_QUOTA_FILES = {"": ("cpu.max",), "cpu": ("cpu.cfs_quota_us", "cpu.cfs_period_us")}


def _quotas(root: Path) -> Iterator[float]:
    """Those of this process's group and of all above it. A container may see its own group as the top one."""
    for line in (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines():
        _, controllers, path = line.split(":", 2)
        group = PurePosixPath(path.lstrip("/"))
        for controller in _QUOTA_FILES.keys() & controllers.split(","):
            for each in group, *group.parents:
                folder = root / "sys/fs/cgroup" / controller / each
                with suppress(OSError, ValueError):  # without a quota, the file is absent or says "max"
                    text = " ".join((folder / name).read_text() for name in _QUOTA_FILES[controller])
                    quota, period = map(int, text.split())
                    if quota > 0:
                        yield quota / period


@cache
def quota_of_cores(root: Path = Path("/")) -> int | None:
    """The tightest quota, rounded up, as `docker run --cpus` or Kubernetes sets it."""
    try:
        return math.ceil(min(_quotas(root)))
    except (OSError, ValueError):
        return None


def _allowed_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    import psutil

    return len(psutil.Process().cpu_affinity()) if psutil.WINDOWS else os.cpu_count() or 1


def usable_cores() -> int:
    allowed = _allowed_cores()
    return min(allowed, quota_of_cores() or allowed)
