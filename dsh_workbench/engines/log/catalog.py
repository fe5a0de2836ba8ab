"""The list of a home's sessions. Reading every log is slow, so what was learned is cached until its file changes."""

import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Literal

import msgspec

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Phrase, Refusal, StoredPhrase
from dsh_workbench.engines.base.files import load_record, save_record
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.parallel import for_each_log
from dsh_workbench.engines.log.reader import read_header, read_session
from dsh_workbench.engines.log.rescue_id import rescue_id
from dsh_workbench.engines.log.unknown import names_to_report
from dsh_workbench.engines.messages.tokens import request_tokens
from dsh_workbench.engines.messages.types import Header

State = Literal["free", "held", "archived", "damaged", "rescued", "newer", "unreadable"]
_CACHE_VERSION = 2
"""Raise it when reading can judge an unchanged log differently."""


class Facts(msgspec.Struct, frozen=True):
    """What a log says about its session."""

    signature: tuple[int, int, int] = (0, 0, 0)
    """The log's size and modification time, and its folder's time, when it was read. Zeros if only its header was."""
    title: str = ""
    cwd: str | None = None
    model: str = ""
    parent: str | None = None
    """The session that a subagent works for."""
    tokens: int | None = None
    last_event: int = 0
    stored_bytes: int = 0
    """The session's size, if it is in the database."""
    unknown: list[str] = []
    problem: StoredPhrase | None = None
    is_too_new: bool = False
    """Whether the problem is only that a later DSH wrote the log."""
    could_not_open: bool = False
    """Facts with this set are not cached, as the file may open next time."""
    rescue_id: str | None = None
    """For a log with a problem, the id that the doctor's branch of it has, or would have."""


class Entry(msgspec.Struct, frozen=True):
    log: Log
    facts: Facts
    signature: tuple[int, int, int]

    @property
    def size(self) -> int:
        return self.signature[0] or self.facts.stored_bytes

    @property
    def is_read(self) -> bool:
        return self.facts.signature == self.signature

    @property
    def updated(self) -> int:
        if self.is_read and self.facts.last_event:
            return self.facts.last_event
        return (self.signature[1] or _changed_at(self.log)) // 1_000_000

    def state(self, is_held: bool, is_rescued: bool, is_archived: bool) -> State:
        facts = self.facts
        if not facts.problem:
            if is_archived:
                return "archived"
            return "held" if is_held else "free"
        if is_rescued:
            return "rescued"
        if facts.is_too_new:
            return "newer"
        return "unreadable" if facts.could_not_open else "damaged"

    @property
    def problem(self) -> Phrase | None:
        return Phrase(*self.facts.problem) if self.facts.problem else None


class _Cache(msgspec.Struct):
    sessions: dict[str, Facts] = {}


class Catalog:
    def __init__(self, env: Environment) -> None:
        self._home = env.home
        self._path = env.cache_folder / f"sessions-{zlib.crc32(os.fsencode(env.home.root)):08x}.json"
        self._known: dict[str, Facts] = {}
        self._changed = False
        with suppress(Refusal):
            self._known = (load_record(self._path, _Cache, _CACHE_VERSION) or _Cache()).sessions

    def list_from_headers(self) -> list[Entry]:
        """Every session, newest first, without reading past any header."""
        return self._entries(_header_facts)

    def read(self, entry: Entry, progress: frames.Progress | None = None) -> Entry:
        return entry if entry.is_read else self._learn(entry, _read_facts(entry.log, progress))

    def read_all(self) -> list[Entry]:
        entries = self._entries(lambda _log: Facts())
        unread = [entry for entry in entries if not entry.is_read]
        facts = for_each_log(_read_facts, [entry.log for entry in unread])
        learned = list(map(self._learn, unread, facts))
        self.save()
        return newest_first([*(entry for entry in entries if entry.is_read), *learned])

    def _entries(self, first_facts: Callable[[Log], Facts]) -> list[Entry]:
        entries = []
        for log in self._home.logs():
            with suppress(FileNotFoundError):  # deleted meanwhile
                signature = _signature(log)
                entries.append(Entry(log, self._known.get(str(log.path)) or first_facts(log), signature))
        self._known = {str(entry.log.path): entry.facts for entry in entries}
        return newest_first(entries)

    def _learn(self, entry: Entry, facts: Facts) -> Entry:
        """A log that has become unreadable keeps the name by which the user knows it."""
        title, model = facts.title or entry.facts.title, facts.model or entry.facts.model
        facts = msgspec.structs.replace(facts, signature=entry.signature, title=title, model=model)
        self._known[str(entry.log.path)] = facts
        self._changed = True
        return Entry(entry.log, facts, entry.signature)

    def save(self) -> None:
        if self._changed:
            self._changed = False
            with suppress(Refusal):  # only a cache
                lasting = {path: facts for path, facts in self._known.copy().items() if not facts.could_not_open}
                save_record(self._path, _Cache(lasting), _CACHE_VERSION)


def _signature(log: Log) -> tuple[int, int, int]:
    try:
        size, changed_at, count = frames.change_stamp(log)
        if log.in_database:
            return 0, 0, count or -1
        # The folder's time changes when a stray copy of the log comes or goes.
        return size, changed_at, log.path.parent.stat().st_mtime_ns
    except FileNotFoundError:
        raise
    except OSError:  # reading it says why
        return 0, 0, -1


def _changed_at(log: Log) -> int:
    with suppress(OSError):
        return log.file.stat().st_mtime_ns
    return 0


def newest_first(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (-entry.updated, entry.log.id))


def rescued_logs(entries: Sequence[Entry]) -> set[Log]:
    ids = {entry.log.id for entry in entries}
    return {entry.log for entry in entries if entry.facts.rescue_id in ids}


def as_tree(entries: Iterable[Entry], query: str = "") -> list[tuple[Entry, int]]:
    """The entries that hold every word of `query`, each with its depth: subagents go under their parent."""
    words = query.casefold().split()
    matches = [entry for entry in entries if all(word in _searched_text(entry) for word in words)]
    ids = {entry.log.id for entry in matches}
    children: dict[str | None, list[Entry]] = {}
    for entry in matches:
        parent = entry.facts.parent if entry.facts.parent in ids else None
        children.setdefault(parent, []).append(entry)
    tree: list[tuple[Entry, int]] = []
    while children:  # more than once only if parents form a loop
        roots = children.pop(None if None in children else next(iter(children)))
        stack = [(entry, 0) for entry in reversed(roots)]
        while stack:
            entry, depth = stack.pop()
            tree.append((entry, depth))
            stack += [(child, depth + 1) for child in reversed(children.pop(entry.log.id, []))]
    return tree


def _searched_text(entry: Entry) -> str:
    return f"{entry.facts.title} {entry.log.id} {entry.facts.cwd or ''} {entry.facts.model}".casefold()


def _read_facts(log: Log, progress: frames.Progress | None = None) -> Facts:
    try:
        session = read_session(log, progress)
    except Refusal as refusal:
        facts = msgspec.structs.replace(_header_facts(log), problem=refusal.cause.stored(), rescue_id=_rescue_id(log))
        return msgspec.structs.replace(
            facts, is_too_new=refusal.code == Code.NEW_FORMAT, could_not_open=refusal.code == Code.UNREADABLE
        )
    return msgspec.structs.replace(
        _facts_of(session.header),
        title=session.title,
        model=session.config.model,
        tokens=request_tokens(session.context, session.config),
        last_event=session.last_time,
        stored_bytes=_stored_bytes(log),
        unknown=names_to_report(session.unknown),
        problem=session.problems[0].cause.stored() if session.problems else None,
        rescue_id=_rescue_id(log) if session.problems else None,
    )


def _stored_bytes(log: Log) -> int:
    if log.in_database:
        from dsh_workbench.engines.dsh.database import stored_bytes  # 4 ms, and few homes need it

        with suppress(Refusal):
            return stored_bytes(log.file, log.id)
    return 0


def _rescue_id(log: Log) -> str | None:
    with suppress(OSError):
        return rescue_id(log) if log.file.is_file() else None  # a pipe or a device has no end
    return None


def _header_facts(log: Log) -> Facts:
    try:
        return _facts_of(read_header(log).header)
    except Refusal:
        return Facts()


def _facts_of(header: Header) -> Facts:
    return Facts(cwd=header.get("cwd"), parent=header.get("parentSession") if "origin" in header else None)
