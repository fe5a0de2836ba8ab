"""A plan as the queue's files hold it: format version 1, in which three kinds of change share the action `filter`."""

from typing import Any, Literal, assert_never

import msgspec
from msgspec.structs import replace

from dsh_workbench.engines.plans.changes import (
    USER_WRITER,
    Change,
    Drop,
    Edit,
    Hide,
    Mask,
    Rewrite,
    StripReasoning,
    Summarise,
)
from dsh_workbench.engines.plans.plan import Plan


class _StoredChange(msgspec.Struct, frozen=True, omit_defaults=True):
    action: Literal["drop", "summarise", "mask", "edit", "filter"]
    first: int
    last: int
    text: str | None = None
    block: int | None = None
    expect: str | None = None
    writer: tuple[str, str] = USER_WRITER
    content: list[Any] | None = None
    source: Any = None
    also_covers: int = 0
    ids: tuple[str, str] | None = None


class StoredPlan(msgspec.Struct, frozen=True):
    id: str
    operations: tuple[_StoredChange, ...]
    """The plan's changes, under the key that the files use."""

    @classmethod
    def of(cls, plan: Plan) -> "StoredPlan":
        stored = (replace(_stored(change), expect=change.expect, ids=change.ids) for change in plan.changes)
        return cls(plan.id, tuple(stored))

    def loaded(self) -> Plan:
        changes = (replace(_loaded(stored), expect=stored.expect, ids=stored.ids) for stored in self.operations)
        return Plan(self.id, tuple(changes))


def _stored(change: Change) -> _StoredChange:
    match change:
        case Drop(first, last):
            return _StoredChange("drop", first, last)
        case Summarise(first, last, text, writer, also_covers):
            return _StoredChange("summarise", first, last, text, writer=writer, also_covers=also_covers)
        case Mask(seq):
            return _StoredChange("mask", seq, seq)
        case Edit(seq, text, block):
            return _StoredChange("edit", seq, seq, text, block)
        case StripReasoning(seq):
            return _StoredChange("filter", seq, seq)
        case Rewrite(seq, blocks, source):
            return _StoredChange("filter", seq, seq, content=blocks, source=source)
        case Hide(seq, source):
            return _StoredChange("filter", seq, seq, content=[], source=source)
    assert_never(change)


def _loaded(stored: _StoredChange) -> Change:
    match stored.action:
        case "drop":
            return Drop(stored.first, stored.last)
        case "summarise":
            return Summarise(stored.first, stored.last, stored.text, stored.writer, stored.also_covers)
        case "mask":
            return Mask(stored.first)
        case "edit":
            return Edit(stored.first, stored.text or "", stored.block)
        case "filter":
            if stored.content is None:
                return StripReasoning(stored.first)
            if stored.content:
                return Rewrite(stored.first, stored.content, stored.source)
            return Hide(stored.first, stored.source)
    assert_never(stored.action)
