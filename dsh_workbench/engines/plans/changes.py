"""A plan: the changes to make to a context, all or none."""

import hashlib
from collections.abc import Iterable
from typing import Literal

import msgspec

from dsh_workbench.engines.base.jsontext import Json, dumps
from dsh_workbench.engines.messages.context import ContextMessage

Action = Literal["drop", "summarise", "mask", "edit", "filter"]
USER_WRITER = ("dsh-workbench", "user")


class Operation(msgspec.Struct, frozen=True, omit_defaults=True):
    action: Action
    first: int
    last: int
    text: str | None = None
    block: int | None = None
    expect: str | None = None
    writer: tuple[str, str] = USER_WRITER
    """The provider and model that wrote a summary."""
    content: list[Json] | None = None
    """What a filter leaves of the message; nothing hides it without a marker. None leaves all but its reasoning."""
    source: Json | None = None
    """Where a filter changes a sectioned system message, the source that describes its new content."""
    also_covers: int = 0
    """The tokens of the earlier parts of a summary's span, where system updates divide it."""
    ids: tuple[str, str] | None = None
    """Of the first and last message. A queued plan finds them by these, as earlier ones may change their seqs."""

    @property
    def lacks_summary(self) -> bool:
        return self.action == "summarise" and self.text is None


class Plan(msgspec.Struct, frozen=True):
    id: str
    operations: tuple[Operation, ...]


def fingerprint(nodes: Iterable[ContextMessage]) -> str:
    """The `expect` hash. It leaves seqs out, which differ between a queued plan's preview and its rows."""
    digest = hashlib.sha256()
    for node in nodes:
        digest.update(dumps([node.role, node.content]))
    return digest.hexdigest()[:8]
