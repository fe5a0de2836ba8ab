"""Gets every line that can be had out of a damaged file, going on past a corrupt frame."""

import mmap
from collections.abc import Iterator
from contextlib import suppress

import zstandard

from dsh_workbench.engines.base.files import open_to_read
from dsh_workbench.engines.dsh import limits
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log import frames


class Salvage:
    """Iterate for the lines, as often as needed. `corrupt_frames` and `is_torn` describe the latest pass."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self.corrupt_frames = 0
        self.is_torn = False

    def __iter__(self) -> Iterator[bytes]:
        self.corrupt_frames, self.is_torn = 0, False
        if self._log.in_database:
            yield from frames.read_lines(self._log)
            return
        if not self._log.path.stat().st_size:
            return
        with open_to_read(self._log.path) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if not self._log.compressed or data[:9] == b'{"type":"':  # also a plain log under the other name
                self.is_torn = data[-1:] != b"\n"
                yield from frames.read_lines(self._log, as_plain=True)
                return
            yield from self._lines(data)

    def _lines(self, data: mmap.mmap) -> Iterator[bytes]:
        decompressor = zstandard.ZstdDecompressor()
        start, rest, total, scraps = 0, b"", 0, 0
        while start < len(data):
            end = frames.frame_end(data, start)
            following = data.find(zstandard.FRAME_HEADER, start + 1)
            is_sound = False
            with suppress(zstandard.ZstdError):
                for chunk in decompressor.read_to_iter(data[start:end], write_size=1 << 20):
                    *lines, rest = (rest + chunk).split(b"\n")
                    total += len(chunk)
                    if len(rest) > limits.MAX_ROW_BYTES or total > limits.MAX_LOG_BYTES:
                        raise limits.too_large()
                    scraps += sum(len(line) < limits.SCRAP_BYTES for line in lines)
                    if scraps > limits.MAX_SCRAPS:
                        raise limits.only_scraps()
                    yield from (line + b"\n" for line in lines)
                is_sound = end is not None and end <= len(data)
            if is_sound and end:
                start = end
                continue
            # With no frame after it, this is a last write that never finished: cut short, or left as zeros.
            self.is_torn = following < 0 and (end is None or end > len(data))
            if not self.is_torn:
                self.corrupt_frames += 1
            start = following if following >= 0 else len(data)
            rest = b""
        self.is_torn |= bool(rest)
