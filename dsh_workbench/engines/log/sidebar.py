"""DSH's cache of a session. It is the only place from which the browser's sidebar takes a title and a date."""

from contextlib import suppress

from dsh_workbench.engines.base.errors import MALFORMED
from dsh_workbench.engines.base.files import remove, replacing, retrying
from dsh_workbench.engines.base.jsontext import Json, dumps, loads
from dsh_workbench.engines.dsh.home import Home, Log
from dsh_workbench.engines.log.session import Session

_FILE_VERSION, _ROW_VERSION = 7, 1
_TITLE, _DATE = "title", "sessionListMetadata"


def keep_only_listing(log: Log, session: Session | None) -> None:
    """Keeps only the cached title and date. Once log rows are rewritten, whatever else DSH has cached is wrong."""
    path = log.home.cache_file(log.id)
    document = _load(log.home, log.id)
    if not document:
        remove(path)
        return
    rows = {name: row for name, row in document["record"]["rows"].items() if name in (_TITLE, _DATE)}
    fresh = _listing(session) if session else {}
    for name, row in fresh.items():
        version = rows.get(name, {}).get("ver", _ROW_VERSION)
        if version == _ROW_VERSION:  # a row of a later version has a shape that we cannot write, so it stays
            rows[name] = row
    with replacing(path) as file:
        file.write(dumps({**document, "record": {**document["record"], "rows": rows}}))


def add_listing(log: Log, session: Session) -> None:
    """Caches a title and date if DSH has none. If that fails, the session is "Untitled" until DSH opens it."""
    header, path = session.header, log.home.cache_file(log.id)
    identity: Json = {"formatVersion": header["version"], "inheritedEventCount": max(session.origin.seed_end, 0)}
    identity |= {name: value for name, value in header.items() if name in ("createdAt", "cwd", "isSeeded")}
    with suppress(OSError):
        if session.next_seq and not path.exists():
            with replacing(path) as file:
                record = {"identity": identity, "rows": _listing(session)}
                file.write(dumps({"version": _FILE_VERSION, "record": record}))


def listed_title(home: Home, session_id: str) -> object:
    document = _load(home, session_id)
    return document and document["record"]["rows"].get(_TITLE, {}).get("val")


def _listing(session: Session) -> Json:
    """The title and date rows. They claim seq 0, so that DSH checks both against the whole log when it opens it."""
    date = {"blank": not session.lifecycle.last_turn, "lastPromptAt": session.timeline.last_typed_at}
    values = {_TITLE: session.config.sidebar_title or None, _DATE: date}
    return {name: {"ver": _ROW_VERSION, "seq": 0, "val": value} for name, value in values.items()}


def _load(home: Home, session_id: str) -> Json | None:
    with suppress(OSError, *MALFORMED):
        document: Json = loads(retrying(home.cache_file(session_id).read_bytes))
        if all(isinstance(row, dict) for row in document["record"]["rows"].values()):
            return document
    return None
