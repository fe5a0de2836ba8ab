"""The channel's current status, for the screen and the command line."""

import os
from dataclasses import dataclass
from typing import Literal

import msgspec
import psutil

from dsh_workbench.engines.base.errors import Phrase, StoredPhrase, phrase
from dsh_workbench.engines.base.files import load_record, save_record
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.qq import dispatch, inbox
from dsh_workbench.engines.qq.bindings import Binding, accepted_bindings, load_bindings
from dsh_workbench.engines.qq.settings import Settings, load_settings
from dsh_workbench.engines.qq.state import Contact, Delivery, Received, load_channel_state

State = Literal["off", "idle", "connecting", "connected", "reconnecting", "stopped"]


class _Connection(msgspec.Struct):
    pid: int
    state: State
    reason: StoredPhrase | None


@dataclass(frozen=True)
class Person:
    openid: str
    name: str
    session_id: str
    standing: str
    """`accepted`, `refused` or `waiting`."""
    inbox: list[Received]
    replies_left: int
    is_stuck: bool
    """Whether DSH has failed to take the inbox, and we have stopped trying."""


@dataclass(frozen=True)
class Status:
    settings: Settings
    state: State
    reason: Phrase | None
    people: list[Person]
    proactive_used: int
    deliveries: list[Delivery]
    """Newest first."""

    def as_json(self) -> Json:
        shown = ("id", "openid", "time", "cause", "chunks", "sent", "proactive", "outcome")
        return {
            "state": self.state,
            "reason": self.reason and str(self.reason),
            "contacts": msgspec.to_builtins(self.people),
            "quota": {"used": self.proactive_used, "limit": self.settings.proactive.max_per_day},
            "deliveries": [
                {name: getattr(item, name) for name in shown} | {"reason": item.reason and str(Phrase(*item.reason))}
                for item in self.deliveries
            ],
        }


def report(home: Home, state: State, reason: Phrase | None = None) -> None:
    save_record(home.shared.qq_connection, _Connection(os.getpid(), state, reason.stored() if reason else None))


def read_status(env: Environment) -> Status:
    home, now = env.home, env.now()
    settings, state = load_settings(home), load_channel_state(home)
    bindings, accepted = load_bindings(home, settings.bot_id), accepted_bindings(home, settings.bot_id, state)
    people = []
    for openid in {**bindings, **state.contacts}:
        contact, binding = state.contacts.get(openid, Contact()), bindings.get(openid, Binding(openid, ""))
        if openid in accepted:
            standing = "accepted"
        elif contact.standing == "refused":
            standing = "refused"
        else:
            standing = "waiting"
        replies = dispatch.replies_left(contact, settings, now)
        is_stuck = contact.handover is not None and contact.handover.attempts >= inbox.ATTEMPTS
        people.append(Person(openid, binding.name, binding.session_id, standing, contact.inbox, replies, is_stuck))
    used = len(dispatch.proactive_used(state, now))
    return Status(settings, *_connection(home), people, used, state.deliveries[::-1])


def _connection(home: Home) -> tuple[State, Phrase | None]:
    if not home.shared.qq_switch.exists():
        return "off", None
    stored = load_record(home.shared.qq_connection, _Connection)
    if not (stored and psutil.pid_exists(stored.pid)):
        return "idle", phrase("It connects while DSH runs with an up-to-date bridge.")
    return stored.state, Phrase(*stored.reason) if stored.reason else None
