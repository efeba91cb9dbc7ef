"""The compiler options of every kernel, and where compiled code is kept.

Kernels are serial and release the GIL. They do without fastmath, so that a number does not depend on
which vector lane computed it. They live in files named `*_kernel.py`.
"""

import contextlib
import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def cache_folder() -> Path:
    """A folder for this version of all kernels: numba's own cache misses a change in another file."""
    sources = [Path(__file__), *sorted(Path(__file__).parents[1].glob("*/*_kernel.py"))]
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    return Path(numba.config.CACHE_DIR or user_cache_path()) / "varimp" / digest[:16]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and keep the result on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    folder, users_folder = cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    # With no writable folder at all, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    numba.config.CACHE_DIR = users_folder
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Compile a function that only kernels call. It may not allocate, so it counts no references."""
    return cast(Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=False)(function))


def inline_step(function: Function) -> Function:
    """A step that always becomes part of its caller, so that a loop around it can be vectorised."""
    options = {"no_cpython_wrapper": True, "_nrt": False, "forceinline": True}
    return cast(Function, numba.njit(**_OPTIONS, **options)(function))
