"""Advice as the entries of a plan file."""

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.curation.advice import Advice, advise, parse_budget
from dsh_workbench.engines.curation.draft import Draft
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.fingerprint import fingerprint
from dsh_workbench.engines.plans.changes import Drop, Summarise


def suggest_plan(session: Session, budget: str) -> tuple[Advice, int, list[Json]]:
    """The advice, the request's size now, and the plan's `changes`."""
    outline = Outline(session)
    draft = Draft(outline)
    advice = advise(draft, parse_budget(budget, outline.total, session.config.window))
    draft.follow(advice.suggestions)
    entries = []
    for change in draft.changes():
        span = outline.span_of(change)
        target = [change.first, change.last] if isinstance(change, Drop | Summarise) else change.first
        entries.append(
            {change.word: target, "reason": str(draft.reason_for(span.start)), "expect": fingerprint(span.nodes)}
        )
    return advice, outline.total, entries
