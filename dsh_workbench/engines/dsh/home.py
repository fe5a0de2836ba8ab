"""Where a DSH home keeps its sessions."""

import os
import re
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.paths import plain, without_length_limit
from dsh_workbench.engines.dsh.names import decode_name, encode_name
from dsh_workbench.engines.dsh.shared_folder import SharedFolder

FORMAT = 4
_LOG_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl(\.zstd)?")
_LOGS_SAMPLED = 24
_IN_DATABASE = "session.sqlite"
"""No file has this name. It stands for a session in the database, so that nothing can open the stale log by mistake."""


@dataclass(frozen=True)
class Log:
    path: Path
    home: "Home"

    @property
    def id(self) -> str:
        return decode_name(self.path.parent.name)

    @property
    def compressed(self) -> bool:
        return self.path.suffix in (".zstd", ".zst") and not self.in_database

    @property
    def in_home(self) -> bool:
        is_named_so = self.path.name == _IN_DATABASE or _LOG_NAME.fullmatch(self.path.name) is not None
        return is_named_so and self.path.parents[2:3] == (self.home.sessions,)

    @property
    def in_database(self) -> bool:
        """Asked afresh each time, as DSH can take a session into its database while we have its log open."""
        return (self.path.name == _IN_DATABASE or self.home.has_imported(self.id)) and self.in_home

    @property
    def file(self) -> Path:
        """The file that holds its rows."""
        return self.home.database if self.in_database else self.path

    @property
    def named_format(self) -> int:
        match = _LOG_NAME.fullmatch(self.path.name)
        if not match or self.in_database:
            return FORMAT
        return int(match[1] or 0)

    @property
    def key(self) -> str:
        """A file name for what we store about this session; homes may share ids."""
        place = self.path.parent if self.in_home else self.path
        return f"{encode_name(self.id)[:120]}-{zlib.crc32(os.fsencode(plain(place))):08x}"

    @property
    def lock_path(self) -> Path:
        return self.path.with_name("session.lock")


@dataclass(frozen=True)
class Home:
    root: Path
    as_given: Path | None = field(default=None, compare=False)
    """`root` with its links unresolved. On Windows, DSH names a lock after this spelling."""

    @classmethod
    def at(cls, path: Path) -> "Home":
        return cls(Path(plain(path.resolve())), Path(os.path.abspath(plain(path))))

    @cached_property
    def _disk(self) -> Path:
        return without_length_limit(self.root)

    @cached_property
    def sessions(self) -> Path:
        return self._disk / "sessions"

    @cached_property
    def database(self) -> Path:
        """Where a DSH that is set up for SQLite keeps each session that it has opened."""
        return self.sessions / ".segments" / "sessions.sqlite"

    def has_imported(self, session_id: str) -> bool:
        """DSH keeps a small file beside its database for each session in it."""
        folder = os.path.dirname(self.database)
        if not os.path.isdir(folder):
            return False
        from hashlib import sha256  # 3 ms to import, and few homes have a database

        digest = sha256(session_id.encode(errors="replace")).hexdigest()
        return os.path.exists(os.path.join(folder, f"{digest}.json"))

    @property
    def workspace_file(self) -> Path:
        return self._disk / "storages" / "workspace.json"

    @cached_property
    def shared(self) -> SharedFolder:
        return SharedFolder(self._disk / "dsh-workbench")

    @property
    def bridge_module(self) -> Path:
        """Only a file under `profiles/` can import DSH's packages."""
        return self.root / "profiles" / ".dsh-workbench" / "bridge.mjs"

    def interlude_file(self, session_id: str) -> Path:
        """dsh-hds-interlude's state for a session, under that plugin's name for it."""
        name = re.sub(r"[^A-Za-z0-9._-]", lambda match: "__" if match[0] > "\uffff" else "_", session_id)
        return self._disk / "hds-interlude" / f"{name[:120] or 'default'}.json"

    def cache_file(self, session_id: str) -> Path:
        return self._disk / "storages/session_projcache/sessions" / f"{encode_name(session_id)}.json"

    def folder_for(self, session_id: str, cwd: str | None) -> Path:
        workspace = "_no-cwd"
        if cwd is not None:
            name = encode_name(re.sub(r"[/\\:]+", "-", cwd)).lstrip("-") or "root"
            workspace = f"--{name[:251]}--"
        return self.sessions / workspace / encode_name(session_id)

    def logs(self) -> list[Log]:
        return self._logs_named("")

    def keeps_compressed_logs(self) -> bool:
        """Whether most of the home's logs, stale ones included, are compressed. A tie gives DSH's default: yes."""
        names = (_LOG_NAME.fullmatch(path.name) for path in self.sessions.glob("*/*/session*"))
        kinds = [bool(name[2]) for name in islice(filter(None, names), _LOGS_SAMPLED)]
        return kinds.count(True) >= kinds.count(False)

    def find(self, reference: str) -> Log:
        """The log that an id, a unique prefix of one, or a path names."""
        matches = self._logs_named(encode_name(reference)) if reference else []
        exact = [log for log in matches if log.id == reference]
        if not exact:
            path = Path(os.path.abspath(os.path.expanduser(reference)))
            if log := self._log_at(path):
                return log
        logs = exact or matches
        if len(logs) > 1:
            names = ", ".join(sorted(plain(log.path) if exact else log.id for log in logs)[:6])
            raise Refusal(
                Code.AMBIGUOUS,
                phrase("“{name}” matches {count} sessions: {names}.", name=reference, count=len(logs), names=names),
                phrase("Give more of the id, or the log's path."),
            )
        if not logs:
            raise Refusal(
                Code.NOT_FOUND,
                phrase("There is no session “{name}” in {home}.", name=reference, home=str(self.root)),
                phrase("`dsh-workbench list` shows the ids; --home picks another home."),
            )
        return logs[0]

    def _logs_named(self, start: str) -> list[Log]:
        """DSH leaves a session's log behind, stale, once it has taken the session into its database."""
        folders = [folder for folder in self.sessions.glob("*/*") if folder.name.startswith(start)]
        stored: dict[str, Path] = {}
        if os.path.isdir(self.database.parent):
            from dsh_workbench.engines.dsh.database import stored_sessions  # 4 ms, and few homes need it

            folders = [folder for folder in folders if folder.parent != self.database.parent]
            places = (self.folder_for(session_id, cwd) for session_id, cwd in stored_sessions(self.database).items())
            stored = {folder.name: folder for folder in places if folder.name.startswith(start)}
            stored |= {folder.name: folder for folder in folders if folder.name in stored}
        files = (self._log_in(folder) for folder in folders if folder.name not in stored)
        return [*filter(None, files), *(Log(folder / _IN_DATABASE, self) for folder in stored.values())]

    def _log_in(self, folder: Path) -> Log | None:
        """The log of the newest format in a session's folder."""
        try:
            names = [match for name in os.listdir(folder) if (match := _LOG_NAME.fullmatch(name))]
        except OSError:  # a folder that cannot be listed is shown, and reading it then says why
            return Log(folder / f"session.v{FORMAT}.jsonl.zstd", self) if os.path.isdir(folder) else None
        newest = max(names, key=lambda match: (int(match[1] or 0), bool(match[2])), default=None)
        return Log(folder / newest[0], self) if newest else None

    def _log_at(self, path: Path) -> Log | None:
        path = without_length_limit(path)
        if os.path.isdir(path) and (inside := self._log_in(path)):
            path = inside.path
        if not os.path.isfile(path):
            return None
        above = path.parents[2:3]
        if not above or above[0].name != "sessions":
            return Log(path, self)
        home = Home.at(above[0].parent)
        if _LOG_NAME.fullmatch(path.name):
            for log in home._logs_named(path.parent.name):
                if log.in_database and log.path.parent.name == path.parent.name:
                    return log
        return Log(home.sessions / path.relative_to(above[0]), home)
