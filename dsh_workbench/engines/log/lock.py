"""DSH's own session lock.

Taking it, even for an instant, can make DSH's open fail. So `held_logs` only looks, and `locked` is for commits.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dsh_workbench.engines.log.home import Log
from dsh_workbench.engines.refusal import Refusal, say
from dsh_workbench.engines.storage import open_private


def busy() -> Refusal:
    return Refusal(
        "busy",
        say("DSH has this session open, and keeps it until DSH exits; or another workbench is writing it."),
        say("Quit DSH and try again, apply to a branch, or run `dsh-workbench bridge install` and restart DSH."),
    )


def is_held(log: Log) -> bool:
    return bool(held_logs([log]))


def semaphore_name(lock_path: str) -> str:
    """What DSH locks on Windows."""
    from hashlib import sha256

    return f"Local\\dsh-session-lock-{sha256(lock_path.lower().encode()).hexdigest()}"


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _SYNCHRONIZE = 0x00100000
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateSemaphoreW.restype = _kernel.OpenSemaphoreW.restype = wintypes.HANDLE

    @contextmanager
    def locked(log: Log) -> Iterator[None]:
        name = semaphore_name(os.path.abspath(log.lock_path))
        handle = wintypes.HANDLE(_kernel.CreateSemaphoreW(None, 1, 1, name))
        if not handle:
            raise ctypes.WinError(ctypes.get_last_error())
        try:
            if _kernel.WaitForSingleObject(handle, 0) != 0:
                raise busy()
            try:
                yield
            finally:
                _kernel.ReleaseSemaphore(handle, 1, None)
        finally:
            _kernel.CloseHandle(handle)

    def held_logs(logs: Iterable[Log]) -> set[Log]:
        """The semaphore exists only while someone has it open."""
        held = set()
        for log in logs:
            if handle := _kernel.OpenSemaphoreW(_SYNCHRONIZE, False, semaphore_name(os.path.abspath(log.lock_path))):
                _kernel.CloseHandle(wintypes.HANDLE(handle))
                held.add(log)
        return held

else:
    import fcntl
    import struct

    @contextmanager
    def locked(log: Log) -> Iterator[None]:
        with open(log.lock_path, "ab", opener=open_private) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise busy() from None
            if not os.path.samestat(os.fstat(file.fileno()), os.stat(log.lock_path)):
                raise busy()
            yield

    def held_logs(logs: Iterable[Log]) -> set[Log]:
        is_locked = _flocked_inodes().__contains__ if sys.platform == "linux" else None
        held = set()
        for log in logs:
            with suppress(OSError):
                if is_locked(log.lock_path.stat().st_ino) if is_locked else _bsd_reports_lock(log.lock_path):
                    held.add(log)
        return held

    def _flocked_inodes() -> set[int]:
        """Devices are not compared: on btrfs and overlayfs the table's differs from the file's."""
        try:
            rows = [row.split() for row in Path("/proc/locks").read_text().splitlines()]
        except OSError:
            return set()
        return {int(row[5].rpartition(":")[2]) for row in rows if row[1] == "FLOCK" and row[3] == "WRITE"}

    def _bsd_reports_lock(path: Path) -> bool:
        """On macOS and the BSDs, F_GETLK sees `flock` locks without taking one."""
        layout = "qqihh"  # start, length, pid, type, whence
        with path.open("rb") as file:
            answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(f"{layout}8x", 0, 0, 0, fcntl.F_WRLCK, 0))
        return bool(struct.unpack_from(layout, answer)[3] != fcntl.F_UNLCK)
