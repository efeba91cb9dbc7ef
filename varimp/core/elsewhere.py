"""Calls a function in a helper process, so that it can neither hold this one's GIL nor crash it.

Helpers are plain child interpreters on pipes. They open no port and do not import the user's main script,
and they end when they have been idle for a moment or when this process does.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import IO, Any, TypeVar, cast

from varimp.core.compile_note import note_compiling, pass_notes_to
from varimp.core.errors import Raised, RunError, reason_of

Result = TypeVar("Result")

_IDLE_SECONDS = 3.0
_START = "import sys; sys.path[:] = sys.argv[1:]; from varimp.core.elsewhere import serve; serve()"
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


_Reply = tuple[Any, Exception | None, float]  # a result or an error, and the processor time that it took


class _Delegated(threading.local):
    """The processor time that helpers have spent for this thread."""

    seconds = 0.0


delegated = _Delegated()


class ProcessDied(Raised):
    pass


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(pickle.dumps(message, pickle.HIGHEST_PROTOCOL)))
    pipe.flush()


def _listen(pipe: IO[bytes], requests: SimpleQueue[bytes]) -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            requests.put(pickle.load(pipe))
    os._exit(0)  # the parent has gone, so work in hand is of no use


def serve() -> None:
    incoming, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the function prints must not reach the pipe
    pass_notes_to(partial(_send, replies))
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    reply: tuple[object, Exception | None]
    while True:
        request, start = requests.get(), time.process_time()
        try:
            function, arguments = pickle.loads(request)
            reply = function(*arguments), None
        except (MemoryError, RunError) as error:
            reply = None, error
        except (Exception, SystemExit) as error:
            reply = None, Raised(reason_of(error))
        sys.stdout.flush()
        _send(replies, (*reply, time.process_time() - start))


class _Helper:
    def __init__(self) -> None:
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-c", _START, *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | _ONE_THREAD,
                start_new_session=True,  # Ctrl-C is the parent's to handle
            )
        except OSError as error:
            raise RunError(f"a helper process cannot be started: {error.strerror}") from None
        self.idle_since = 0.0

    def ask(self, request: object) -> _Reply:
        assert self.process.stdin and self.process.stdout
        try:
            _send(self.process.stdin, request)
            while isinstance(message := pickle.loads(pickle.load(self.process.stdout)), bool):
                note_compiling(kept=message)
            return cast(_Reply, message)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.end()
            status = self.process.returncode
            how = f"signal {-status}" if status < 0 else f"exit status {status}"
            raise ProcessDied(f"its process died with {how}") from None
        except BaseException:
            self.end()
            raise

    def end(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            pass


class _Pool:
    def __init__(self) -> None:
        self._idle: list[_Helper] = []
        self._lock = threading.Lock()
        self._watched = False

    def take(self) -> _Helper:
        with self._lock:
            if self._idle:
                return self._idle.pop()
        return _Helper()

    def give_back(self, helper: _Helper) -> None:
        helper.idle_since = time.monotonic()
        with self._lock:
            self._idle.append(helper)
            if not self._watched:
                self._watched = True
                threading.Thread(target=self._watch, daemon=True).start()

    def end_idle(self, seconds: float = 0.0) -> bool:
        """Returns whether any are left."""
        with self._lock:
            while self._idle and time.monotonic() - self._idle[0].idle_since >= seconds:
                self._idle.pop(0).end()
            self._watched = bool(self._idle)
            return self._watched

    def _watch(self) -> None:
        while self.end_idle(_IDLE_SECONDS):
            time.sleep(_IDLE_SECONDS / 3)


_pool = _Pool()
atexit.register(_pool.end_idle)


def call_elsewhere(function: Callable[..., Result], *arguments: object) -> Result:
    """A process that dies may have been killed from outside, so the call gets a second, new one."""
    try:
        helper = _pool.take()
        result, error, seconds = helper.ask((function, arguments))
    except ProcessDied:
        helper = _Helper()
        result, error, seconds = helper.ask((function, arguments))
    _pool.give_back(helper)
    delegated.seconds += seconds
    if error:
        raise error
    return cast(Result, result)
