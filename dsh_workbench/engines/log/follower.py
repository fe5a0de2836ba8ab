"""Follows a log that DSH is writing, reading only what was added."""

import sys

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import phrase, refusing_os_errors
from dsh_workbench.engines.base.files import open_to_read
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log import frames, rules
from dsh_workbench.engines.log.calibration import calibrate
from dsh_workbench.engines.log.reader import fold_lines
from dsh_workbench.engines.log.session import Session

_COMPARED_BYTES = 4096


class Follower:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._session: Session | None = None
        self._inode = self._offset = 0
        self._was_in_database = False
        self._last_bytes = b""
        self.new_lines: list[bytes] = []
        """The rows that the last `catch_up` added. Empty if it had to read the log afresh."""

    def catch_up(self, progress: frames.Progress | None = None) -> Session:
        """The same session, grown; or a new one if the file was replaced. An open turn stays open."""
        session = self._session
        self._session = None  # so that a reading which fails halfway is not continued
        self.new_lines = []
        is_continued, part = self._unread_part(session)
        lines = frames.read_lines(self._log, None if is_continued else progress, part)
        if session and is_continued:
            self.new_lines = list(lines)
            lines = iter(self.new_lines)
        else:
            session = Session(self._log, rules.parse_header(next(lines, b"")), is_live=True)
        for line in lines:
            session.feed(line)
        self._session = session
        return session

    def _unread_part(self, session: Session | None) -> tuple[bool, range | None]:
        """Whether `session` can be continued, and what to read."""
        if self._log.in_database:
            # The file may have been rewritten between our last look and DSH's import.
            was_in_database = self._was_in_database
            self._was_in_database = True
            if session and was_in_database:
                return True, range(session.next_seq, sys.maxsize)
            return False, None
        way_out = phrase("Check that the file is there and yours to read.")
        with refusing_os_errors(Code.UNREADABLE, self._log.path, way_out):
            inode = self._log.path.stat().st_ino
            end, _size = frames.whole_length(self._log)
            # The inode is not enough: `cp` keeps it, and a file that is replaced twice often gets its old one back.
            is_same = inode == self._inode and self._bytes_before(self._offset) == self._last_bytes
            self._last_bytes = self._bytes_before(end)
        is_continued = session is not None and is_same and end >= self._offset
        part = range(self._offset if is_continued else 0, end)
        self._inode, self._offset = inode, end
        return is_continued, part

    def _bytes_before(self, offset: int) -> bytes:
        with open_to_read(self._log.path) as file:
            start = file.seek(max(offset - _COMPARED_BYTES, 0))
            return file.read(offset - start)

    def read(self, progress: frames.Progress | None = None) -> Session:
        """What `read_session` would give, as a copy that later rows leave alone."""
        session = self.catch_up(progress).copy()
        session.is_live = False
        fold_lines(session, ())
        calibrate(session)
        return session
