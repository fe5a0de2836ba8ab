"""Follows a log that DSH is writing, reading only what was added."""

from dsh_workbench.engines.calibration import calibrate
from dsh_workbench.engines.log import frames, rules
from dsh_workbench.engines.log.home import Log
from dsh_workbench.engines.log.reader import fold_lines
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.refusal import refusing_os_errors, say


class Follower:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._session: Session | None = None
        self._inode = self._offset = 0
        self.new_lines: list[bytes] = []
        """What the last `catch_up` added to the session that the one before returned."""

    def catch_up(self, progress: frames.Progress | None = None) -> Session:
        """The same session, grown; or a new one if the file was replaced. An open turn stays open."""
        session, self._session, self.new_lines = self._session, None, []  # None, should the reading fail halfway
        with refusing_os_errors("unreadable", self._log.path, say("Check that the file is there and yours to read.")):
            inode, end = self._log.path.stat().st_ino, frames.whole_length(self._log)[0]
        if session is None or inode != self._inode or end < self._offset:
            lines = frames.read_lines(self._log, progress, range(end))
            session = Session(self._log, rules.parse_header(next(lines, b"")), is_live=True)
        else:
            self.new_lines = list(frames.read_lines(self._log, part=range(self._offset, end)))
            lines = iter(self.new_lines)
        for line in lines:
            session.feed(line)
        self._session, self._inode, self._offset = session, inode, end
        return session

    def read(self, progress: frames.Progress | None = None) -> Session:
        """What `read_session` would give, as a copy that later rows leave alone."""
        session = self.catch_up(progress).copy()
        session.is_live = False
        fold_lines(session, ())
        calibrate(session)
        return session
