"""Writes the queued jobs of sessions that DSH no longer holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from dsh_workbench.engines.actions.side_state import commit_with_state
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.dsh.lock import is_held
from dsh_workbench.engines.log.rows import Rows
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.log.undo import find_applied_plan, undo_rows
from dsh_workbench.engines.plans.compile import compile_job
from dsh_workbench.engines.plans.queue import Job, Queue

_JOB_KEEPS_WAITING = (
    Code.BUSY,
    Code.IN_DATABASE,
    Code.WRITE_FAILED,
    Code.BACKUP_FAILED,
    Code.DAMAGED,
    Code.UNREADABLE,
    Code.NEW_FORMAT,
    Code.TOO_LARGE,
)
"""Refusals that are about the log or the disk, and say nothing against the job."""


@dataclass(frozen=True)
class Flushed:
    session_id: str
    refusal: Refusal | None


def flush_queues(env: Environment) -> Iterator[Flushed]:
    for session_id in env.home.shared.ids_with_waiting_jobs():
        try:
            log = env.home.find(session_id)
            if log.id == session_id:
                yield from flush_queue(env, log)
        except Refusal as refusal:
            if refusal.code not in (Code.BUSY, Code.NOT_FOUND):
                yield Flushed(session_id, refusal)


def flush_queue(env: Environment, log: Log) -> Iterator[Flushed]:
    queue = Queue(log)
    if log.in_database or is_held(log):
        return
    for job in queue.waiting():
        action = "apply" if job.undoes is None else "undo"
        try:
            before, after = commit_with_state(env, log, action, partial(_rows, env, job))
        except Refusal as refusal:
            if refusal.code in _JOB_KEEPS_WAITING:
                raise
            queue.report([(job, refusal)])
            yield Flushed(log.id, refusal)
        else:
            queue.remove(job)
            if after is not before:
                yield Flushed(log.id, None)


def _rows(env: Environment, job: Job, session: Session) -> Rows:
    if job.plan.id in session.history.plan_ids:
        return Rows(session.next_seq, env.now())  # the commit still writes any rows that the bridge deferred
    if job.undoes is not None:
        return undo_rows(session, find_applied_plan(session, job.undoes), env.now(), job.plan.id)
    return compile_job(session, job, env.now())
