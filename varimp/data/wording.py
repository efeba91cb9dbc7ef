"""Lists of names as they appear in messages."""

import shlex
from collections.abc import Iterable


def listed(names: Iterable[object], most: int = 8) -> str:
    words = [str(name) for name in names]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def option(name: str, values: Iterable[str]) -> str:
    """An option as it can be pasted into a shell."""
    return f"--{name} {shlex.quote(','.join(values))}"


def quoted(cell: object) -> str:
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:39] + "…")
