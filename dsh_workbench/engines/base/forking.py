"""Lets a child process decompress while this one parses, or read a log while this one starts the app.

A thread will not do: zstandard takes the interpreter's lock back after each frame, and logs have 100,000 of them.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeVar

if sys.platform != "win32":
    import fcntl

Result = TypeVar("Result")
_PIPE_BYTES = 1 << 20
_is_allowed = threading.Event()


def allow() -> None:
    """For our own programs to call. A program that imports us is never forked."""
    _is_allowed.set()


def forbid() -> None:
    """For a child process to call, so that it starts no children of its own."""
    _is_allowed.clear()


def is_allowed() -> bool:
    """A fork is safe only while there is one thread, as in commands but not in the app."""
    return _is_allowed.is_set() and threading.active_count() == 1


def is_available() -> bool:
    return sys.platform == "linux" and is_allowed() and len(os.sched_getaffinity(0)) > 1


@contextmanager
def read_ahead(frames: BinaryIO) -> Iterator[BinaryIO]:
    """The bytes of `frames`, read by a child process. The block must read them all, unless it raises."""
    chunks = iter(lambda: frames.read(1 << 17), b"")
    child, output = _spawn(lambda pipe: pipe.writelines(chunks))
    try:
        with output:
            yield output
    finally:
        status = os.waitpid(child, 0)[1]  # closing the pipe has ended the child
    if status:
        raise ChildProcessError("it does not decompress")


def start_in_child(job: Callable[[], Result]) -> Callable[[], Result | None]:
    """Starts `job`. The function returned waits for its result, and gives None if it failed in any way."""
    import pickle  # 1.4 ms that every command would pay

    child, output = _spawn(lambda pipe: pickle.dump(job(), pipe))

    def wait() -> Result | None:
        with output:
            data = output.read()
        return None if os.waitpid(child, 0)[1] else pickle.loads(data)

    return wait


def _spawn(write: Callable[[BinaryIO], None]) -> tuple[int, BinaryIO]:
    ours, theirs = os.pipe()
    with suppress(OSError):
        fcntl.fcntl(theirs, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    child = os.fork()
    if child == 0:
        status = 1
        try:
            forbid()
            os.close(ours)
            with open(theirs, "wb") as pipe:
                write(pipe)
            status = 0
        finally:
            os._exit(status)
    os.close(theirs)
    return child, open(ours, "rb", 1 << 18)
