"""Which session a fork came from. Since 0.2.3 a fork's header may not say, so it is told from the rows copied."""

from contextlib import suppress
from functools import lru_cache
from itertools import islice

from dsh_workbench.engines.jsontext import loads
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.home import Log, decode_name
from dsh_workbench.engines.log.reader import read_header, read_session
from dsh_workbench.engines.log.session import MALFORMED, Session
from dsh_workbench.engines.refusal import Refusal


def names_no_parent(session: Session) -> bool:
    return bool(session.header.get("isSeeded")) and "parentSession" not in session.header


def parent_of(session: Session, also_consider: str | None = None) -> str | None:
    """For a fork that names none, only a parent with something to pass on is looked for, and `also_consider`."""
    if not names_no_parent(session):
        return session.header.get("parentSession")
    folders = (folder for place in ("sessions", "queue") for folder in session.log.home.shared.glob(f"{place}/*"))
    candidates = frozenset(filter(None, (also_consider, *(decode_name(folder.name) for folder in folders))))
    writer = _writer(session.log, session.origin.fork_points, candidates - {session.id})
    return writer or session.origin.last_delivered_as


def is_fork_of(log: Log, parent: Session) -> bool:
    fork = read_header(log)
    if names_no_parent(fork) and log.path.parent.parent == parent.log.path.parent.parent:
        fork = read_session(log)
    return parent_of(fork, parent.id) == parent.id


@lru_cache(maxsize=64)
def _writer(fork: Log, points: tuple[tuple[int, int], ...], candidates: frozenset[str]) -> str | None:
    """The nearest ancestor among the candidates. A fork has its parent's workspace."""
    logs = [log for log in fork.home.logs() if log.id in candidates] if points else []
    neighbours = [log for log in logs if log.path.parent.parent == fork.path.parent.parent]
    return next((log.id for point in reversed(points) for log in neighbours if _wrote(log, *point)), None)


def _wrote(log: Log, seq: int, time: int) -> bool:
    """Whether that row is the session's own. Other forks of its writer hold a copy of it too."""
    with suppress(Refusal, StopIteration, *MALFORMED):
        if read_header(log).header["createdAt"] <= time:
            row = loads(next(islice(frames.read_lines(log), seq + 1, None)))
            return bool(row["time"] == time) and read_session(log).origin.seed_end < seq
    return False
