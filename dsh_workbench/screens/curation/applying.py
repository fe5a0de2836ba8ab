"""Applies a reviewed plan, and offers alternatives when the session cannot be written now."""

from functools import partial
from typing import Any

from dsh_workbench.engines.actions.apply import Outcome, apply_plan, apply_to_branch, queue_plan
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.plans.plan import Plan
from dsh_workbench.screens.common.choice import Answer, ChoiceScreen
from dsh_workbench.screens.common.outcome_text import applied_news, token_change
from dsh_workbench.screens.common.session_screen import SessionScreen
from dsh_workbench.ui.i18n import _, localise


async def apply_here(screen: SessionScreen[bool], plan: Plan) -> None:
    open_session = screen.open_session
    if not plan.changes:
        raise Refusal(
            Code.EMPTY, phrase("Every change is rejected or would save nothing, so there is nothing to apply.")
        )
    try:
        outcome = await screen.write(partial(apply_plan, open_session.env, open_session.log, plan))
    except Refusal as refusal:
        if refusal.code == Code.STALE:
            screen.app.refuse(Refusal(Code.STALE, refusal.cause, phrase("Nothing was written. Check the draft again.")))
            screen.dismiss(True)
        elif refusal.code in (Code.BUSY, Code.OLD_FORMAT, Code.DAMAGED, Code.IN_DATABASE):
            await _offer_alternatives(screen, plan, refusal)
        else:
            raise
    else:
        _finish(screen, applied_news(outcome))


async def apply_to_new_branch(screen: SessionScreen[bool], plan: Plan) -> None:
    open_session = screen.open_session
    outcome = await screen.write(partial(apply_to_branch, open_session.env, open_session.log, plan))
    open_session.clear_draft()
    show_branch(screen, outcome)


def show_branch(screen: SessionScreen[Any], outcome: Outcome) -> None:
    screen.app.inform(_("This is the new branch: {tokens} tokens.", tokens=token_change(outcome)))
    screen.app.open(outcome.session.log)


async def _offer_alternatives(screen: SessionScreen[bool], plan: Plan, refusal: Refusal) -> None:
    open_session = screen.open_session
    answers = [Answer("b", _("Apply to a new branch now"))]
    if refusal.code == Code.BUSY:
        answers.append(Answer("w", _("Apply when DSH exits (by any open or later workbench)")))
        answers.append(Answer("i", _("Set up the bridge, so that changes reach a running DSH")))
    question = f"{localise(refusal.cause)}\n\n{_('Your draft is kept if you cancel.')}"
    answer = await screen.app.push_screen_wait(ChoiceScreen(_("It cannot be applied here now"), question, answers))
    if answer == "b":
        await apply_to_new_branch(screen, plan)
    elif answer == "i":
        from dsh_workbench.screens.common.bridge_dialog import manage_bridge  # 80 ms, mostly pydantic

        await manage_bridge(screen)
    elif answer == "w":
        await screen.write(partial(queue_plan, open_session.env, open_session.log, plan))
        _finish(screen, _("Queued until DSH exits. U lists it, to cancel."))


def _finish(screen: SessionScreen[bool], news: str) -> None:
    screen.app.inform(news)
    with screen.showing_refusals():
        screen.open_session.clear_draft()
    screen.dismiss(True)
