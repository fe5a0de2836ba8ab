"""Applies a plan, or takes one back. Screens and commands both come through here."""

from dataclasses import dataclass
from typing import Literal

from dsh_workbench.engines.curation.compile import compile_plan
from dsh_workbench.engines.curation.plan import Plan
from dsh_workbench.engines.curation.steps import resolve, resulting_context
from dsh_workbench.engines.log.branch import write_branch
from dsh_workbench.engines.log.commit import checked, commit, require_writable
from dsh_workbench.engines.log.home import Log
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.rows import Rows
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.log.undo import find_change, undo_rows
from dsh_workbench.engines.tokens import request_tokens
from dsh_workbench.engines.workbench import Workbench

Status = Literal["applied", "queued", "dry-run"]


@dataclass(frozen=True)
class Outcome:
    session: Session
    """Where the result is: the session itself, or its new branch."""
    status: Status
    tokens_before: int
    tokens_after: int

    @classmethod
    def between(cls, before: Session, after: Session, status: Status = "applied") -> "Outcome":
        return cls(after, status, *(request_tokens(session.context, session.setup) for session in (before, after)))


def apply_plan(bench: Workbench, log: Log, plan: Plan) -> Outcome:
    return Outcome.between(*commit(bench, log, "apply", lambda session: compile_plan(session, plan, bench.now())))


def apply_to_branch(bench: Workbench, log: Log, plan: Plan) -> Outcome:
    parent = read_session(log)
    context = parent.context
    return Outcome.between(parent, write_branch(bench, parent, resulting_context(context, resolve(context, plan))))


def rehearse(bench: Workbench, session: Session, plan: Plan, branch: bool) -> Outcome:
    """Runs the checks of a real apply, and writes nothing."""
    if not branch:
        require_writable(session)
        return Outcome.between(session, checked(session, compile_plan(session, plan, bench.now())), "dry-run")
    context = session.context
    result = resulting_context(context, resolve(context, plan))
    return Outcome(session, "dry-run", request_tokens(context, session.setup), request_tokens(result, session.setup))


def undo_change(bench: Workbench, log: Log, seq: int | None = None) -> Outcome:
    """Undoes the change at `seq`, or our latest plan."""

    def compile_undo(session: Session) -> Rows:
        return undo_rows(session, find_change(session, seq), bench.now(), bench.new_id())

    return Outcome.between(*commit(bench, log, "undo", compile_undo))
