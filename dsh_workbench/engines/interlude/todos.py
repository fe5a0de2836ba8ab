"""To-dos: when they come due, whether they may wake the character, and how they end."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dsh_workbench.engines.interlude import agency
from dsh_workbench.engines.interlude.clock import HOUR, MINUTE, local
from dsh_workbench.engines.interlude.config import Config
from dsh_workbench.engines.interlude.state import Intent, State

LIFETIME = 6 * HOUR
MAX_MINUTES_AHEAD = 10_080
ATTEMPTS = 3
_KEPT, _CLOSED_KEPT = 40, 5
_OPEN = ("pending", "delivering")


@dataclass
class Scan:
    recovered: list[Intent] = field(default_factory=list)
    expired: list[Intent] = field(default_factory=list)
    held: list[tuple[Intent, str]] = field(default_factory=list)
    lead: Intent | None = None
    """The to-do that the character is woken for."""
    bundled: list[Intent] = field(default_factory=list)
    """The other due to-dos, which go into the same wake-up."""


def add_todo(state: State, now: int, summary: str, due_at: int, kind: str) -> Intent:
    intent = Intent(
        id=state.new_id("i"), kind=kind, summary=summary.strip(), due_at=due_at, created_at=now, status="pending"
    )
    state.intents = [*state.intents, intent]
    if len(state.intents) > _KEPT:
        closed = [old for old in state.intents if old.status not in _OPEN]
        still_open = [old for old in state.intents if old.status in _OPEN]
        state.intents = [*closed[-_CLOSED_KEPT:], *still_open][-_KEPT:]
    return intent


def overdue(state: State, now: int) -> list[Intent]:
    """Pending, due and not expired; oldest first."""
    due = [intent for intent in state.intents if intent.status == "pending" and 0 <= now - intent.due_at <= LIFETIME]
    return sorted(due, key=lambda intent: intent.due_at)


def tidy(state: State, config: Config, now: int, is_being_woken: bool = False) -> Scan:
    """Starts the day's quota, recovers what a restart cut short, and expires what is too late."""
    found = Scan()
    today = local(now, config.zone).date().isoformat()
    if state.reached_out_day != today:
        state.reached_out, state.reached_out_day = 0, today
    for intent in state.intents:
        is_stuck = now - (intent.delivering_at or 0) >= config.im.wait_for_turn_ms + MINUTE
        if intent.status == "delivering" and is_stuck and not is_being_woken:
            intent.status, intent.recovered_at = "pending", now
            found.recovered.append(intent)
            if (intent.attempts or 0) >= ATTEMPTS:
                intent.status, intent.failed_at, intent.failure = "failed", now, "interrupted"
        if intent.status == "pending" and now - intent.due_at > LIFETIME:
            intent.status, intent.settled_at, intent.expired_reason = "expired", now, "overdue-six-hours"
            found.expired.append(intent)
    return found


def hindrance(intent: Intent, state: State, config: Config, now: int) -> str | None:
    """Why a due to-do may not wake the character now."""
    settings, is_followup = config.proactive, intent.kind == "followup"
    if not settings.enabled:
        return "proactive-disabled"
    if intent.failure and now - (intent.delivering_at or 0) < settings.check_interval_minutes * MINUTE:
        return "waiting-to-retry"
    if is_followup and contacts_today(state, config, now) >= settings.max_per_day:
        return "daily-quota"
    may_disturb = settings.during_sleep or (settings.during_sleep_promises and not is_followup)
    if not may_disturb and config.rest_window_at(local(now, config.zone)):
        return "resting"
    candidate = agency.Candidate("life-event" if is_followup else "promise")
    reason = agency.capacity(
        agency.assumed_window(state, now), candidate, agency.last_contact(state), config.agency, now
    )
    return None if reason == agency.AVAILABLE else reason


def status_of(intent: Intent, state: State, config: Config, now: int, wakes_up: bool) -> tuple[str, str]:
    """A to-do's status as the next scan would find it, and what went wrong with it or holds it back."""
    why = intent.failure or intent.skipped_reason or ""
    if intent.status == "pending" and now - intent.due_at > LIFETIME:
        return "expired", why
    if intent.status == "pending" and now - intent.due_at >= config.proactive.grace_minutes * MINUTE:
        why = hindrance(intent, state, config, now) or ("" if wakes_up else "wake-ups-off")
    return intent.status, why


def contacts_today(state: State, config: Config, now: int) -> int:
    return state.reached_out if state.reached_out_day == local(now, config.zone).date().isoformat() else 0


def contact_hindrances(state: State, config: Config, now: int) -> tuple[str | None, str | None]:
    """What would hold back a promise that came due now, and what would hold back a follow-up."""
    promise, followup = (Intent(id="", summary="", due_at=now, kind=kind) for kind in ("promise", "followup"))
    return hindrance(promise, state, config, now), hindrance(followup, state, config, now)


def scan(state: State, config: Config, now: int) -> Scan:
    """Starts delivering the earliest due to-do that nothing holds back. The other due ones are bundled with it."""
    found = tidy(state, config, now)
    if any(intent.status == "delivering" for intent in state.intents):
        return found
    due = [intent for intent in overdue(state, now) if now - intent.due_at >= config.proactive.grace_minutes * MINUTE]
    reasons = [(intent, hindrance(intent, state, config, now)) for intent in due]
    lead = next((intent for intent, reason in reasons if reason is None), None)
    if not lead:
        found.held = [(intent, reason) for intent, reason in reasons if reason]
        return found
    found.lead = lead
    if not lead.pending_text:  # a resend says nothing about any to-do that has come due since
        found.bundled = [intent for intent in due if intent is not lead and not intent.pending_text]
        lead.bundled = [{"id": other.id, "summary": other.summary, "kind": other.kind} for other in found.bundled]
    lead.status, lead.delivering_at = "delivering", now
    lead.attempts = (lead.attempts or 0) + 1
    return found


def deliver(state: State, lead: Intent, now: int, skipped_reason: str | None = None) -> None:
    """Closes `lead` and its bundle. With a `skipped_reason` nothing was sent, so no contact is counted."""
    bundled = {entry.get("id") for entry in lead.bundled or ()}
    others = [other for other in state.intents if other.id in bundled and other.status == "pending"]
    for intent in (lead, *others):
        intent.status, intent.delivered_at = "delivered", now
        intent.forget("pending_text", "pending_remaining", "failure")
        if intent is not lead:
            intent.bundled_into = lead.id
        if skipped_reason:
            intent.skipped_reason = skipped_reason
    if not skipped_reason:
        state.reached_out += 1
        state.last_assistant_at = now


def fail(lead: Intent, now: int, failure: str, text: str = "", unsent: Sequence[str] = ()) -> None:
    """What was written is kept, so that the next attempt resends the rest without calling the model."""
    lead.status, lead.failure = "pending", failure
    if text:
        lead.pending_text, lead.pending_remaining = text, list(unsent)
    if (lead.attempts or 0) >= ATTEMPTS:
        lead.status, lead.failed_at = "failed", now
