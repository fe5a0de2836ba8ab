"""What the bridge can write to a held log between two steps."""

from dsh_workbench.engines.curation.compile import compile_job
from dsh_workbench.engines.curation.queue import Queue
from dsh_workbench.engines.log.commit import checked
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.refusal import Refusal


def rows_to_append(session: Session, queue: Queue, now: int) -> list[bytes]:
    """The next job's rows. From the first job that appending cannot do, the rest stay in force unwritten."""
    for job in queue.waiting():
        if job.plan.id in session.ledger.plan_ids:
            if not session.overlay:  # otherwise it stays, so that someone writes the deferred rows
                queue.remove(job)
            continue
        if not job.is_appendable:
            break
        try:
            rows = compile_job(session, job, now)
            checked(session, rows)
        except Refusal as refusal:
            queue.report([(job, refusal)])
            continue
        if rows.appended:
            return rows.appended
        queue.remove(job)
    return []
