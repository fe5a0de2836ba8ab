"""Every path in `dsh-workbench/`, our folder in a DSH home, which the workbench and the bridge share."""

from pathlib import Path
from typing import NamedTuple

from dsh_workbench.engines.dsh.names import decode_name, encode_name


class SessionFiles(NamedTuple):
    """What we keep about one session."""

    folder: Path

    @property
    def strategy(self) -> Path:
        return self.folder / "strategy.json"

    @property
    def strategy_off(self) -> Path:
        """A marker that the session has no strategy, even if its parent has one."""
        return self.folder / "strategy.off"

    @property
    def tavern(self) -> Path:
        return self.folder / "tavern.json"

    @property
    def interlude_settings(self) -> Path:
        return self.folder / "interlude.json"

    @property
    def outbox(self) -> Path:
        return self.folder / "outbox.json"


class SharedFolder(NamedTuple):
    root: Path

    @property
    def sessions(self) -> Path:
        return self.root / "sessions"

    def session(self, session_id: str) -> SessionFiles:
        return SessionFiles(self.sessions / encode_name(session_id))

    @property
    def queues(self) -> Path:
        return self.root / "queue"

    def queue(self, session_id: str) -> Path:
        """A file for each job: `.json` while it waits, `.failed` once it cannot be written."""
        return self.queues / encode_name(session_id)

    def ids_with_waiting_jobs(self) -> list[str]:
        return sorted({decode_name(path.parent.name) for path in self.queues.glob("*/*.json")})

    def ids_with_files(self) -> set[str]:
        """The sessions that have, or have had, something for a fork to inherit."""
        return {decode_name(folder.name) for place in (self.sessions, self.queues) for folder in place.glob("*")}

    @property
    def bridges(self) -> Path:
        """A folder for each DSH process with the bridge, named by its pid."""
        return self.root / "bridges"

    @property
    def past_reports(self) -> Path:
        """The bridge's report on each release of DSH that has loaded it."""
        return self.root / "dsh"

    @property
    def unlisted(self) -> Path:
        """A note for each session that we made, until the bridge has listed it in DSH's browser."""
        return self.root / "unlisted"

    @property
    def staging(self) -> Path:
        """Where a log is built before it is renamed into place."""
        return self.root / "staging"

    @property
    def wake_up_flags(self) -> Path:
        """The bridge scans for due characters while this holds any file."""
        return self.root / "awake"

    def wake_up_flag(self, session_id: str) -> Path:
        return self.wake_up_flags / encode_name(session_id)

    @property
    def qq(self) -> Path:
        return self.root / "qq"

    @property
    def qq_switch(self) -> Path:
        """The channel is on while this file exists."""
        return self.qq / "on"

    @property
    def qq_settings(self) -> Path:
        return self.qq / "settings.json"

    @property
    def qq_state(self) -> Path:
        return self.qq / "ledger.json"

    @property
    def qq_connection(self) -> Path:
        return self.qq / "connection.json"

    @property
    def qq_owner_lock(self) -> Path:
        """Held by the one process that runs the channel."""
        return self.qq / "channel.lock"
