"""A session that opens, but whose requests fail."""

import re
from collections.abc import Sequence

from dsh_workbench.engines.curation.advice import WINDOW_SHARE, advise
from dsh_workbench.engines.curation.draft import Draft
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.curation.review import Review
from dsh_workbench.engines.doctor import problems
from dsh_workbench.engines.doctor.problems import Problem
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import one_line
from dsh_workbench.engines.messages.tokens import content_tokens
from dsh_workbench.engines.messages.types import text_block
from dsh_workbench.engines.plans.changes import Rewrite
from dsh_workbench.engines.plans.plan import Plan
from dsh_workbench.engines.summary.digest import digest

_OVERFLOW = re.compile(
    r"CONTEXT_WINDOW_EXCEEDED|context.{0,20}(length|window)|(?<!took )too (long|large)|\b413\b", re.IGNORECASE
)
# A bad key, a rate limit or a server's fault says nothing about the session.
_ABOUT_THE_REQUEST = re.compile(r"INVALID_REQUEST|UNSUPPORTED_CONTENT|\b400\b")
_SUSPECTS = 8
_IMAGES_KEPT = 4
_OVERFLOW_SHARE = 0.6


def recorded_failure(session: Session) -> Problem | None:
    """From the last turn's error or repeated failures to compact, unless the context has been changed since."""
    timeline = session.timeline
    our_plans = [applied for applied in session.history.plans if applied.plan_id and not applied.undone]
    last = timeline.turn_ends[-1] if timeline.turn_ends else None
    errors = [(last.seq, last.error)] if last and last.error else []
    if len(timeline.failed_compactions) > 1:
        seq, error = timeline.failed_compactions[-1]
        errors.append((seq, f"too large to compact: {error}"))
    for seq, error in errors:
        if our_plans and our_plans[-1].seq > seq:
            continue
        context, quoted = session.context, one_line(error, 300)
        if "image" in error.lower() and (surplus := _surplus_images(context)):
            return problems.failing("too-many-images", quoted, tuple(surplus)[:_SUSPECTS])
        if _OVERFLOW.search(error):
            largest = sorted(context[1:], key=lambda node: -content_tokens(node.content))
            return problems.failing("overflow", quoted, tuple(node.seq for node in largest[:_SUSPECTS]))
        if seq > timeline.repaired_at and _ABOUT_THE_REQUEST.search(error):
            # Messages that the provider has accepted before cannot be the cause.
            answered = timeline.last_reply[0] if timeline.last_reply else 0
            unseen = [node.seq for node in context if node.seq >= answered and node.role != "system"]
            return problems.failing("rejected", quoted, tuple(unseen[:_SUSPECTS]))
    return None


def shrinking_plan(session: Session, problem: Problem, plan_id: str) -> Plan:
    """An ordinary plan against an overflow or too many images. No model is called."""
    if problem.code == "too-many-images":
        stub = text_block("[Image omitted]")
        surplus = _surplus_images(session.context)
        contents = {
            node.seq: [stub if index in surplus[node.seq] else block for index, block in enumerate(node.content)]
            for node in session.context
            if node.seq in surplus
        }
        changes = (Rewrite(seq, content) for seq, content in contents.items())
        return Plan(plan_id, tuple(changes))
    draft = Draft(Outline(session))
    total, window = draft.outline.total, session.config.window
    budget = int(min(total * _OVERFLOW_SHARE, (window or total) * WINDOW_SHARE))
    draft.follow(advise(draft, budget).suggestions)
    review = Review(draft)
    for proposal in review.unwritten:
        review.set_summary(proposal, digest(proposal.sources))
    return review.plan(plan_id)


def _surplus_images(context: Sequence[ContextMessage]) -> dict[int, list[int]]:
    """All but the newest images, as indexes of blocks by the seq of their message."""
    images = [
        (node.seq, index)
        for node in context
        for index, block in enumerate(node.content)
        if block["type"] == "image" and not block.get("offloaded")
    ]
    surplus: dict[int, list[int]] = {}
    for seq, index in images[:-_IMAGES_KEPT]:
        surplus.setdefault(seq, []).append(index)
    return surplus
