"""A store's objects under a prefix on S3."""

import atexit
import time
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from zarr.storage import FsspecStore, StorePath

from varimp.base.errors import InputError
from varimp.store.backends import METADATA, Backend, wait_for

_PAUSES = 0.2, 0.5, 1, 2, 4  # while another writer's conditional PUT is under way


@cache
def _s3_files(file_system: Any) -> Any:
    """One connection pool for this process, on Zarr's event loop."""
    # With concurrency, s3fs asks for an object's size first, and does not retry the parts that it then reads.
    files = file_system(
        asynchronous=True, use_listings_cache=False, skip_instance_cache=True, max_concurrency=1
    )
    session = wait_for(files.set_session())
    atexit.register(lambda: wait_for(session.close()))
    return files


class Bucket(Backend):
    """Each process finds its own credentials, as every AWS tool does. Only the URL is passed on.

    fsspec names its asynchronous methods with an underscore, and documents them so.
    """

    patience = 120.0

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        if "@" in url.removeprefix("s3://").partition("/")[0] or ":" in parts.netloc or parts.query:
            raise InputError(
                "a store's URL is s3://BUCKET/PATH and nothing more. "
                "Give credentials and the server in the AWS_* variables or in ~/.aws."
            )
        try:
            import aiohttp
            from botocore.exceptions import BotoCoreError, ClientError
            from s3fs import S3FileSystem
        except ImportError:
            raise InputError(f"{url}: a store on S3 needs varimp's extra: pip install '.[s3]'") from None
        self.location, self._root = url.rstrip("/"), f"{parts.netloc}{parts.path}".rstrip("/")
        self.errors = OSError, BotoCoreError, ClientError, aiohttp.ClientError
        with self.reaching():
            self._files = _s3_files(S3FileSystem)

    def at(self, key: str, writing: bool = False) -> StorePath:
        objects = FsspecStore(self._files, path=self._root, allowed_exceptions=(FileNotFoundError,))
        return StorePath(objects, key)

    def _create(self, key: str, content: bytes) -> bool:
        """One conditional PUT, and whether it won. Zarr's checks and then writes, so that several can."""
        pauses = iter(_PAUSES)
        with self.reaching():
            while True:
                try:
                    wait_for(self._files._pipe_file(f"{self._root}/{key}", content, mode="create"))
                    return True
                except OSError as error:
                    if self.get(key) is not None:
                        return False
                    # After a conflict (409), the other write may yet appear, or may have failed too.
                    if isinstance(error, PermissionError) or (pause := next(pauses, None)) is None:
                        raise
                    time.sleep(pause)

    def found(self, folder: str, metadata: bytes) -> None:
        # The root is there by now, so writing it again must be turned down.
        if (root := self.get(METADATA)) and self._create(METADATA, root):
            raise InputError(
                f"{self.location}: this server ignores conditional writes (If-None-Match), so one run could "
                "overwrite another's plan. Use a server that supports them, or a folder."
            )
        self._create(f"{folder}/{METADATA}", metadata)

    def rename(self, key: str, new_key: str) -> None:
        with self.reaching(), suppress(FileNotFoundError):
            wait_for(self._files._cp_file(f"{self._root}/{key}", f"{self._root}/{new_key}"))
            wait_for(self._files._rm_file(f"{self._root}/{key}"))
