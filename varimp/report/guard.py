"""The one way in which varimp writes a file for the user: whole or not at all, and never over theirs."""

import hashlib
import io
import os
import re
import shutil
import stat
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import IO, Any

from varimp.base.errors import InputError, RunError
from varimp.report.own_output import has_receipt, keep_receipt, sealed_kind, unsealed_kind

FileName = str | os.PathLike[str]
Writer = Callable[[IO[bytes]], object]
"""Writes a file's content. It may be called more than once."""


@dataclass(frozen=True)
class Inputs:
    """What the output is made from. It is never written to, even if varimp once wrote it."""

    data: Path | None = None
    store: FileName | None = None
    tables: tuple[str, ...] = ()  # how the SHA-256 of each table of a study begins

    def hold(self, path: Path) -> bool:
        if self.data and self.data.exists() and path.samefile(self.data):
            return True
        if not self.tables:
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest().startswith(self.tables)


NO_INPUTS = Inputs()


def check_outputs(outputs: Iterable[FileName] | Mapping[Path, Writer], inputs: Inputs = NO_INPUTS) -> None:
    """Refuse, before the work, what `write_outputs` would refuse after it. Nothing is written.

    Given the writers, a file also passes if it already holds exactly what would be written.
    """
    endings: dict[Path, str] = {}
    for name in outputs:
        path = Path(name)
        target = _checked(path, inputs, outputs[path] if isinstance(outputs, Mapping) else None)
        if endings.setdefault(target, path.suffix.lower()) != path.suffix.lower():
            raise InputError(f"{path} is the same file as another output. Choose another name.")


def write_outputs(outputs: Mapping[Path, Writer], inputs: Inputs = NO_INPUTS) -> None:
    """Write every file that can be written, and then raise an error that names the others."""
    errors: dict[Path, Exception] = {}
    for path, writer in outputs.items():
        try:
            _write(path, writer, inputs)
        except Exception as error:
            errors[path] = error
    for each in errors.values():
        if not isinstance(each, InputError | RunError):
            raise each
    if errors:
        said = (each.message if isinstance(each, InputError) else str(each) for each in errors.values())
        lines = list(dict.fromkeys(said))
        lines += [f"Wrote {path}" for path in outputs if path not in errors]
        refused = all(isinstance(each, InputError) for each in errors.values())
        raise (InputError if refused else RunError)("\n".join(lines))


def free_name(wanted: Path, kind: str, word: str) -> Path:
    """For a file that the user did not name: the first name that is free, or holds own output of its kind."""

    def is_free(path: Path) -> bool:
        with suppress(OSError):
            if path.is_file() and _is_writable(path):
                return not path.stat().st_size or (sealed_kind(path) or unsealed_kind(path)) == kind
        return not os.path.lexists(path)

    return wanted if is_free(wanted) else next(filter(is_free, _other_names(wanted, word)))


def _other_names(path: Path, word: str) -> Iterator[Path]:
    yield path.with_stem(f"{path.stem}-{word}")
    yield from (path.with_stem(f"{path.stem}-{word}-{number}") for number in count(2))


@contextmanager
def _naming(path: Path, kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise kind(f"{path} cannot be written: {cause}. Mend that, or name another place.") from None


def expanded(name: FileName) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111  Path's own method fails on a name like ~draft.csv


def _resolved(name: FileName) -> Path:
    return Path(os.path.realpath(expanded(name)))  # and Path.resolve on a loop of links


def _checked(path: Path, inputs: Inputs, writer: Writer | None) -> Path:
    """The file that a name leads to, if it may be written."""
    if re.match(r"\w{2,}:/", path.as_posix()):
        raise InputError(f"{path.name} cannot be written to a URL. Name a file on this machine.")
    with _naming(path, InputError):
        target = _resolved(path)
        if store := _store_around(target, inputs):
            raise InputError(
                f"{path} lies inside the store {store}, which holds results only. Name a file outside it."
            )
        try:
            status = target.stat()
        except FileNotFoundError:
            _check_folder(path, target)
            return target
        if stat.S_ISDIR(status.st_mode):
            raise InputError(f"{path} is a folder. Name a file.")
        if stat.S_ISREG(status.st_mode):
            _check_replaceable(path, target, inputs, writer)
            _check_folder(path, target)
        return target


def _store_around(target: Path, inputs: Inputs) -> Path | None:
    own = None if inputs.store is None else _resolved(os.fspath(inputs.store).removeprefix("file://"))
    for folder in (target, *target.parents):
        if folder == own:  # it may not exist yet
            return folder
        with suppress(OSError):
            if b'"varimp_format"' in (folder / "zarr.json").read_bytes():
                return folder
    return None


def _nearest_folder(target: Path) -> Path:
    return next(filter(Path.exists, target.parents), target.parent)


def _check_folder(path: Path, target: Path) -> None:
    if not os.access(folder := _nearest_folder(target), os.W_OK):
        raise InputError(f"{path} cannot be written: the folder {folder} is read-only. Name another place.")


def _is_writable(path: Path) -> bool:
    # A rename would replace a protected file, and for root every file counts as writable.
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def _check_replaceable(path: Path, target: Path, inputs: Inputs, writer: Writer | None) -> None:
    if inputs.hold(target):
        raise InputError(f"{path}: this would overwrite the data. Choose another name.")
    if not _is_writable(target):
        raise InputError(f"{path} is read-only. Choose another name.")
    if not target.stat().st_size or sealed_kind(target) or unsealed_kind(target) or has_receipt(target):
        return
    if writer is None or not _holds_already(target, writer):
        raise InputError(
            f"{path} exists, and varimp does not know it as its own unchanged output. "
            "Choose another name, or delete the file first."
        )


class _Differs(Exception):
    pass


class _Comparison(io.BytesIO):
    """Takes a file's place, and stops the writer at the first difference from it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, content: Any) -> int:
        if self._file.read(len(content := bytes(content))) != content:
            raise _Differs
        return len(content)


def _holds_already(target: Path, writer: Writer) -> bool:
    with target.open("rb") as file, suppress(_Differs):
        writer(_Comparison(file))
        return not file.read(1)
    return False


def _version(target: Path) -> tuple[int, int, int] | None:
    with suppress(FileNotFoundError):
        status = target.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def _write(path: Path, writer: Writer, inputs: Inputs) -> None:
    target = _checked(path, inputs, writer)
    with _naming(path, RunError):
        given = expanded(path)
        if given.exists() and not given.is_file():  # a pipe or a device
            with given.open("wb") as file:
                writer(file)
            return
        checked = _version(target)
        temporary = _nearest_folder(target) / f".{uuid.uuid4().hex}.partial"
        try:
            with temporary.open("xb") as file:
                if checked:
                    with suppress(OSError):  # some file systems have no modes
                        shutil.copymode(target, temporary)
                writer(file)
            keep_receipt(temporary, target.name)
            if _version(target) != checked:  # saved by someone while this was being written
                _checked(path, inputs, writer)
            if target.exists() and unsealed_kind(target):
                _set_aside(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def _set_aside(target: Path) -> None:
    kept = next(name for name in _other_names(target, "earlier") if not os.path.lexists(name))
    target.rename(kept)
    print(
        f"{target.name} has no checksum to show that it is unedited, so it is kept as {kept.name}.",
        file=sys.stderr,
    )
