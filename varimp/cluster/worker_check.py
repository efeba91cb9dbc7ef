"""What a worker does with a job's task. This file travels as text, so it must not import varimp."""

import pickle
import sys
from collections.abc import Iterable
from importlib import import_module

from distributed import get_worker


def version_of(name: str) -> str:
    if name == "Python":
        return f"{sys.version_info.major}.{sys.version_info.minor}"
    try:
        return str(import_module(name).__version__)
    except Exception as error:
        return f"missing or broken ({error})"


def check_and_run(versions: Iterable[tuple[str, str]], job: bytes) -> tuple[str, str] | None:
    """Returns nothing, or this worker's address and why it is unfit."""
    address = get_worker().address
    for name, wanted in versions:
        if (found := version_of(name)) != wanted:
            return address, f"its {name} is {found}, and this run's is {wanted}"
    unfit = pickle.loads(job).run()
    return (address, unfit) if unfit else None
