"""One session, for scripts. Each call reads the log afresh.

A method imports its own engine: together they take 150 ms, and `stats` as a whole takes 60.
"""

from collections.abc import Iterable
from operator import index
from os import PathLike
from os.path import expanduser
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from dsh_workbench.api.results import ChangeInfo, MessageInfo, PlanEntry, Result, Stats, Suggestion
from dsh_workbench.engines.actions.pending import write_pending
from dsh_workbench.engines.actions.reading import Notify, read_with_jobs, read_with_jobs_applied
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log import session as engine
from dsh_workbench.engines.log.change_history import WORKBENCH
from dsh_workbench.engines.log.reader import read_header
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import block_text
from dsh_workbench.engines.messages.provenance import is_listed, provenance
from dsh_workbench.engines.messages.tokens import breakdown, tokens_by_seq

if TYPE_CHECKING:
    from dsh_workbench.engines.actions.apply import Outcome


class Session:
    def __init__(self, env: Environment, log: Log, notify: Notify) -> None:
        self._env, self._log, self._notify = env, log, notify

    def __repr__(self) -> str:
        return f"Session({self.id!r})"

    @property
    def id(self) -> str:
        return self._log.id if self._log.in_home else read_header(self._log).id

    def read(self) -> list[MessageInfo]:
        """The context in order, with the seqs that changes name."""
        from dsh_workbench.engines.messages.fingerprint import fingerprint

        session = self._read()
        context = session.context
        tokens = tokens_by_seq(context, session.config)
        return [
            {
                "seq": node.seq,
                "turn": node.turn,
                "role": node.role,
                "source": node.source,
                "tokens": tokens[node.seq],
                "text": node.text,
                "blocks": [{"type": block["type"], "text": block_text(block)} for block in node.content],
                "notes": list(map(str, provenance(node))),
                "expect": fingerprint([node]),
            }
            for node in _listed(context)
        ]

    def stats(self) -> Stats:
        """The next request's tokens, by kind and by tool."""
        session = self._read()
        context = session.context
        shares = breakdown(context, session.config)
        return {
            "session": session.id,
            "messages": len(_listed(context)),
            "tokens": shares.by_kind.total(),
            "window": session.config.window,
            "by_kind": dict(shares.by_kind.most_common()),
            "by_tool": dict(shares.by_tool.most_common()),
        }

    def request(self, *, trial_input: str = "", before: int | None = None) -> dict[str, Any]:
        """The next request as DSH will send it, or the past one just before row `before`."""
        from dsh_workbench.engines.actions.requests import next_wire_request, past_wire_request

        if before is not None:
            return past_wire_request(self._read(), index(before), self._notify)
        write_pending(self._env, self._notify)
        session, jobs = read_with_jobs(self._log, self._notify)
        return next_wire_request(session, jobs, self._env.now(), trial_input, self._notify)

    def changes(self) -> list[ChangeInfo]:
        """What is queued and what was applied, newest first."""
        from dsh_workbench.engines.log.undo import obstacle

        session = self._read()
        applied: list[ChangeInfo] = []
        for change in reversed(session.history.plans):
            refusal = obstacle(session, change)
            applied.append(
                {
                    "seq": change.seq,
                    "time": change.time,
                    "author": change.author,
                    "effects": dict(change.effects),
                    "undone": change.undone,
                    "obstacle": str(refusal) if refusal else None,
                }
            )
        return [*self._queued(session), *applied]

    def suggest(self, budget: str | int) -> Suggestion:
        """Changes that meet a budget such as "60%", "120k" or "fit". Nothing is written or sent."""
        from dsh_workbench.engines.curation.suggested_plan import suggest_plan

        advice, tokens_before, entries = suggest_plan(self._read(), str(budget))
        changes = cast(list[PlanEntry], entries)
        return Suggestion(changes, advice.budget, tokens_before, advice.tokens_after, advice.shortfall)

    def apply(
        self,
        plan: Suggestion | Iterable[PlanEntry] | str | PathLike[str],
        *,
        dry_run: bool = False,
        branch: bool = False,
        offline: bool = False,
        send_to: str | None = None,
        dialogue_only: bool = False,
    ) -> Result:
        """Applies changes, or the plan file at a path, whole or not at all. The options are those of the command."""
        from dsh_workbench.engines.actions.unreviewed import Options, run_plan
        from dsh_workbench.engines.plans.plan_file import plan_from_entries, read_plan

        if not dry_run:
            write_pending(self._env, self._notify)
        if isinstance(plan, str | PathLike):
            checked = read_plan(Path(expanduser(plan)), self._env.new_id())
        else:
            checked = plan_from_entries(plan.changes if isinstance(plan, Suggestion) else plan, self._env.new_id())
        options = Options(dry_run, branch, offline, send_to, dialogue_only)
        outcome = run_plan(self._env, self._log, checked, options, lambda said: self._notify(str(said)))
        return self._result(outcome, is_branch=branch and not dry_run)

    def undo(self, change: int | None = None, *, branch: bool = False) -> Result:
        """Takes back the latest plan, or the one of `changes` with this seq."""
        from dsh_workbench.engines.actions.apply import undo_change, undo_to_branch

        write_pending(self._env, self._notify)
        undo = undo_to_branch if branch else undo_change
        return self._result(undo(self._env, self._log, None if change is None else index(change)), is_branch=branch)

    def branch(self) -> "Session":
        """A new session with the same context, and nothing hidden in its log."""
        home = self._log.home
        return Session(self._env, home.find(self.apply([], branch=True)["session"]), self._notify)

    def _read(self) -> engine.Session:
        write_pending(self._env, self._notify)
        return read_with_jobs_applied(self._log, self._notify)

    def _queued(self, session: engine.Session) -> list[ChangeInfo]:
        if not self._log.home.shared.queue(self._log.id).exists():
            return []
        from dsh_workbench.engines.plans.queue import Queue

        return [
            {
                "seq": None,
                "time": job.time,
                "author": WORKBENCH,
                "effects": dict(job.effects),
                "undone": False,
                "obstacle": str(job.failure or "waiting to be written"),
            }
            for job in reversed(Queue(self._log).jobs())
            if job.plan.id not in session.history.plan_ids
        ]

    def _result(self, outcome: "Outcome", is_branch: bool) -> Result:
        from dsh_workbench.engines.log.branch_notes import branch_notes

        for said in branch_notes(outcome.session) if is_branch else ():
            self._notify(str(said))
        return {
            "session": outcome.session.id,
            "status": outcome.status,
            "tokens_before": outcome.tokens_before,
            "tokens_after": outcome.tokens_after,
        }


def _listed(context: list[ContextMessage]) -> list[ContextMessage]:
    return [node for node in context if is_listed(node) or node is context[0]]
