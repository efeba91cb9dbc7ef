"""Standard output and error that take any text, and whose failure never stops the work."""

import errno
import io
import os
import sys
from pathlib import Path
from typing import Any, TextIO

_READER_LEFT = (errno.EPIPE, errno.EINVAL)  # the second is Windows' word for it


class _Forgiving(io.FileIO):
    """Keeps the first error, and drops all that follows."""

    error: OSError | None = None

    def write(self, content: Any) -> int:
        if self.error is None:
            try:
                return super().write(content)
            except OSError as error:
                self.error = error
        return len(content)


def _steady(stream: TextIO | None) -> TextIO:
    if stream is None:  # closed from the start
        return Path(os.devnull).open("w", encoding="utf-8", errors="backslashreplace")
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if stream.isatty():  # a terminal shows only its own encoding
        stream.reconfigure(errors="backslashreplace")
        return stream
    return io.TextIOWrapper(
        io.BufferedWriter(_Forgiving(stream.fileno(), "w", closefd=False)),
        "utf-8",
        "backslashreplace",
        newline="\n",
        line_buffering=stream.line_buffering or stream.write_through,
    )


def steady_output() -> None:
    """What goes to a file or a pipe is UTF-8, like varimp's files, whatever the system's code page."""
    sys.stdout, sys.stderr = _steady(sys.stdout), _steady(sys.stderr)


def _output_error() -> OSError | None:
    sys.stdout.flush()
    raw = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    return raw.error if isinstance(raw, _Forgiving) else None


def output_is_open() -> bool:
    return _output_error() is None


def output_problem() -> str | None:
    """Why standard output is incomplete. A reader that has seen enough, as `head` has, is no problem."""
    if (error := _output_error()) is None or error.errno in _READER_LEFT:
        return None
    return f"Standard output is incomplete: {error.strerror}."
