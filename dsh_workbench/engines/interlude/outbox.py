"""What the character has said, and what was withheld."""

from pathlib import Path
from typing import Literal

import msgspec

from dsh_workbench.engines.base.files import load_record, save_record
from dsh_workbench.engines.dsh.home import Home

Cause = Literal["reply", "to-do", "advance"]
_KEPT = 500


class OutboxEntry(msgspec.Struct, frozen=True):
    time: int
    turn: int
    cause: Cause
    chunks: list[str]
    withheld: str | None = None
    """Why nothing was sent. The text is then not kept here."""
    answers_qq: bool = False
    """Whether a QQ message opened the turn, rather than one typed in DSH."""


class Outbox(msgspec.Struct, rename="camel"):
    entries: list[OutboxEntry] = msgspec.field(default_factory=list, name="letters")
    """The entries, oldest first."""
    finished_seq: int | None = msgspec.field(default=None, name="settled_seq")
    """The turns that ended before this row are already finished, so that no turn's speech is sent twice."""


def _path(home: Home, session_id: str) -> Path:
    return home.shared.session(session_id).outbox


def load_outbox(home: Home, session_id: str) -> Outbox:
    return load_record(_path(home, session_id), Outbox) or Outbox()


def save_outbox(home: Home, session_id: str, outbox: Outbox) -> None:
    save_record(_path(home, session_id), Outbox(outbox.entries[-_KEPT:], outbox.finished_seq))
