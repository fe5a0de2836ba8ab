"""Which letters go to QQ, and when and how each chunk may: as a passive reply, or within the proactive quota."""

from collections.abc import Iterable

from dsh_workbench.engines.base.errors import Phrase, phrase
from dsh_workbench.engines.interlude.clock import DAY, MINUTE
from dsh_workbench.engines.interlude.outbox import OutboxEntry
from dsh_workbench.engines.qq.api import ApiError
from dsh_workbench.engines.qq.settings import Settings
from dsh_workbench.engines.qq.state import ChannelState, Contact, Delivery, Ticket

ATTEMPTS = 7
_SHELF_LIFE = 6 * 60 * MINUTE


def collect(
    state: ChannelState, settings: Settings, openid: str, letters: Iterable[OutboxEntry], pace_ms: float
) -> None:
    contact = state.contacts[openid]
    for letter in letters:
        if (letter.time, letter.turn) > contact.collected and letter.chunks:
            contact.collected = (letter.time, letter.turn)
            number = state.deliveries[-1].id + 1 if state.deliveries else 1
            delivery = Delivery(number, openid, letter.time, letter.cause, letter.chunks[:], pace_ms)
            delivery.queued_at = letter.time
            if reason := _reason_to_keep(letter, contact, settings):
                delivery.outcome = "not-sent"
                delivery.explain(reason)
            state.deliveries.append(delivery)


def _reason_to_keep(letter: OutboxEntry, contact: Contact, settings: Settings) -> Phrase | None:
    if letter.cause != "reply" or letter.answers_qq:
        return None
    rule, window = settings.interactive, contact.window
    if not rule.enabled:
        return phrase("Typed in DSH, and such turns are not passed on.")
    if rule.require_inbound and not (window and letter.time - window.time <= rule.reply_window_minutes * MINUTE):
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
        for delivery in (delivery for delivery in state.pending() if delivery.openid == openid):
            if now - delivery.queued_at > _SHELF_LIFE:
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
    """The answer to a delivery's ticket."""
    delivery = state.delivery(number)
    if not delivery or not (ticket := delivery.ticket):
        return
    if error is None or (error.is_repeat and ticket.is_in_doubt):
        delivery.sent, delivery.proactive = delivery.sent + 1, delivery.proactive + (not ticket.message_id)
        delivery.ticket, delivery.failures = None, 0
        for waiting in state.pending():
            if waiting.openid == delivery.openid:
                waiting.not_before = now + round(delivery.pace_ms)
        if delivery.outcome == "pending":
            delivery.outcome, delivery.reason = "sent" if delivery.sent == len(delivery.chunks) else "pending", None
        return
    if delivery.outcome != "pending":
        return
    delivery.explain(error.reason)
    delivery.failures += 1
    if error.is_passing:  # the ticket stays, so that QQ can tell a repeat
        delivery.not_before = now + round(settings.back_off(delivery.failures) * 1000)
    else:
        delivery.ticket, window = None, state.contacts[delivery.openid].window
        if window and window.message_id == ticket.message_id and not error.is_repeat:
            window.is_closed = True
    if delivery.failures >= ATTEMPTS or not (error.is_passing or ticket.message_id):
        delivery.outcome = "failed"
