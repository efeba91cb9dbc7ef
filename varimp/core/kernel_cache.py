"""Where compiled kernels are kept, and how processes that start together compile each only once."""

import hashlib
import os
import pickle
import stat
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import locket
import numba
from numba.core.caching import FunctionCache, NullCache
from platformdirs import user_cache_path

from varimp.core.compile_note import note_compiling

_PATIENCE_SECONDS = 60  # whoever compiles one kernel for longer has been suspended


def _users_folder() -> Path:
    return Path(numba.config.CACHE_DIR or user_cache_path()) / "varimp"


def _private_temporary_folder() -> Path:
    """For a read-only home. What a cache holds gets run, so nobody else may have made this folder."""
    if not hasattr(os, "getuid"):
        raise PermissionError("its owner cannot be checked")
    folder = Path(tempfile.gettempdir()) / f"varimp-kernels-{os.getuid()}"
    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private")
    return folder


@cache
def cache_folder() -> Path | None:
    """A writable folder for this version of all kernels: numba misses a change in another file."""
    here = Path(__file__).parent
    sources = [here / "compiled.py", here / "short_loops.py", *sorted(here.parent.glob("*/*_kernel.py"))]
    version = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    for parent in _users_folder, _private_temporary_folder:
        with suppress(OSError, RuntimeError):
            folder = parent() / version
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, signature: object, context: object) -> None:
        note_compiling(kept=False)


class _SharedCache(FunctionCache):  # type: ignore[misc]
    """Whoever misses a kernel first holds its lock until it is saved. The others wait, and then load it."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = usual
        self._lock_path = str(folder / f"{function.__module__}.{function.__name__}.lock")
        self._turn = ExitStack()

    def _load_if_sound(self, signature: object, context: object) -> object:
        try:
            # numba's own way here first imports its whole compiler, which finished kernels do not need.
            return self._load_overload(signature, context)
        except (OSError, EOFError, pickle.UnpicklingError):  # as a crash can leave it
            with suppress(OSError):
                self.flush()
            return None

    def load_overload(self, signature: object, context: object) -> object:
        self._turn.close()  # an interrupted compilation saved nothing
        if found := self._load_if_sound(signature, context):
            return found
        note_compiling(kept=True)
        with suppress(OSError, locket.LockError):  # without a lock, work is only done twice
            self._turn.enter_context(locket.lock_file(self._lock_path, timeout=_PATIENCE_SECONDS))
        if found := self._load_if_sound(signature, context):
            self._turn.close()
        return found

    def save_overload(self, signature: object, compiled: object) -> None:
        with self._turn, suppress(OSError):  # a full disk need not stop the work
            super().save_overload(signature, compiled)


def cache_for(function: Callable[..., Any]) -> object:
    """What numba asks for this kernel before it compiles, and hands the result to afterwards."""
    folder = cache_folder()
    return _SharedCache(function, folder) if folder else _NoCache()
