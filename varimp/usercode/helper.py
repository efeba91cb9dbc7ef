"""The helper's side of `helper_pool.py`: it answers requests from its parent, one at a time."""

import os
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from varimp.base.errors import Raised, RunError, reason_of
from varimp.base.standard_output import steady_output
from varimp.base.stopwatch import Stopwatch, running
from varimp.jit.compile_note import pass_notes_to

Reply = tuple[Any, Exception | None, float]  # a result or an error, and the processor time that it took


class Compiling(NamedTuple):
    kept: bool


class CallBegins(NamedTuple):
    time_limit: float


def send(pipe: IO[bytes], message: object) -> None:
    """Pickled twice, so that a message which cannot be loaded still leaves the pipe in step."""
    pipe.write(pickle.dumps(pickle.dumps(message, pickle.HIGHEST_PROTOCOL)))
    pipe.flush()


@dataclass(frozen=True)
class _Line:
    replies: IO[bytes]
    owner: int  # the helper's process id: a fork of it must stay silent


_line: _Line | None = None


def _tell_parent(message: object) -> None:
    if _line and _line.owner == os.getpid():
        send(_line.replies, message)


def begin_call(time_limit: float | None) -> None:
    """Have the parent end this process, unless it replies or begins another call within so many seconds."""
    if time_limit:
        _tell_parent(CallBegins(time_limit))


def _time_with_children() -> float:
    """A pool's processes count once they have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _flush_output() -> None:
    for stream in sys.stdout, sys.stderr:
        with suppress(Exception):  # the function may have closed or replaced it
            stream.flush()


def _answer(request: bytes) -> Reply:
    helper, watch = os.getpid(), Stopwatch(_time_with_children)
    result, error, status = None, None, 0
    try:
        function: Callable[..., object]
        function, arguments = pickle.loads(request)
        with running(watch):
            result = function(*arguments)
    except BaseException as raised:
        error, status = _portable(raised), _exit_status(raised)
    _flush_output()
    if os.getpid() != helper:
        os._exit(status)  # a fork that ran on past the function's end
    return result, error, watch.seconds


def _portable(error: BaseException) -> Exception:
    """The parent may not know the class of what was raised."""
    if isinstance(error, MemoryError):
        return MemoryError(str(error))
    if isinstance(error, RunError) and type(error).__module__.startswith("varimp."):
        return error
    return Raised(reason_of(error))


def _exit_status(error: BaseException) -> int:
    code = error.code if isinstance(error, SystemExit) else 1
    return code if isinstance(code, int) else int(code is not None)


def serve() -> None:
    global _line
    requests, _line = os.fdopen(os.dup(0), "rb"), _Line(os.fdopen(os.dup(1), "wb"), os.getpid())
    nowhere, pipes = os.open(os.devnull, os.O_RDWR), (requests.fileno(), _line.replies.fileno())
    os.dup2(nowhere, 0)
    os.dup2(2, 1)  # what the function prints must not reach the pipe
    steady_output()
    if sys.platform != "win32":
        # A fork that kept the pipes open would hide this process's death.
        os.register_at_fork(after_in_child=lambda: [os.dup2(nowhere, pipe, False) for pipe in pipes])
    pass_notes_to(lambda kept: _tell_parent(Compiling(kept)))
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            _tell_parent(_answer(pickle.load(requests)))
    os._exit(0)  # the parent has gone
