"""Where a store's objects lie: in a folder, or under a prefix on S3."""

import atexit
import os
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray
from zarr.abc.store import Store as Objects
from zarr.core.buffer import default_buffer_prototype
from zarr.core.sync import sync
from zarr.storage import FsspecStore, LocalStore

from varimp.core.errors import InputError, RunError, reason_of


class StorageError(RunError):
    pass


async def _listed(keys: AsyncIterator[str]) -> list[str]:
    return [key async for key in keys]


class Place:
    location: str  # the same from any working folder, and free of secrets
    errors: tuple[type[Exception], ...] = (OSError,)
    patience = 0.0  # seconds for which a job tries again to store its block

    def objects(self) -> Objects:
        raise NotImplementedError

    def names(self) -> list[str]:
        """What lies directly here."""
        raise NotImplementedError

    def create(self, key: str, content: bytes) -> None:
        """Write an object unless it exists. Of several writers at once, exactly one succeeds."""
        raise NotImplementedError

    def rename(self, key: str, new_key: str) -> None:
        raise NotImplementedError

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except self.errors as error:
            cause = getattr(error, "strerror", None) or reason_of(error)
            raise StorageError(f"{self.location} cannot be read or written: {cause}") from None

    def view(self, key: str) -> NDArray[np.uint8] | None:
        """An object's bytes, if it exists."""
        raise NotImplementedError

    def keys(self, folder: str) -> list[str]:
        with self.reaching(), suppress(FileNotFoundError):
            return sync(_listed(self.objects().list_dir(folder)))
        return []


class Folder(Place):
    def __init__(self, name: str) -> None:
        self.path = Path(name.removeprefix("file://")).expanduser().resolve()
        self.location = str(self.path)

    def objects(self) -> Objects:
        objects = LocalStore(self.path)
        objects._is_open = True  # opening would create the folder, also where it is only looked for
        return objects

    def view(self, key: str) -> NDArray[np.uint8] | None:
        # Zarr would read in a thread of its own, whose memory is mapped afresh for every chunk.
        with self.reaching(), suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError):
            return np.fromfile(self.path / key, np.uint8)
        return None

    def names(self) -> list[str]:
        try:
            return [entry.name for entry in self.path.iterdir() if not entry.match("zarr.*.partial")]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot hold a store: {error.strerror}. Name a new folder."
            ) from None

    def create(self, key: str, content: bytes) -> None:
        # Zarr's own exclusive create does not flush, so a node's crash could leave an empty plan for good.
        target = self.path / key
        temporary = target.with_name(f"zarr.{uuid.uuid4().hex}.partial")
        with self.reaching():
            if target.exists():
                return
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with temporary.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                with suppress(FileExistsError):
                    target.hardlink_to(temporary)
            finally:
                temporary.unlink(missing_ok=True)

    def rename(self, key: str, new_key: str) -> None:
        with self.reaching(), suppress(FileNotFoundError):
            (self.path / key).replace(self.path / new_key)


@cache
def _s3_files(file_system: Any) -> Any:
    """One connection pool for this process, on Zarr's event loop."""
    files = file_system(asynchronous=True, use_listings_cache=False, skip_instance_cache=True)
    session = sync(files.set_session())
    atexit.register(lambda: sync(session.close()))
    return files


class Bucket(Place):
    """Each process finds its own credentials, as every AWS tool does. Only the URL is passed on."""

    patience = 120.0

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        if "@" in url.removeprefix("s3://").partition("/")[0] or ":" in parts.netloc or parts.query:
            raise InputError(
                "a store's URL is s3://BUCKET/PATH and nothing more. "
                "Give credentials and the server in the AWS_* variables or in ~/.aws."
            )
        try:
            from botocore.exceptions import BotoCoreError, ClientError
            from s3fs import S3FileSystem
        except ImportError:
            raise InputError(f"{url}: a store on S3 needs varimp's extra: pip install '.[s3]'") from None
        self.location, self._root = url.rstrip("/"), f"{parts.netloc}{parts.path}".rstrip("/")
        self.errors = OSError, BotoCoreError, ClientError
        with self.reaching():
            self._files = _s3_files(S3FileSystem)

    def objects(self) -> Objects:
        return FsspecStore(self._files, path=self._root, allowed_exceptions=(FileNotFoundError,))

    def view(self, key: str) -> NDArray[np.uint8] | None:
        with self.reaching():
            content = sync(self.objects().get(key, default_buffer_prototype()))
        return None if content is None else content.as_numpy_array()

    def names(self) -> list[str]:
        return [name for name in self.keys("") if name]

    def create(self, key: str, content: bytes) -> None:
        # Zarr's set_if_not_exists checks and then writes, so that several writers can win. This is one PUT.
        with self.reaching():
            try:
                sync(self._files._pipe_file(f"{self._root}/{key}", content, mode="create"))
            except OSError:
                # A loser of the race can hear so before the winner's write has ended.
                for pause in 0, 0.2, 1, 3:
                    time.sleep(pause)
                    if self.view(key) is not None:
                        return
                raise

    def rename(self, key: str, new_key: str) -> None:
        with self.reaching(), suppress(FileNotFoundError):
            sync(self._files._cp_file(f"{self._root}/{key}", f"{self._root}/{new_key}"))
            sync(self._files._rm_file(f"{self._root}/{key}"))


def place_of(name: str) -> Place:
    scheme, separator, _ = name.partition("://")
    if not separator or scheme == "file":
        return Folder(name)
    if scheme == "s3":
        return Bucket(name)
    raise InputError(f"a store cannot be at a {scheme}:// address. Give a folder, or s3://BUCKET/PATH.")
