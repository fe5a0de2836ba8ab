"""Applies a plan, or takes one back. Screens and commands both come through here."""

from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from dsh_workbench.engines.actions.flush import flush_queue
from dsh_workbench.engines.actions.side_state import branch_with_state, commit_with_state
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.dsh.lock import busy, is_held
from dsh_workbench.engines.dsh.presence import is_bridged
from dsh_workbench.engines.log.branch import draft_branch
from dsh_workbench.engines.log.commit import checked, in_database, require_writable
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.rows import Rows
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.log.undo import find_applied_plan, undo_rows
from dsh_workbench.engines.messages.fingerprint import fingerprint
from dsh_workbench.engines.messages.tokens import request_tokens
from dsh_workbench.engines.plans.changes import Change, Edit
from dsh_workbench.engines.plans.compile import compile_plan
from dsh_workbench.engines.plans.plan import Plan
from dsh_workbench.engines.plans.projection import Projector, jobs_in_force, read_as_sent
from dsh_workbench.engines.plans.queue import Job, Queue
from dsh_workbench.engines.plans.resolve import config_after, locate_parts, resolve, resulting_context
from dsh_workbench.engines.plans.span import Span

Status = Literal["applied", "queued", "dry-run"]


@dataclass(frozen=True)
class Outcome:
    session: Session
    """The session that holds the result: the one that was changed, or its new branch."""
    status: Status
    tokens_before: int
    tokens_after: int

    @classmethod
    def between(cls, before: Session, after: Session, status: Status = "applied") -> "Outcome":
        tokens_before = request_tokens(before.context, before.config)
        tokens_after = request_tokens(after.context, after.config)
        return cls(after, status, tokens_before, tokens_after)


def apply_plan(env: Environment, log: Log, plan: Plan) -> Outcome:
    """Writes the plan, or queues it if the DSH that holds the session has a live bridge."""
    if is_held(log) and is_bridged(log):
        return queue_plan(env, log, plan)
    list(flush_queue(env, log))
    return Outcome.between(
        *commit_with_state(env, log, "apply", lambda session: compile_plan(session, plan, env.now()))
    )


def queue_plan(env: Environment, log: Log, plan: Plan) -> Outcome:
    """Checks the plan against the session with everything that is already queued."""
    queue = Queue(log)
    jobs, session = queue.waiting(), read_session(log)
    before = Projector().project(session, jobs).session
    if not session.is_current_format or not log.in_home:
        raise busy()
    if log.in_database and not _is_all_appended(before, plan):
        raise in_database()
    anchored = [_anchored(change, span) for change, span in locate_parts(before.context, plan)]
    return _enqueue(queue, session, jobs, Job(_next_job_time(jobs, env.now()), Plan(plan.id, tuple(anchored))))


def _anchored(change: Change, span: Span) -> Change:
    """Ties a change to its messages' ids and fingerprint, so that it means the same when the queue reaches it."""
    nodes = span.nodes
    if isinstance(change, Edit):
        change = replace(change, block=change.block_in(span.first))
    return replace(change, ids=(nodes[0].message["id"], nodes[-1].message["id"]), expect=fingerprint(nodes))


def _is_all_appended(session: Session, plan: Plan) -> bool:
    """Whether the bridge can write the whole plan, with no row left to rewrite later."""
    return Job(0, plan).bridge_can_write and all(
        replacement.is_appendable for replacement in resolve(session.context, plan)
    )


def apply_to_branch(env: Environment, log: Log, plan: Plan) -> Outcome:
    parent = read_as_sent(log)
    context = parent.context
    draft = draft_branch(env, parent, resulting_context(context, resolve(context, plan)))
    return Outcome.between(parent, branch_with_state(env, parent, draft))


def undo_to_branch(env: Environment, log: Log, seq: int | None = None) -> Outcome:
    """Makes a branch without the change at `seq` or, by default, without our latest plan."""
    session, jobs = read_session(log), jobs_in_force(log)
    before, unwritten = Projector().project(session, jobs), _unwritten_plans(session, jobs)
    if seq is None and unwritten:
        new_jobs = [job for job in jobs if job != unwritten[-1]]
    else:
        new_jobs = [*jobs, Job(env.now(), Plan(env.new_id(), ()), find_applied_plan(before.base, seq).seq)]
    after = _compare(session, jobs, new_jobs)[1]
    return Outcome.between(before.session, branch_with_state(env, after, draft_branch(env, after, after.context)))


def dry_run_plan(env: Environment, session: Session, plan: Plan, branch: bool) -> Outcome:
    """Runs the checks of a real apply, and writes nothing."""
    if not branch and not Queue(session.log).waiting():
        require_applicable(session, plan)
        return Outcome.between(session, checked(session, compile_plan(session, plan, env.now())), "dry-run")
    context = session.context
    replacements = resolve(context, plan)
    after = request_tokens(
        resulting_context(context, replacements),
        session.config if branch else config_after(session.config, replacements),
    )
    return Outcome(session, "dry-run", request_tokens(context, session.config), after)


def require_applicable(session: Session, plan: Plan | None = None) -> None:
    """Refuses what cannot be applied in place. A session in the database takes only what a live bridge appends."""
    is_appended = session.log.in_database and is_bridged(session.log) and (not plan or _is_all_appended(session, plan))
    if not is_appended:
        require_writable(session)


def undo_change(env: Environment, log: Log, seq: int | None = None) -> Outcome:
    """Undoes the change at `seq`, or our latest plan. One that is still queued is just taken out of the queue."""
    if log.in_database or (is_held(log) and is_bridged(log)):
        return _queue_undo(env, log, seq)
    list(flush_queue(env, log))

    def compile_undo(session: Session) -> Rows:
        return undo_rows(session, find_applied_plan(session, seq), env.now(), env.new_id())

    return Outcome.between(*commit_with_state(env, log, "undo", compile_undo))


def cancel_job(log: Log, job: Job) -> Outcome:
    queue = Queue(log)
    jobs, session = queue.waiting(), read_session(log)
    if job.plan.id in session.history.plan_ids:
        raise Refusal(Code.STALE, phrase("It has just been written."), phrase("Undo it instead."))
    before, after = _compare(session, jobs, [other for other in jobs if other != job])
    queue.remove(job)
    return Outcome.between(before, after)


def cancel_all(log: Log) -> int:
    """Takes every unwritten job out of the queue, and returns how many."""
    queue, written = Queue(log), read_session(log).history.plan_ids
    jobs = [job for job in queue.jobs() if job.plan.id not in written]
    for job in reversed(jobs):
        queue.remove(job)
    return len(jobs)


def _queue_undo(env: Environment, log: Log, seq: int | None) -> Outcome:
    queue = Queue(log)
    jobs, session = queue.waiting(), read_session(log)
    unwritten = _unwritten_plans(session, jobs)
    if seq is None and unwritten:
        return cancel_job(log, unwritten[-1])
    change = find_applied_plan(Projector().project(session, jobs).base, seq)
    if log.in_database:
        raise in_database()
    return _enqueue(queue, session, jobs, Job(_next_job_time(jobs, env.now()), Plan(env.new_id(), ()), change.seq))


def _unwritten_plans(session: Session, jobs: list[Job]) -> list[Job]:
    return [job for job in jobs if job.undoes is None and job.plan.id not in session.history.plan_ids]


def _enqueue(queue: Queue, session: Session, jobs: list[Job], job: Job) -> Outcome:
    before, after = _compare(session, jobs, [*jobs, job])
    queue.put(job)
    return Outcome.between(before, after, "queued")


def _compare(session: Session, jobs: list[Job], new_jobs: list[Job]) -> tuple[Session, Session]:
    """The session under `jobs` and under `new_jobs`. Refuses if a job would fail that does not fail already."""
    before, after = Projector().project(session, jobs), Projector().project(session, new_jobs)
    for job, refusal in after.failures:
        if job not in jobs:
            raise refusal
        if all(job != failed for failed, _refusal in before.failures):
            raise Refusal(Code.DEPENDS, phrase("A queued change builds on this one."), phrase("Cancel that one first."))
    return before.session, after.session


def _next_job_time(jobs: list[Job], now: int) -> int:
    """Later than every queued job even if the clock has gone back, as jobs take effect in the order of their times."""
    return max([now, *(job.time + 1 for job in jobs)])
