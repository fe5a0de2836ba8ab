"""Writes what is queued for sessions that DSH has let go."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from dsh_workbench.engines.actions.side_state import commit_whole
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.dsh.environment import Workbench
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.dsh.lock import is_held
from dsh_workbench.engines.log.rows import Rows
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.log.undo import find_change, undo_rows
from dsh_workbench.engines.plans.compile import compile_job
from dsh_workbench.engines.plans.queue import Job, Queue, queued_session_ids

_JOB_KEEPS_WAITING = (
    *("busy", "in-database", "write-failed", "backup-failed"),
    *("damaged", "unreadable", "new-format", "too-large"),
)
"""Refusals that are about the log or the disk, and say nothing against the job."""


@dataclass(frozen=True)
class Flushed:
    session_id: str
    refusal: Refusal | None


def flush_queues(bench: Workbench) -> Iterator[Flushed]:
    for session_id in queued_session_ids(bench.home):
        try:
            if (log := bench.home.find(session_id)).id == session_id:
                yield from flush_queue(bench, log)
        except Refusal as refusal:
            if refusal.code not in ("busy", "not-found"):
                yield Flushed(session_id, refusal)


def flush_queue(bench: Workbench, log: Log) -> Iterator[Flushed]:
    queue = Queue(log)
    for job in [] if log.in_database or is_held(log) else queue.waiting():
        try:
            before, after = commit_whole(
                bench, log, "apply" if job.undoes is None else "undo", partial(_rows, bench, job)
            )
        except Refusal as refusal:
            if refusal.code in _JOB_KEEPS_WAITING:
                raise
            queue.report([(job, refusal)])
            yield Flushed(log.id, refusal)
        else:
            queue.remove(job)
            if after is not before:
                yield Flushed(log.id, None)


def _rows(bench: Workbench, job: Job, session: Session) -> Rows:
    if job.plan.id in session.ledger.plan_ids:
        return Rows(session.next_seq, bench.now())  # the commit still writes any rows that the bridge deferred
    if job.undoes is not None:
        return undo_rows(session, find_change(session, job.undoes), bench.now(), job.plan.id)
    return compile_job(session, job, bench.now())
