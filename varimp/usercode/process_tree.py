"""Ties a helper process, and all that it starts, to the life of its parent.

Nothing here needs the helper's GIL, or a pipe that a fork may have inherited. On Windows, the system ends a
job object's processes when its owner goes. Elsewhere the helper runs below a keeper, a small process that
ends all below it when the helper dies, when it gets SIGTERM, or when its own parent is gone.
"""

import ctypes
import os
import signal
import struct
import subprocess
import sys
from contextlib import suppress
from functools import cache
from typing import Any

if sys.platform == "win32":
    _EXTENDED_LIMITS, _KILL_ON_CLOSE = 9, 0x2000
    _system = ctypes.WinDLL("kernel32", use_last_error=True)
    _system.CreateJobObjectW.restype = _system.GetCurrentProcess.restype = ctypes.c_void_p

    @cache
    def _own_job() -> ctypes.c_void_p:
        job = ctypes.c_void_p(_system.CreateJobObjectW(None, None))
        limits = struct.pack("16xI124x", _KILL_ON_CLOSE)  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, for 64 bits
        if not _system.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, len(limits)):
            raise ctypes.WinError(ctypes.get_last_error())
        return job

    def _enrol(handle: int) -> None:
        if not _system.AssignProcessToJobObject(_own_job(), ctypes.c_void_p(handle)):
            raise ctypes.WinError(ctypes.get_last_error())

    def start_tree(command: list[str], **options: Any) -> "subprocess.Popen[bytes]":
        """Ctrl-C does not reach it: that is the parent's to handle."""
        process = subprocess.Popen(command, creationflags=subprocess.CREATE_NEW_PROCESS_GROUP, **options)
        _enrol(process._handle)  # type: ignore[attr-defined]
        return process

    def keep_tree(parent: int) -> None:
        _enrol(_system.GetCurrentProcess())

    def await_tree(process: "subprocess.Popen[bytes]") -> str:
        return f"exit status {process.wait()}"

else:
    _SET_CHILD_SUBREAPER = 36
    _LOOK_SECONDS = 0.05
    _GRACE_SECONDS = 0.5
    _PATIENCE_SECONDS = 5.0
    _SIGNALLED = 128  # plus a signal's number is the keeper's exit status, as in a shell

    def start_tree(command: list[str], **options: Any) -> "subprocess.Popen[bytes]":
        """Ctrl-C does not reach it: that is the parent's to handle."""
        return subprocess.Popen(command, start_new_session=True, **options)

    def _end_descendants(helper: int | None) -> None:
        """SIGTERM comes first, which leaves multiprocessing's tracker time to remove semaphores and files."""
        import psutil

        found = psutil.Process().children(recursive=True)  # first, since macOS loses track of orphans
        if helper:
            with suppress(ProcessLookupError):
                os.kill(helper, signal.SIGKILL)
        number = signal.SIGTERM
        while found:
            for each in found:
                with suppress(psutil.Error):
                    each.send_signal(number)
            left = psutil.wait_procs(found, _GRACE_SECONDS)[1]
            new = set(psutil.Process().children(recursive=True)) - set(found)
            found, number = [*left, *new] if number == signal.SIGTERM else list(new), signal.SIGKILL

    def _keep(helper: int, parent: int) -> int:
        """Returns the exit status for the keeper."""

        def stop(number: int, _: object) -> None:
            if number == signal.SIGTERM or os.getppid() != parent:
                _ignore_signals()
                _end_descendants(helper)
                os.killpg(0, signal.SIGKILL)

        signal.signal(signal.SIGTERM, stop)
        signal.signal(signal.SIGALRM, stop)
        signal.setitimer(signal.ITIMER_REAL, _LOOK_SECONDS, _LOOK_SECONDS)
        while (ended := os.wait())[0] != helper:
            pass
        _ignore_signals()
        _end_descendants(None)
        status = os.waitstatus_to_exitcode(ended[1])
        return status if status >= 0 else _SIGNALLED - status

    def _ignore_signals() -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGTERM, lambda *_: None)

    def keep_tree(parent: int) -> None:
        """The first thing that a process from `start_tree` does. It returns in the helper alone."""
        if sys.platform == "linux":
            # Orphans then become the keeper's children, even those that have left its session.
            ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        if helper := os.fork():
            os._exit(_keep(helper, parent))

    def await_tree(process: "subprocess.Popen[bytes]") -> str:
        """Call it once the helper has died or been terminated. Returns how it ended."""
        with suppress(subprocess.TimeoutExpired):
            process.wait(_PATIENCE_SECONDS)
        with suppress(OSError):  # what is left where the keeper itself was killed or stopped
            os.killpg(process.pid, signal.SIGKILL)
        status = process.wait()
        number = -status if status < 0 else status - _SIGNALLED
        return f"signal {number}" if number in signal.valid_signals() else f"exit status {status}"
