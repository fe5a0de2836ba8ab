"""Which session a fork came from. Since 0.2.3 a fork's header may not say, so it is told from the rows copied."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import MALFORMED, Refusal, phrase
from dsh_workbench.engines.base.jsontext import loads
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.origin import ForkPoint
from dsh_workbench.engines.log.reader import read_header, read_session
from dsh_workbench.engines.log.session import Session


def names_no_parent(session: Session) -> bool:
    return bool(session.header.get("isSeeded")) and "parentSession" not in session.header


def parent_of(session: Session, also_consider: str | None = None) -> str | None:
    """The parent that the header names.

    For a fork that names none, it is the nearest ancestor that has files of ours to inherit, or is `also_consider`.
    """
    if not names_no_parent(session):
        return session.header.get("parentSession")
    found = _nearest_ancestor(session, also_consider)
    return found[0] if found else session.origin.last_delivered_as


def forked_at(session: Session) -> int:
    """When the fork, or the fork that it descends from, left `parent_of(session)`."""
    created: int = session.header["createdAt"]
    found = _nearest_ancestor(session) if names_no_parent(session) else None
    if not found:
        return created
    _ancestor, index = found
    for point in session.origin.fork_points[index + 1 :]:
        middle, _doubt = _writer_among(_neighbours(session.log), point, created)
        if middle:
            return int(read_header(middle).header["createdAt"])
    return created


def is_fork_of(log: Log, parent: Session) -> bool:
    fork = read_header(log)
    if names_no_parent(fork):
        if not _share_workspace(log, parent.log) or fork.header["createdAt"] < parent.header.get("createdAt", 0):
            return False
        fork = read_session(log)
    return parent_of(fork, parent.id) == parent.id


def _share_workspace(one: Log, other: Log) -> bool:
    return one.path.parent.parent == other.path.parent.parent


def _neighbours(fork: Log) -> list[Log]:
    """The other logs of the workspace, which a fork shares with its parent."""
    return [log for log in fork.home.logs() if log.id != fork.id and _share_workspace(log, fork)]


def _nearest_ancestor(session: Session, also_consider: str | None = None) -> tuple[str, int] | None:
    """The ancestor's id, and the index of its fork point."""
    candidates = frozenset(filter(None, (also_consider, *session.log.home.shared.ids_with_files())))
    return _search(session.log, session.header["createdAt"], session.origin.fork_points, candidates - {session.id})


@lru_cache(maxsize=64)
def _search(
    fork: Log, created: int, points: tuple[ForkPoint, ...], candidates: frozenset[str]
) -> tuple[str, int] | None:
    neighbours = _neighbours(fork) if points and candidates else []
    for index, point in reversed(list(enumerate(points))):
        writer, doubt = _writer_among((log for log in neighbours if log.id in candidates), point, created)
        if writer:
            return writer.id, index
        if doubt and not _writer_among(neighbours, point, created)[0]:
            raise doubt  # a guess would be stored, and never corrected
    return None


def _writer_among(logs: Iterable[Log], point: ForkPoint, created: int) -> tuple[Log | None, Refusal | None]:
    """The log that wrote the row at `point`, and the refusal of any log that could not be read.

    Forks in which nothing was said can look alike; then the latest counts.
    """
    writers, doubt = [], None
    for log in logs:
        try:
            started = read_header(log).header.get("createdAt", 0)
            latest_start = created if point.is_seed_end else point.time
            if started <= latest_start and _wrote(log, point):
                writers.append((started, log))
        except Refusal as refusal:
            cause = phrase("This fork may inherit from {id}. {cause}", id=log.id, cause=refusal.cause)
            way_out = phrase("Make that session readable again, or move its folder out of the home.")
            doubt = Refusal(Code.UNREADABLE, cause, way_out)
    if not writers:
        return None, doubt
    _started, latest = max(writers, key=lambda writer: writer[0])
    return latest, doubt


@lru_cache(maxsize=4096)
def _wrote(log: Log, point: ForkPoint) -> bool:
    """Whether the session wrote the row at `point` itself. A fork has only a copy, before the end of its seed."""
    lines = islice(frames.read_lines(log), point.seq + 1, None)
    with suppress(*MALFORMED):
        line = next(lines, b"")
        if loads(line)["time"] == point.time and _ends_seed(line) == point.is_seed_end:
            return not (read_header(log).header.get("isSeeded") and any(map(_ends_seed, lines)))
    return False


def _ends_seed(line: bytes) -> bool:
    """Whether the row follows those that a fork copied. The byte test spares parsing nearly every row."""
    return b'"inherited"' in line and bool(loads(line)["type"] == "session/end-seed")
