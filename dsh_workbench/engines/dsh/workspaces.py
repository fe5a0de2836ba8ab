"""The workspaces of DSH's browser: which sessions are archived, and where a session that we made is listed.

A running DSH holds the registry in memory and writes it out whole, which can undo our entry. So each new session also
leaves a note. The bridge lists it through DSH itself and deletes the note; until then we put the entry back.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from dsh_workbench.engines.base.errors import MALFORMED, Refusal
from dsh_workbench.engines.base.files import load_record, remove, replacing, retrying, save_record
from dsh_workbench.engines.base.jsontext import dumps, loads
from dsh_workbench.engines.base.paths import link_target
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.dsh.names import encode_name
from dsh_workbench.engines.dsh.presence import live_reports

_NOTE_SECONDS = 30 * 86_400


class Note(msgspec.Struct, frozen=True):
    session: str
    beside: str | None
    """The session whose workspace the new one joins. If that session is in none, it joins the workspace at `cwd`."""
    cwd: str | None


def archived_ids(home: Home) -> set[str]:
    with suppress(OSError, *MALFORMED):
        return set(_registry(home)["global"]["archivedSessionIds"])
    return set()


def list_session(home: Home, note: Note) -> None:
    """Does nothing if there is no registry yet: when DSH creates one, it lists every session by itself."""
    with suppress(Refusal):  # then the browser shows it outside the workspaces
        if home.workspace_file.exists():
            save_record(home.shared.unlisted / f"{encode_name(note.session)}.json", note)
            list_noted_sessions(home)


def list_noted_sessions(home: Home) -> None:
    paths = sorted(home.shared.unlisted.glob("*.json"))
    if not paths or any("workspaces" in report.abilities for report in live_reports(home)):
        return
    with suppress(Refusal, OSError, *MALFORMED):  # a registry in a shape that we do not know is left to the bridge
        registry, is_changed = _registry(home), False
        for path in paths:
            note = load_record(path, Note)
            if note and home.folder_for(note.session, note.cwd).exists() and _age(path) < _NOTE_SECONDS:
                is_changed |= _add(list(registry["tables"]["workspaces"].values()), note)
            else:
                remove(path)
        if is_changed:
            with replacing(link_target(home.workspace_file)) as file:
                file.write(dumps(registry, indent=2) + b"\n")


def _add(workspaces: list[Any], note: Note) -> bool:
    if any(note.session in workspace["sessionIds"] for workspace in workspaces):
        return False
    fitting = [workspace for workspace in workspaces if note.beside in workspace["sessionIds"]]
    fitting += [workspace for workspace in workspaces if note.cwd and workspace.get("path") == note.cwd]
    if fitting:
        fitting[0]["sessionIds"].insert(0, note.session)
    return bool(fitting)


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def _registry(home: Home) -> Any:
    return loads(retrying(home.workspace_file.read_bytes))
