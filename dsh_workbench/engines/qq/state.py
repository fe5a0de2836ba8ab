"""What the channel must remember across a restart. One file, so that each step is recorded whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import msgspec

from dsh_workbench.engines.base import file_lock
from dsh_workbench.engines.base.errors import Phrase, StoredPhrase, phrase
from dsh_workbench.engines.base.files import load_record, save_record
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.interlude.outbox import Cause
from dsh_workbench.engines.qq.dedupe import SeenMessages

_FINISHED_KEPT = 100


class Received(msgspec.Struct):
    text: str
    time: int
    handed_as: str = ""
    """The id of the DSH message that it was last put into."""


class Handover(msgspec.Struct):
    """The latest try at getting a contact's messages into DSH."""

    pid: int
    time: int
    seq: int
    attempts: int


class Window(msgspec.Struct):
    """The contact's latest message, which passive replies cite."""

    message_id: str
    time: int
    used: int = 0
    is_closed: bool = False


class Contact(msgspec.Struct):
    standing: Literal["waiting", "accepted", "refused"] = "waiting"
    """Whether the user has accepted or refused this contact, or has yet to decide."""
    session_id: str = ""
    """The session that the user accepted the contact into."""
    inbox: list[Received] = []
    handover: Handover | None = None
    window: Window | None = None
    collected: tuple[int, int] = (0, 0)
    """The time and turn of the last entry taken from the outbox."""


class Ticket(msgspec.Struct):
    """How one chunk goes out: as reply number `seq` to a message or, without a message id, as a proactive message."""

    message_id: str = ""
    seq: int = 0
    is_in_doubt: bool = False
    """Whether an earlier try may have arrived."""


class Delivery(msgspec.Struct):
    id: int
    openid: str
    time: int
    cause: Cause
    chunks: list[str]
    pace_ms: float = 0
    outcome: Literal["pending", "sent", "failed", "not-sent"] = "pending"
    reason: StoredPhrase | None = None
    sent: int = 0
    proactive: int = 0
    """How many of the sent chunks were proactive."""
    failures: int = 0
    not_before: int = 0
    queued_at: int = 0
    ticket: Ticket | None = None

    def explain(self, reason: Phrase | None) -> None:
        self.reason = reason.stored() if reason else None


class Resumption(msgspec.Struct):
    """What the gateway needs to resume its connection without missing an event."""

    app_id: str = ""
    session_id: str = ""
    seq: int | None = None


class ChannelState(msgspec.Struct):
    contacts: dict[str, Contact] = {}
    """By openid."""
    deliveries: list[Delivery] = []
    proactive_times: list[int] = []
    seen: SeenMessages = msgspec.field(default_factory=SeenMessages)
    gateway: Resumption = msgspec.field(default_factory=Resumption)

    def pending(self) -> list[Delivery]:
        return [delivery for delivery in self.deliveries if delivery.outcome == "pending"]

    def delivery(self, number: int) -> Delivery | None:
        return next((delivery for delivery in self.deliveries if delivery.id == number), None)


def load_channel_state(home: Home) -> ChannelState:
    return load_record(home.shared.qq_state, ChannelState) or ChannelState()


@contextmanager
def changing(home: Home) -> Iterator[ChannelState]:
    """Under a lock that also covers the bindings; saved if the block changes it and ends without error."""
    path = home.shared.qq_state
    with file_lock.locked(path.parent, f"{path.stem}.lock", phrase("Check the folder's permissions.")):
        state = load_channel_state(home)
        before = msgspec.to_builtins(state)
        yield state
        if msgspec.to_builtins(state) != before:
            older, recent = state.deliveries[:-_FINISHED_KEPT], state.deliveries[-_FINISHED_KEPT:]
            state.deliveries = [delivery for delivery in older if delivery.outcome == "pending"] + recent
            save_record(path, state)
