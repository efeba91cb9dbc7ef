"""The note that explains a first wait. It is apart from numba, which commands must not wait for."""

import sys
from collections.abc import Callable
from threading import Lock

_wanted: bool | None = None
_lock = Lock()
_pass_on: Callable[[bool], None] | None = None


def announce_compiling(wanted: bool) -> None:
    """Without this call, the note appears only in a terminal or a notebook."""
    global _wanted
    _wanted = wanted


def pass_notes_to(receiver: Callable[[bool], None]) -> None:
    """For one of many processes, whose parent says it once for all."""
    global _pass_on
    _pass_on = receiver


def note_compiling(kept: bool) -> None:
    """Say, once in a process, that a kernel is not in the cache."""
    if _pass_on:
        _pass_on(kept)
        return
    watched = sys.stderr and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    with _lock:
        wanted = watched if _wanted is None else _wanted
        announce_compiling(False)
    if wanted:
        how_often = (
            "once for each installation"
            if kept
            else "in every process, since no cache folder is writable. Set NUMBA_CACHE_DIR to one that is"
        )
        print(f"Compiling kernels. This takes some seconds, {how_often}.", file=sys.stderr, flush=True)
