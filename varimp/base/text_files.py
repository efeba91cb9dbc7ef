"""Reading a user's text file, in whatever encoding it was saved."""

from pathlib import Path

from varimp.base.errors import InputError
from varimp.base.text import byte_size

_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # in this order, where no byte-order mark says otherwise


def decoded(content: bytes) -> str:
    """Text that was saved as UTF-8, UTF-16 or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""


def read_text(path: Path, most_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    if len(content) > most_bytes:
        raise InputError(f"{path}: the file is larger than the limit of {byte_size(most_bytes)}.")
    text = decoded(content)
    if "\0" in text.rstrip("\0"):
        raise InputError(f"{path}: this is not a text file. Save it as UTF-8 text.")
    return text
