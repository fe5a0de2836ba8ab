"""Advice as a plan file."""

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.curation.advice import Advice, advise, parse_budget
from dsh_workbench.engines.curation.draft import Draft
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.plans.changes import fingerprint


def suggest_plan(session: Session, budget: str) -> tuple[Advice, int, list[Json]]:
    """The advice, the request's size now, and the plan's `changes`."""
    outline = Outline(session)
    draft = Draft(outline)
    advice = advise(draft, parse_budget(budget, outline.total, session.config.window))
    draft.follow(advice.suggestions)
    changes = []
    for operation in draft.operations():
        first, last = outline.position_of[operation.first], outline.position_of[operation.last]
        is_span = operation.action in ("drop", "summarise")
        changes.append(
            {
                operation.action.replace("filter", "strip"): [operation.first, operation.last]
                if is_span
                else operation.first,
                "reason": str(draft.reason_for(first)),
                "expect": fingerprint(outline.nodes[first : last + 1]),
            }
        )
    return advice, outline.total, changes


def as_yaml(changes: list[Json], ascii_only: bool = False) -> str:
    """Each value is written as JSON, which YAML reads too; importing a YAML library would cost more than the advice."""
    from json import dumps

    entries = (
        "  - " + "\n    ".join(f"{key}: {dumps(value, ensure_ascii=ascii_only)}" for key, value in change.items())
        for change in changes
    )
    return "\n".join(["changes:" if changes else "changes: []", *entries])
