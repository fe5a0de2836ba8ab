"""DSH's own session lock.

Taking it, even for an instant, can make DSH's open fail. So `held_logs` only looks, and `locked` is for commits.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.files import open_private
from dsh_workbench.engines.dsh.home import Log


def busy() -> Refusal:
    return Refusal(
        Code.BUSY,
        phrase("DSH has this session open, and keeps it until DSH exits; or another workbench is writing it."),
        phrase("Quit DSH and try again, apply to a branch, or run `dsh-workbench bridge install`."),
    )


def is_held(log: Log) -> bool:
    return bool(held_logs([log]))


def semaphore_name(lock_path: str) -> str:
    """The name of the semaphore that DSH uses as its lock on Windows."""
    from hashlib import sha256  # 3 ms to import, and only Windows needs it

    return f"Local\\dsh-session-lock-{sha256(lock_path.lower().encode()).hexdigest()}"


if sys.platform == "win32":
    import ctypes
    from contextlib import ExitStack
    from ctypes import wintypes
    from functools import cache

    from dsh_workbench.engines.base.paths import plain
    from dsh_workbench.engines.dsh.home import Home
    from dsh_workbench.engines.dsh.presence import live_reports
    from dsh_workbench.engines.dsh.processes import spellings_in_use

    _SYNCHRONIZE, _ACCESS_DENIED = 0x00100000, 5
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateSemaphoreW.restype = _kernel.OpenSemaphoreW.restype = wintypes.HANDLE

    @contextmanager
    def locked(log: Log) -> Iterator[None]:
        with ExitStack() as stack:
            for name in _semaphore_names(log, _spellings(log.home)):
                handle = wintypes.HANDLE(_kernel.CreateSemaphoreW(None, 1, 1, name))
                if not handle:
                    error = ctypes.get_last_error()
                    if error == _ACCESS_DENIED:
                        raise busy()
                    raise ctypes.WinError(error)
                stack.callback(_kernel.CloseHandle, handle)
                if _kernel.WaitForSingleObject(handle, 0) != 0:
                    raise busy()
                stack.callback(_kernel.ReleaseSemaphore, handle, 1, None)
            yield

    def held_logs(logs: Iterable[Log]) -> set[Log]:
        spellings = cache(_spellings)
        return {log for log in logs if any(map(_exists, _semaphore_names(log, spellings(log.home))))}

    def _exists(name: str) -> bool:
        """A semaphore exists only while someone has it open. We are denied access to that of an elevated DSH."""
        if handle := _kernel.OpenSemaphoreW(_SYNCHRONIZE, False, name):
            _kernel.CloseHandle(wintypes.HANDLE(handle))
        return bool(handle) or ctypes.get_last_error() == _ACCESS_DENIED

    def _spellings(home: Home) -> set[Path]:
        """Every known path to the home. DSH names a lock after the one it was given: a link, drive or short name."""
        reported = (Path(report.home) for report in live_reports(home) if report.home)
        return {home.root, home.as_given or home.root, *reported, *spellings_in_use(home)}

    def _semaphore_names(log: Log, spellings: set[Path]) -> list[str]:
        if not log.in_home:
            return [semaphore_name(plain(log.lock_path))]
        below = log.lock_path.relative_to(log.home.sessions.parent)
        return sorted({semaphore_name(str(home / below)) for home in spellings})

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
        inodes = _flocked_inodes() if sys.platform == "linux" else None
        held = set()
        for log in logs:
            with suppress(OSError):
                path = log.lock_path
                is_locked = _bsd_reports_lock(path) if inodes is None else path.stat().st_ino in inodes
                if is_locked:
                    held.add(log)
        return held

    def _flocked_inodes() -> set[int]:
        """Device numbers are ignored: on btrfs and overlayfs, the one in /proc/locks differs from the file's."""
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
