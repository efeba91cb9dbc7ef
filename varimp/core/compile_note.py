"""The note that explains a first wait. It is apart from numba, which commands must not wait for."""

import sys

_wanted: bool | None = None


def announce_compiling(wanted: bool) -> None:
    """Without this call, the note appears only in a terminal or a notebook."""
    global _wanted
    _wanted = wanted


def note_compiling(kept: bool) -> None:
    """Say, once in a process, that a kernel is not in the cache."""
    watched = sys.stderr and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    if watched if _wanted is None else _wanted:
        how_often = (
            "once for each installation"
            if kept
            else "in every process, since no cache folder is writable. Set NUMBA_CACHE_DIR to one that is"
        )
        print(f"Compiling kernels. This takes some seconds, {how_often}.", file=sys.stderr, flush=True)
    announce_compiling(False)
