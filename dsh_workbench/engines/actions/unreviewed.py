"""Runs a plan with nobody there to review it."""

from collections.abc import Callable
from dataclasses import dataclass

from dsh_workbench.engines.actions.apply import Outcome, apply_plan, apply_to_branch, dry_run_plan, require_applicable
from dsh_workbench.engines.base.errors import Phrase, phrase
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.dsh.lock import busy, is_held
from dsh_workbench.engines.dsh.presence import is_bridged
from dsh_workbench.engines.plans.plan import Plan
from dsh_workbench.engines.plans.projection import read_as_sent
from dsh_workbench.engines.plans.resolve import locate_all


@dataclass(frozen=True)
class Options:
    dry_run: bool = False
    branch: bool = False
    offline: bool = False
    send_to: str | None = None
    dialogue_only: bool = False


def run_plan(env: Environment, log: Log, plan: Plan, options: Options, report: Callable[[Phrase], None]) -> Outcome:
    if plan.unwritten_summaries:
        plan = _with_summaries(env, log, plan, options, report)
    if options.dry_run:
        return dry_run_plan(env, read_as_sent(log), plan, options.branch)
    if options.branch:
        return apply_to_branch(env, log, plan)
    return apply_plan(env, log, plan)


def _with_summaries(env: Environment, log: Log, plan: Plan, options: Options, report: Callable[[Phrase], None]) -> Plan:
    # httpx takes 60 ms to import, and most plans need none of it.
    from dsh_workbench.engines.summary.endpoint import endpoint_choices
    from dsh_workbench.engines.summary.filling import fill_plan

    session = read_as_sent(log)
    if not options.branch:  # nobody should pay for summaries that cannot be applied
        require_applicable(session)
        if not options.dry_run and is_held(log) and not is_bridged(log):
            raise busy()
    locate_all(session.context, plan)
    offline = options.offline or options.dry_run
    endpoint = None if offline else endpoint_choices(env, session.config).unattended(env, options.send_to)
    if endpoint:
        report(phrase("Asking {model} at {host} for the summaries.", model=endpoint.model, host=endpoint.host))
    else:
        report(phrase("No model is asked: the missing summaries are extractive digests."))
    return fill_plan(env, session, plan, endpoint, options.dialogue_only)
