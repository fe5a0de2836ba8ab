"""Incoming messages: kept once each, and handed to DSH only for a contact that the user has accepted."""

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.interlude.turns import FROM_QQ
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import RELAYED_PROMPT
from dsh_workbench.engines.messages.types import Message, MessageSource, new_message, text_block
from dsh_workbench.engines.qq.bindings import OPENID
from dsh_workbench.engines.qq.settings import Settings
from dsh_workbench.engines.qq.state import ChannelState, Contact, Handover, Received, Window

ATTEMPTS = 3
_LONGEST_TEXT = 8000
_STRANGERS_KEPT, _KEPT_FROM_A_STRANGER = 50, 5
_CLAIM_MS = 15_000
"""How long other DSH processes leave a handed-over message alone, while the one that took it opens the session."""


def receive(state: ChannelState, settings: Settings, event: Json, now: int) -> None:
    """`event` is the data of a `C2C_MESSAGE_CREATE`."""
    author = event.get("author")
    openid = author.get("user_openid") if isinstance(author, dict) else None
    if not isinstance(openid, str) or not OPENID.fullmatch(openid):
        return
    contact, message_id = state.contacts.get(openid, Contact()), str(event.get("id") or "")
    state.seen.ttl_minutes, state.seen.max_entries = settings.dedupe.ttl_minutes, settings.dedupe.max_entries
    if contact.standing == "refused" or not state.seen.accept(message_id, now):
        return
    state.contacts[openid] = contact
    words = str(event.get("content") or "").strip()[:_LONGEST_TEXT]
    attached = "[attachment]" if event.get("attachments") or not words else ""
    contact.inbox.append(Received(f"{words} {attached}".strip(), now))
    contact.window = Window(message_id, now, is_closed=not message_id)
    if contact.handover and contact.handover.attempts >= ATTEMPTS:
        contact.handover.attempts = 0
    if contact.standing == "waiting":
        del contact.inbox[:-_KEPT_FROM_A_STRANGER]
        strangers = [key for key, other in state.contacts.items() if other.standing == "waiting"]
        for stranger in strangers[:-_STRANGERS_KEPT]:
            del state.contacts[stranger]


def confirm(contact: Contact, session: Session, pid: int) -> None:
    """A message leaves the inbox only once the log shows it, so a crash neither loses nor repeats it."""
    if handover := contact.handover:
        logged = {node.message["id"] for node in session.context}
        # A compaction can take a message out of the context within its own turn.
        has_run = handover.pid == pid and any(end.is_completed for end in session.timeline.turns_since(handover.seq))
        left = [item for item in contact.inbox if not (item.handed_as in logged or (item.handed_as and has_run))]
        if len(left) < len(contact.inbox):
            contact.inbox, contact.handover = left, None


def hand_over(contact: Contact, settings: Settings, seq: int, pid: int, now: int, message_id: str) -> Message | None:
    """All of the contact's waiting messages, as one message from the person."""
    last = contact.handover
    if not contact.inbox:
        return None
    if last:
        is_claimed_elsewhere = last.pid != pid and now - last.time < _CLAIM_MS
        if last.attempts >= ATTEMPTS or is_claimed_elsewhere:
            return None
    contact.handover = Handover(pid, now, seq, last.attempts + 1 if last else 1)
    for item in contact.inbox:
        item.handed_as = message_id
    text = "\n".join(f"[QQ] {item.text}" if settings.inbound_prefix else item.text for item in contact.inbox)
    source: MessageSource = {"kind": FROM_QQ, "form": "notice", "summary": RELAYED_PROMPT}
    return new_message(message_id, "user", source, [text_block(text)])
