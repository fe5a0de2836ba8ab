"""Which outbox entries go to QQ, and when and how each chunk may: as a passive reply, or in the proactive quota."""

from collections.abc import Iterable

from dsh_workbench.engines.base.errors import Phrase, phrase
from dsh_workbench.engines.interlude.clock import DAY, MINUTE
from dsh_workbench.engines.interlude.outbox import OutboxEntry
from dsh_workbench.engines.qq.api import ApiError
from dsh_workbench.engines.qq.settings import Settings
from dsh_workbench.engines.qq.state import ChannelState, Contact, Delivery, Ticket

ATTEMPTS = 7
_MAX_WAIT = 6 * 60 * MINUTE


def collect(
    state: ChannelState, settings: Settings, openid: str, entries: Iterable[OutboxEntry], pace_ms: float
) -> None:
    """Makes a delivery of each outbox entry that is new since the last call."""
    contact = state.contacts[openid]
    for entry in entries:
        if (entry.time, entry.turn) > contact.collected and entry.chunks:
            contact.collected = (entry.time, entry.turn)
            number = state.deliveries[-1].id + 1 if state.deliveries else 1
            delivery = Delivery(number, openid, entry.time, entry.cause, entry.chunks[:], pace_ms)
            delivery.queued_at = entry.time
            if reason := _reason_not_to_send(entry, contact, settings):
                delivery.outcome = "not-sent"
                delivery.explain(reason)
            state.deliveries.append(delivery)


def _reason_not_to_send(entry: OutboxEntry, contact: Contact, settings: Settings) -> Phrase | None:
    if entry.cause != "reply" or entry.answers_qq:
        return None
    rule, window = settings.interactive, contact.window
    if not rule.enabled:
        return phrase("Typed in DSH, and such turns are not passed on.")
    if rule.require_inbound and not (window and entry.time - window.time <= rule.reply_window_minutes * MINUTE):
        return phrase("Typed in DSH, and the contact has not written lately.")
    return None


def replies_left(contact: Contact, settings: Settings, now: int) -> int:
    window, limits = contact.window, settings.passive
    if not window or window.is_closed or now - window.time >= limits.window_minutes * MINUTE:
        return 0
    return max(limits.max_replies - window.used, 0)


def proactive_used(state: ChannelState, now: int) -> list[int]:
    return [time for time in state.proactive_times if now - time < DAY]


def next_chunk(state: ChannelState, settings: Settings, bound: Iterable[str], now: int) -> Delivery | None:
    """A delivery whose next chunk may go now, with its ticket. A contact's deliveries keep their order."""
    for openid in bound:
        own = [delivery for delivery in state.pending() if delivery.openid == openid]
        for delivery in own:
            if now - delivery.queued_at > _MAX_WAIT:
                delivery.outcome = "failed"
                delivery.explain(phrase("It could not be sent within six hours."))
            elif now >= delivery.not_before:
                if delivery.ticket:
                    delivery.ticket.is_in_doubt = True
                delivery.ticket = delivery.ticket or _ticket(state, settings, delivery, now)
                if delivery.ticket:
                    return delivery
            if delivery.outcome == "pending":
                break
    return None


def _ticket(state: ChannelState, settings: Settings, delivery: Delivery, now: int) -> Ticket | None:
    contact, used = state.contacts[delivery.openid], proactive_used(state, now)
    quota_left = 0 if settings.keep_passive else settings.proactive.max_per_day - len(used)
    replies = replies_left(contact, settings, now)
    if replies + max(quota_left, 0) == 1:  # the last message allowed carries the rest, rather than cut it off
        delivery.chunks[delivery.sent :] = ["\n".join(delivery.chunks[delivery.sent :])]
    if replies and contact.window:
        contact.window.used += 1
        return Ticket(contact.window.message_id, contact.window.used)
    if settings.keep_passive:
        delivery.outcome = "failed" if delivery.sent else "not-sent"
        delivery.explain(phrase("Only replies are sent, and there was no recent message to reply to."))
    elif quota_left <= 0:
        delivery.explain(phrase("Waiting: the proactive quota is used up."))
    elif used and not delivery.proactive and now - used[-1] < settings.proactive.min_interval_minutes * MINUTE:
        delivery.explain(phrase("Waiting for the interval between proactive messages."))
    else:
        state.proactive_times = [*used, now]
        return Ticket()
    return None


def record(state: ChannelState, settings: Settings, number: int, error: ApiError | None, now: int) -> None:
    """Records how the attempt to send the next chunk of delivery `number` ended."""
    delivery = state.delivery(number)
    if not delivery or not delivery.ticket:
        return
    ticket = delivery.ticket
    if error is None or (error.is_repeat and ticket.is_in_doubt):
        _record_sent(state, delivery, ticket, now)
    elif delivery.outcome == "pending":
        _record_failure(state, settings, delivery, ticket, error, now)


def _record_sent(state: ChannelState, delivery: Delivery, ticket: Ticket, now: int) -> None:
    delivery.sent += 1
    if not ticket.message_id:
        delivery.proactive += 1
    delivery.ticket, delivery.failures = None, 0
    for waiting in state.pending():
        if waiting.openid == delivery.openid:
            waiting.not_before = now + round(delivery.pace_ms)
    if delivery.outcome == "pending":
        delivery.reason = None
        if delivery.sent == len(delivery.chunks):
            delivery.outcome = "sent"


def _record_failure(
    state: ChannelState, settings: Settings, delivery: Delivery, ticket: Ticket, error: ApiError, now: int
) -> None:
    delivery.explain(error.reason)
    delivery.failures += 1
    if error.is_temporary:  # the ticket stays, so that QQ can tell a repeat
        delivery.not_before = now + round(settings.back_off(delivery.failures) * 1000)
    else:
        delivery.ticket = None
        window = state.contacts[delivery.openid].window
        if window and window.message_id == ticket.message_id and not error.is_repeat:
            window.is_closed = True
    if delivery.failures >= ATTEMPTS or not (error.is_temporary or ticket.message_id):
        delivery.outcome = "failed"
