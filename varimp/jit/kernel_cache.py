"""Where compiled kernels are kept, and how processes that start together compile each only once.

This replaces private parts of numba's cache, which misses a change in a step of another file, runs damaged
files, and lets every worker compile for itself.
"""

import hashlib
import os
import pickle
import stat
import sys
import tempfile
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import locket
import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from varimp.base.keys import digest
from varimp.jit.compile_note import note_compiling
from varimp.jit.lowering import BOUNDS_CHECKED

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


def watched_sources(package: Path) -> list[Path]:
    """The files whose steps and constants may become part of a kernel in another file."""
    shared = [path for folder in ("jit", "numerics") for path in (package / folder).rglob("*.py")]
    return sorted({*shared, *package.rglob("*_kernel.py")})


def kernels_version(package: Path) -> str:
    sources = watched_sources(package)
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]


@cache
def cache_folder() -> Path | None:
    """A writable folder for this version of all kernels."""
    version = kernels_version(Path(__file__).parents[1])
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


class _CheckedFiles:
    """A kernel's machine code: one file for each compiler and signature, which starts with its checksum.

    numba's own files have no checksum, and its index can point to what another version left.
    """

    def __init__(self, folder: Path, kernel: str, source_stamp: object) -> None:
        self._folder, self._kernel = folder, kernel
        self._origin = (
            source_stamp,
            sys.implementation.cache_tag,
            numba.__version__,
            llvmlite.__version__,
            BOUNDS_CHECKED,
        )

    def _path(self, key: object) -> Path:
        return self._folder / f"{self._kernel}.{digest(repr((self._origin, key)))}.nbc"

    @staticmethod
    def _checksum(path: Path, content: bytes) -> bytes:
        return hashlib.sha256(path.name.encode() + content).hexdigest().encode()

    def load(self, key: object) -> object:
        path = self._path(key)
        try:
            checksum, _, content = path.read_bytes().partition(b"\n")
        except OSError:
            return None
        if checksum != self._checksum(path, content):
            return None
        saved_key, compiled = pickle.loads(content)
        return compiled if saved_key == key else None  # two types can have one name

    def save(self, key: object, compiled: object) -> None:
        path, content = self._path(key), dumps((key, compiled))
        draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
        try:
            draft.write_bytes(self._checksum(path, content) + b"\n" + content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


class _SharedCache(FunctionCache):  # type: ignore[misc]
    """Whoever misses a kernel first holds its lock until it is saved. The others wait, and then load it."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = usual
        name = f"{function.__module__}.{function.__name__}"
        self._cache_file = _CheckedFiles(folder, name, self._impl.locator.get_source_stamp())
        self._lock_path = str(folder / f"{name}.lock")
        self._turn = ExitStack()

    def load_overload(self, signature: object, context: object) -> object:
        self._turn.close()  # an interrupted compilation saved nothing
        # numba's own way here first imports its whole compiler, which finished kernels do not need.
        if found := self._load_overload(signature, context):
            return found
        note_compiling(kept=True)
        with suppress(OSError, locket.LockError):  # without a lock, work is only done twice
            self._turn.enter_context(locket.lock_file(self._lock_path, timeout=_PATIENCE_SECONDS))
        if found := self._load_overload(signature, context):
            self._turn.close()
        return found

    def save_overload(self, signature: object, compiled: object) -> None:
        with self._turn, suppress(OSError):  # a full disk need not stop the work
            super().save_overload(signature, compiled)


def cache_for(function: Callable[..., Any]) -> object:
    """What numba asks for this kernel before it compiles, and hands the result to afterwards."""
    folder = cache_folder()
    return _SharedCache(function, folder) if folder else _NoCache()
