"""The content of a text file, which may be compressed."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from varimp.base.errors import InputError
from varimp.base.text import byte_size, decoded

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_utf8(path: Path, most_bytes: int) -> bytes:
    """The limit holds for the text once it is unpacked."""
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            content: bytes = stream.read(most_bytes + 1)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    if len(content) > most_bytes:
        raise InputError(f"{path}: its text is larger than the limit of {byte_size(most_bytes)}.")
    content = content and decoded(content).encode().rstrip(b"\x1a\0")
    if b"\0" in content:
        raise InputError(
            f"{path.name} is not a text file. Give CSV, TSV, Excel (.xlsx) or Parquet (.parquet)."
        )
    return content
