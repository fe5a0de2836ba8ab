"""Which session a fork came from. Since 0.2.3 a fork's header may not say, so it is told from the rows copied."""

from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from dsh_workbench.engines.jsontext import loads
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.home import Log, decode_name
from dsh_workbench.engines.log.origin import ForkPoint
from dsh_workbench.engines.log.reader import read_header, read_session
from dsh_workbench.engines.log.session import MALFORMED, Session
from dsh_workbench.engines.refusal import Refusal, say


class Ancestor(NamedTuple):
    id: str
    forked_at: int
    """When the fork, or the fork that it descends from, left this session."""


def names_no_parent(session: Session) -> bool:
    return bool(session.header.get("isSeeded")) and "parentSession" not in session.header


def parent_of(session: Session, also_consider: str | None = None) -> str | None:
    ancestor = nearest_ancestor(session, also_consider)
    return ancestor.id if ancestor else None


def nearest_ancestor(session: Session, also_consider: str | None = None) -> Ancestor | None:
    """For a fork that names none, only one with something to pass on is looked for, and `also_consider`."""
    named = session.header.get("parentSession")
    if names_no_parent(session):
        folders = (folder for place in ("sessions", "queue") for folder in session.log.home.shared.glob(f"{place}/*"))
        candidates = frozenset(filter(None, (also_consider, *(decode_name(folder.name) for folder in folders))))
        points = session.origin.fork_points
        if found := _latest_writer(session.log, points, candidates - {session.id}):
            writer, point = found
            return Ancestor(writer, session.header["createdAt"] if point == points[-1] else point.forked_at)
        named = session.origin.last_delivered_as
    return Ancestor(named, session.header.get("createdAt", 0)) if named else None


def is_fork_of(log: Log, parent: Session) -> bool:
    fork = read_header(log)
    if names_no_parent(fork):
        if not _share_workspace(log, parent.log) or fork.header["createdAt"] < parent.header.get("createdAt", 0):
            return False
        fork = read_session(log)
    return parent_of(fork, parent.id) == parent.id


def _share_workspace(one: Log, other: Log) -> bool:
    return one.path.parent.parent == other.path.parent.parent


@lru_cache(maxsize=64)
def _latest_writer(
    fork: Log, points: tuple[ForkPoint, ...], candidates: frozenset[str]
) -> tuple[str, ForkPoint] | None:
    """Refuses if a log that cannot be opened might be the one: a guess would be pinned for good."""
    logs = fork.home.logs() if points and candidates else []
    neighbours = [log for log in logs if log.id in candidates and _share_workspace(log, fork)]
    for point in reversed(points):
        unopened = None
        for log in neighbours:
            try:
                if _wrote(log, point.seq, point.time):
                    return log.id, point
            except Refusal as refusal:
                unopened = say("This fork may inherit from {id}. {cause}", id=log.id, cause=refusal.cause), refusal
        if unopened:
            raise Refusal("unreadable", unopened[0], unopened[1].way_out)
    return None


@lru_cache(maxsize=4096)
def _wrote(log: Log, seq: int, time: int) -> bool:
    """Whether that row is the session's own. Other forks of its writer hold a copy of it too."""
    try:
        header = read_header(log).header
        if header["createdAt"] > time:
            return False
        lines = islice(frames.read_lines(log), seq + 1, None)
        if loads(next(lines, b""))["time"] != time:
            return False
        return not (header.get("isSeeded") and any(map(_ends_seed, lines)))
    except Refusal as refusal:
        if refusal.code == "unreadable":
            raise
        return False
    except MALFORMED:
        return False


def _ends_seed(line: bytes) -> bool:
    return b'"inherited"' in line and bool(loads(line)["type"] == "session/end-seed")
