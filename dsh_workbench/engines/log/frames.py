"""A log as bytes: lines in a chain of Zstandard frames, or in a plain file."""

import io
import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, BinaryIO

import zstandard

from dsh_workbench.engines.base import forking
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import damaged, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import open_to_read
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.dsh.limits import (
    MAX_LOG_BYTES,
    MAX_ROW_BRACKETS,
    MAX_ROW_BYTES,
    MAX_SCRAPS,
    SCRAP_BYTES,
    only_scraps,
    too_intricate,
    too_large,
)

_FRAME_BYTES = 1 << 20
_WORTH_A_PROCESS = 1 << 20
_PROGRESS_BYTES = 4 << 20

Progress = Callable[[float], None]
"""Told the share read so far. It may raise to stop the reading."""


def read_lines(
    log: Log, progress: Progress | None = None, part: range | None = None, ahead: bool = False, as_plain: bool = False
) -> Iterator[bytes]:
    """Each whole line with its newline, header first. Like DSH, leaves out a last line that is cut short.

    `part` limits the reading to those bytes of the file, which must be whole frames; in a database, to the seqs
    from its start on. `ahead` says that every line is wanted, so that a second core may start on them.
    """
    if log.in_database:
        from dsh_workbench.engines.dsh import database  # 4 ms, and few homes need it

        return database.read_lines(log.file, log.id, progress, -1 if part is None else part.start)
    return _file_lines(log, progress, part, ahead, as_plain)


def _file_lines(
    log: Log, progress: Progress | None, part: range | None, ahead: bool, as_plain: bool
) -> Iterator[bytes]:
    way_out = phrase("Check that the file is there and yours to read.")
    with refusing_os_errors(Code.UNREADABLE, log.path, way_out), open_to_read(log.path) as file:
        size = os.fstat(file.fileno()).st_size
        source: BinaryIO = file if part is None else io.BufferedReader(_Part(file, part))
        total = checkpoint = scraps = 0
        try:
            is_plain = as_plain or not log.compressed
            opened = source if is_plain else _decompressed(source, ahead and size > _WORTH_A_PROCESS)
            with opened as stream:
                for line in iter(partial(stream.readline, MAX_ROW_BYTES), b""):
                    length = len(line)
                    total += length
                    if length < SCRAP_BYTES:
                        scraps += 1
                        if scraps > MAX_SCRAPS:
                            raise only_scraps()
                    if total > checkpoint:
                        checkpoint = total + _PROGRESS_BYTES
                        if total > MAX_LOG_BYTES or length == MAX_ROW_BYTES:
                            raise too_large()
                        if length > MAX_ROW_BRACKETS and line.count(b"[") + line.count(b"{") > MAX_ROW_BRACKETS:
                            raise too_intricate()
                        if progress:
                            progress(min(file.tell() / size, 1))
                    if line[-1] == 10:  # a newline
                        yield line
        except (zstandard.ZstdError, ChildProcessError) as error:
            raise damaged("A compressed frame is corrupt ({reason}).", reason=str(error)) from error


def _decompressed(source: BinaryIO, ahead: bool) -> AbstractContextManager[BinaryIO]:
    frames = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True, closefd=False)
    return forking.read_ahead(frames) if ahead and forking.is_available() else io.BufferedReader(frames, 1 << 18)


class _Part(io.RawIOBase):
    def __init__(self, file: io.BufferedReader, part: range) -> None:
        self._file, self._stop = file, part.stop
        file.seek(part.start)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._file.readinto(memoryview(buffer)[: self._stop - self._file.tell()])


def has_torn_tail(log: Log) -> bool:
    """Whether the file stops in the middle of a write."""
    if log.in_database:
        return False
    whole, size = whole_length(log)
    return whole < size


def change_stamp(log: Log) -> tuple[int, int, int]:
    """Differs whenever the log does: its size, its modification time and its inode, or only a count of rows."""
    if log.in_database:
        from dsh_workbench.engines.dsh.database import row_count  # 4 ms, and few homes need it

        return 0, 0, row_count(log.file, log.id)
    status = log.path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ino


def whole_length(log: Log) -> tuple[int, int]:
    """Where the last complete write ends, and where the file does."""
    if not log.path.stat().st_size:  # an empty file cannot be mapped
        return 0, 0
    with open_to_read(log.path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if not log.compressed:
            return data.rfind(b"\n") + 1, len(data)
        # The magic number can also occur inside a frame, so a frame must end where the file does or another begins.
        start = len(data)
        while (start := data.rfind(zstandard.FRAME_HEADER, 0, start)) >= 0:
            end = frame_end(data, start)
            if end and end <= len(data) and zstandard.FRAME_HEADER.startswith(data[end : end + 4]):
                return end, len(data)
        return 0, len(data)


def tails(log: Log) -> list[range]:
    """Byte ranges that run to the end of a compressed file, shortest first. Each starts at a frame's magic number."""
    size = log.path.stat().st_size if log.compressed else 0
    if not size:
        return []
    with open_to_read(log.path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        starts = [data.find(zstandard.FRAME_HEADER, size - (size >> halvings)) for halvings in range(8, 0, -1)]
    return [range(start, size) for start in starts if start > 0]


def first_frame_is(log: Log, header: bytes) -> bool:
    with open_to_read(log.path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end = frame_end(data, 0)
        if end is None or end > len(header) + 1024:
            return False
        return zstandard.ZstdDecompressor().stream_reader(data[:end]).read(len(header) + 1) == header


def frame_end(data: mmap.mmap, start: int) -> int | None:
    """Walks the block headers of the frame at `start`, as RFC 8878 lays them out."""
    head = data[start : start + 18]
    try:
        at = start + zstandard.frame_header_size(head)
        checksum = 4 if zstandard.get_frame_parameters(head).has_checksum else 0
    except zstandard.ZstdError:
        return None
    while at + 3 <= len(data):
        block = int.from_bytes(data[at : at + 3], "little")
        is_run = (block >> 1) & 3 == 1  # one byte, repeated
        at += 3 + (1 if is_run else block >> 3)
        if block & 1:  # the frame's last block
            return at + checksum
    return None


def write_log(file: BinaryIO, lines: Iterable[bytes], compressed: bool) -> None:
    rest = iter(lines)
    write_rows(file, [next(rest)], compressed)  # DSH wants the header alone in the first frame
    write_rows(file, rest, compressed)


def write_rows(file: BinaryIO, lines: Iterable[bytes], compressed: bool) -> None:
    if not compressed:
        file.writelines(lines)
        return
    compressor = zstandard.ZstdCompressor(write_checksum=True, write_content_size=False)
    frame = bytearray()
    for line in lines:
        frame += line
        if len(frame) >= _FRAME_BYTES:
            file.write(compressor.compress(frame))
            frame.clear()
    if frame:
        file.write(compressor.compress(frame))
