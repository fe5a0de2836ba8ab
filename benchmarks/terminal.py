"""A program in a pseudo-terminal, timed by the bytes that it paints."""

import os
import select
import subprocess
import termios
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from time import perf_counter

import click

_ROWS, _COLUMNS = 40, 140
_PATIENCE_SECONDS = 30
_QUIET_SECONDS = 0.15
# Told that the terminal has synchronised output, Textual marks where each frame ends.
_ASKS_FOR_SYNC, _HAS_SYNC, _FRAME_END = b"\x1b[?2026$p", b"\x1b[?2026;2$y", b"\x1b[?2026l"


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._start = perf_counter()
        self._output = bytearray()

    def wait_for(self, text: bytes) -> float:
        """Milliseconds from the start, or the last key, until `text` was painted."""
        while text not in self._output:
            if not self._read(_PATIENCE_SECONDS):
                raise click.ClickException(f"{text!r} was never painted. The last output: {self._output[-1500:]!r}")
        return self._elapsed()

    def settle(self, seconds: float = _QUIET_SECONDS) -> float:
        """Waits for that much silence. Returns the milliseconds at which it began."""
        last = self._elapsed()
        while self._read(seconds):
            last = self._elapsed()
        return last

    def press(self, key: str, showing: Callable[[bytes], object] | None = None) -> tuple[float, float]:
        """Milliseconds until the end of the first frame (or the first that `showing` accepts), and of the last."""
        self.settle(0)
        self._output.clear()
        self._start = perf_counter()
        os.write(self._descriptor, key.encode())
        first = self.wait_for(_FRAME_END)
        while showing and not showing(bytes(self._output.rpartition(_FRAME_END)[0])):
            if not self._read(_PATIENCE_SECONDS):
                raise click.ClickException(f"The effect of {key!r} was never painted: {self._output[-1500:]!r}")
            first = self._elapsed()
        return first, self.settle()

    def _elapsed(self) -> float:
        return (perf_counter() - self._start) * 1000

    def _read(self, seconds: float) -> bool:
        chunk = b""
        if select.select([self._descriptor], [], [], seconds)[0]:
            with suppress(OSError):  # the program has exited
                chunk = os.read(self._descriptor, 1 << 16)
        self._output += chunk
        if _ASKS_FOR_SYNC in self._output:
            self._output = self._output.replace(_ASKS_FOR_SYNC, b"")
            os.write(self._descriptor, _HAS_SYNC)
        return bool(chunk)


@contextmanager
def running(command: Sequence[str], environ: Mapping[str, str]) -> Iterator[Terminal]:
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (_ROWS, _COLUMNS))
    terminal = Terminal(ours)
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environ, start_new_session=True)
    os.close(theirs)
    try:
        yield terminal
    finally:
        process.kill()
        os.close(ours)
        process.wait()
