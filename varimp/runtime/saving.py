"""Computes a block and stores it. Helper processes call this too, so it does not import Dask."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from varimp.runtime.places import StorageError
from varimp.runtime.store import Store
from varimp.study.plan import Block, Chunk

Result = TypeVar("Result")

_RETRY_SECONDS = 2.0


def patiently(action: Callable[[], Result], store: Store) -> Result:
    deadline = time.monotonic() + store.place.patience
    while True:
        try:
            return action()
        except StorageError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(_RETRY_SECONDS)


def compute_and_save(work: Callable[[], Block], store: Store, segment: str, chunk: Chunk) -> None:
    patiently(partial(store.write, segment, chunk, work()), store)
