"""A session as the model reads it while jobs are queued: the bridge applies them to each request."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.dsh.presence import is_bridged
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.follower import Follower
from dsh_workbench.engines.log.reader import read_session, with_rows
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.log.undo import find_applied_plan, retiring_rows
from dsh_workbench.engines.messages.context import Surface
from dsh_workbench.engines.messages.session_config import SessionConfig
from dsh_workbench.engines.plans.queue import Job, Queue, what_remains
from dsh_workbench.engines.plans.resolve import config_after, resolve, resulting_context


@dataclass(frozen=True)
class Projection:
    session: Session
    base: Session
    """The session with only the queued undos applied."""
    failures: Sequence[tuple[Job, Refusal]]
    starts_series: bool
    """Whether the bridge will append a replacement, upon which DSH starts a new request series."""
    config_once_appended: SessionConfig

    def once_appended(self) -> Session:
        """`session`, and what DSH itself will do once the bridge has appended the jobs."""
        return _in_new_series(self) if self.starts_series else self.session


class _KeptUndos(NamedTuple):
    session: Session
    undos: list[Job]
    result: Session


class Projector:
    """Applies queued jobs. An undo means reading the log again, so its result is kept and fed the rows that follow."""

    def __init__(self) -> None:
        self._kept: _KeptUndos | None = None

    def follow(self, lines: Sequence[bytes]) -> None:
        if not self._kept:
            return
        base = self._kept.result
        applied_before = len(base.history.plans)
        try:
            for line in lines:
                base.feed(line)
        except Refusal:  # DSH has built on what is being undone
            self._kept = None
        if len(base.history.plans) != applied_before:  # such as a compaction, which can rule an undo out
            self._kept = None

    def project(self, session: Session, jobs: Sequence[Job]) -> Projection:
        jobs = [job for job in jobs if job.plan.id not in session.history.plan_ids]
        failures: list[tuple[Job, Refusal]] = []
        base = self._without(session, [job for job in jobs if job.undoes is not None], failures)
        context = unchanged = base.context
        config = base.config
        starts_series = False
        is_appended = base is session  # whether the bridge can append every job so far
        for job in jobs:
            if job.undoes is not None:
                continue
            try:
                replacements = resolve(context, what_remains(job.plan, context))
            except Refusal as refusal:
                failures.append((job, refusal))
                continue
            context = resulting_context(context, replacements)
            is_appended &= job.bridge_can_write
            if is_appended:
                config = config_after(config, replacements)
                starts_series |= any(replacement.is_appendable for replacement in replacements)
        result = base
        if context is not unchanged:
            result = base.copy()
            result.surface = Surface.of(context)
        return Projection(result, base, failures, starts_series, config)

    def _without(self, session: Session, undos: list[Job], failures: list[tuple[Job, Refusal]]) -> Session:
        if self._kept and self._kept.session is session and self._kept.undos == undos:
            return self._kept.result
        base = session
        for job in undos:
            try:
                rows, _lines = retiring_rows(base, find_applied_plan(base, job.undoes), job.time)
                base = with_rows(base, rows)
            except Refusal as refusal:
                failures.append((job, refusal))
        self._kept = _KeptUndos(session, undos, base) if undos and not failures else None
        return base


def jobs_in_force(log: Log) -> list[Job]:
    """The queued jobs that a bridge will apply. For a session in the database, they wait until DSH opens it again."""
    jobs = Queue(log).waiting()
    if not jobs:
        return []
    has_bridge = is_bridged(log) or (log.in_database and log.home.bridge_module.exists())
    return jobs if has_bridge else []


def read_as_sent(log: Log, progress: frames.Progress | None = None, follower: Follower | None = None) -> Session:
    """The session, with whatever is queued if a live bridge will apply that."""
    jobs = jobs_in_force(log)  # before the log, so that a job written meanwhile is in one or the other
    session = follower.read(progress) if follower else read_session(log, progress)
    if not jobs:
        return session
    return Projector().project(session, jobs).once_appended()


def _in_new_series(projection: Projection) -> Session:
    """In a new series DSH redeclares its tools. Without sections, it also moves its prompt into the first message."""
    result, config = projection.session.copy(), projection.config_once_appended
    if not config.prompt.is_sectioned:
        prompts = [node for node in result.context if node.role == "system"]
        current = next((node.content for node in reversed(prompts) if node.content), [])
        for node in prompts:
            result.surface.update(node.with_content(current if node is prompts[0] else []))
    if header := config.request_header:
        config = config.after("request/header", result.next_seq, {"header": header, "reason": "series"})
    result.config = config
    return result
