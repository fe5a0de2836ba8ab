"""Where a DSH home keeps its sessions."""

import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from dsh_workbench.engines.refusal import Refusal, say

FORMAT = 4
_LOG_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl(\.zstd)?")


def encode_name(text: str) -> str:
    """DSH's folder name for any text. It never holds a separator and is never `.` or `..`."""

    def escape(match: re.Match[str]) -> str:
        return "~" + match[0].encode("utf-16-be", "surrogatepass").hex("~", 2).upper()

    return re.sub(r"^\.\.?$|[^A-Za-z0-9._-]", escape, text)


def decode_name(name: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        return bytes.fromhex(match[0].replace("~", "")).decode("utf-16-be", "surrogatepass")

    return re.sub(r"(?:~[0-9A-F]{4})+", unescape, name)


@dataclass(frozen=True)
class Log:
    path: Path
    home: "Home"

    @property
    def id(self) -> str:
        return decode_name(self.path.parent.name)

    @property
    def compressed(self) -> bool:
        return self.path.suffix in (".zstd", ".zst")

    @property
    def in_home(self) -> bool:
        return _LOG_NAME.fullmatch(self.path.name) is not None and self.path.parents[2:3] == (self.home.sessions,)

    @property
    def named_format(self) -> int:
        match = _LOG_NAME.fullmatch(self.path.name)
        return int(match[1] or 0) if match else FORMAT

    @property
    def key(self) -> str:
        """A file name for what we store about this session; homes may share ids."""
        place = self.path.parent if self.in_home else self.path
        return f"{encode_name(self.id)[:120]}-{zlib.crc32(os.fsencode(place)):08x}"

    @property
    def lock_path(self) -> Path:
        return self.path.with_name("session.lock")


@dataclass(frozen=True)
class Home:
    root: Path

    @property
    def sessions(self) -> Path:
        return self.root / "sessions"

    @property
    def shared(self) -> Path:
        """Our own folder in the home."""
        return self.root / "dsh-workbench"

    @property
    def bridge_module(self) -> Path:
        """Only a file under `profiles/` can import DSH's packages."""
        return self.root / "profiles" / ".dsh-workbench" / "bridge.mjs"

    def interlude_file(self, session_id: str) -> Path:
        """dsh-hds-interlude's state for a session, under that plugin's name for it."""
        name = re.sub(r"[^A-Za-z0-9._-]", lambda match: "__" if match[0] > "\uffff" else "_", session_id)
        return self.root / "hds-interlude" / f"{name[:120] or 'default'}.json"

    def state_folder(self, session_id: str) -> Path:
        """What we keep about one session for the bridge to see."""
        return self.shared / "sessions" / encode_name(session_id)

    def cache_file(self, session_id: str) -> Path:
        return self.root / "storages/session_projcache/sessions" / f"{encode_name(session_id)}.json"

    def folder_for(self, session_id: str, cwd: str | None) -> Path:
        workspace = "_no-cwd"
        if cwd is not None:
            name = encode_name(re.sub(r"[/\\:]+", "-", cwd)).lstrip("-") or "root"
            workspace = f"--{name[:251]}--"
        return self.sessions / workspace / encode_name(session_id)

    def logs(self) -> list[Log]:
        return [log for folder in self._folders() if (log := self._log_in(folder))]

    def find(self, reference: str) -> Log:
        """The log that an id, a unique prefix of one, or a path names."""
        name = encode_name(reference)
        folders = [folder for folder in self._folders() if name and folder.name.startswith(name)]
        exact = [log for folder in folders if folder.name == name and (log := self._log_in(folder))]
        if not exact and (log := self._log_at(Path(os.path.abspath(os.path.expanduser(reference))))):
            return log
        logs = exact or [log for folder in folders if (log := self._log_in(folder))]
        if len(logs) > 1:
            names = ", ".join(sorted(str(log.path) if exact else log.id for log in logs)[:6])
            raise Refusal(
                "ambiguous",
                say("“{name}” matches {count} sessions: {names}.", name=reference, count=len(logs), names=names),
                say("Give more of the id, or the log's path."),
            )
        if not logs:
            raise Refusal(
                "not-found",
                say("There is no session “{name}” in {home}.", name=reference, home=str(self.root)),
                say("`dsh-workbench list` shows the ids; --home picks another home."),
            )
        return logs[0]

    def _folders(self) -> list[Path]:
        return list(self.sessions.glob("*/*"))

    def _log_in(self, folder: Path) -> Log | None:
        """The newest generation in a session's folder."""
        try:
            names = [match for name in os.listdir(folder) if (match := _LOG_NAME.fullmatch(name))]
        except OSError:
            return None
        newest = max(names, key=lambda match: (int(match[1] or 0), bool(match[2])), default=None)
        return Log(folder / newest[0], self) if newest else None

    def _log_at(self, path: Path) -> Log | None:
        if os.path.isdir(path) and (inside := self._log_in(path)):
            path = inside.path
        if not os.path.isfile(path):
            return None
        above = path.parents[2:3]
        if above and above[0].name == "sessions":
            home = Home(above[0].parent.resolve())
            return Log(home.sessions / path.relative_to(above[0]), home)
        return Log(path, self)
