"""Reads a session for a command or a script, and reports its problems through `notify`.

The queue is imported only if it has files, which spares most commands 10 ms.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.log.unknown import names_to_report, unknown_note

if TYPE_CHECKING:
    from dsh_workbench.engines.plans.queue import Job

Notify = Callable[[str], None]


def read_with_jobs(log: Log, notify: Notify) -> "tuple[Session, list[Job]]":
    """The session as logged, and the queued jobs that a bridge will apply to it."""
    # The queue is read first, so that a job that is written meanwhile shows in the queue or in the log.
    jobs = _jobs_in_force(log, notify)
    session = read_session(log)
    for problem in session.problems:
        notify(f"{problem.code}: {problem}")
    if unknown := unknown_note(names_to_report(session.unknown)):
        notify(str(unknown))
    return session, jobs


def read_with_jobs_applied(log: Log, notify: Notify) -> Session:
    session, jobs = read_with_jobs(log, notify)
    if not jobs:
        return session
    from dsh_workbench.engines.plans.projection import Projector

    return Projector().project(session, jobs).once_appended()


def _jobs_in_force(log: Log, notify: Notify) -> "list[Job]":
    if not any(log.home.shared.queue(log.id).glob("*")):
        return []
    from dsh_workbench.engines.plans.projection import jobs_in_force
    from dsh_workbench.engines.plans.queue import Queue

    for job in Queue(log).jobs():
        if job.failure:
            notify(f"stale: A queued change was not applied. {job.failure} Dismiss it with `cancel`.")
    return jobs_in_force(log)
