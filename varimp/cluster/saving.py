"""Computes a block and stores it. Helper processes call this too, so it does not import Dask."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from varimp.store.backends import StorageError
from varimp.store.store import Store
from varimp.study.plan.plan import Block, Chunk, Layout

Result = TypeVar("Result")

_RETRY_SECONDS = 2.0


def _patiently(action: Callable[[], Result], store: Store) -> Result:
    deadline = time.monotonic() + store.backend.patience
    while True:
        try:
            return action()
        except StorageError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(_RETRY_SECONDS)


def _save(store: Store, layout: Layout, chunk: Chunk, block: Block) -> bool:
    if is_there := store.has(layout):
        store.write(layout, chunk, block)
    return is_there


def compute_and_save(work: Callable[[], Block], store: Store, layout: Layout, chunk: Chunk) -> bool:
    """False where the store that the job was planned for is not there, before or after the work."""
    if not _patiently(partial(store.has, layout), store):
        return False
    return _patiently(partial(_save, store, layout, chunk, work()), store)
