"""What the user is told after a plan has been applied."""

from dsh_workbench.engines.actions.apply import Outcome
from dsh_workbench.ui.format import before_after
from dsh_workbench.ui.i18n import _


def applied_news(outcome: Outcome) -> str:
    if outcome.status == "queued":
        return _("In force from DSH's next request: {tokens} tokens. U lists it.", tokens=token_change(outcome))
    return _("Applied: {tokens} tokens. U lists it, to undo.", tokens=token_change(outcome))


def token_change(outcome: Outcome) -> str:
    return before_after(outcome.tokens_before, outcome.tokens_after)
