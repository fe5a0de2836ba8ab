"""One row of a format-4 log."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

from dsh_workbench.engines.base.errors import damaged
from dsh_workbench.engines.base.jsontext import Json, loads, out_of_memory
from dsh_workbench.engines.dsh.releases import ENVELOPE_MEMBERS, ROW_TYPES, is_plugin_name
from dsh_workbench.engines.messages.types import Message

OURS = "plugin:dsh-workbench"
PLAN_RECORD = f"{OURS}/plan"
UNDO_RECORD = f"{OURS}/undo"
UNDONE_ROW = f"{OURS}/undone"
BRANCH_RECORD = f"{OURS}/branch"
REQUEST_RECORD = f"{OURS}/request"
REPAIR_RECORD = f"{OURS}/repair"
RESTORE_RECORD = f"{OURS}/restore"

ROLE_OF_TYPE = {
    "system/message": "system",
    "developer/message": "developer",
    "user/message": "user",
    "assistant/message": "assistant",
    "tool/result": "tool",
}
TYPE_OF_ROLE = {role: kind for kind, role in ROLE_OF_TYPE.items()}
_MOST_LEARNED_MEMBERS = 16


class Payload(msgspec.Struct, gc=False, rename="camel"):
    """The members of `data` that reading needs most. The rest, over half of a log, is skipped unparsed."""

    turn: Any = None
    step: Any = None
    message: Any = None
    call_id: Any = None
    name: Any = None
    arguments: Any = None
    reason: Any = None
    usage: Any = None
    stream: msgspec.Raw = msgspec.Raw()
    purpose: Any = None
    """Set in our record of a request that was not a step of the conversation, such as a compaction's."""
    inherited: Any = None
    """Set in the `session/end-seed` that follows the rows which a fork copied from its parent."""


class Event(msgspec.Struct, gc=False, rename="camel", forbid_unknown_fields=True):
    type: str
    seq: int
    time: int
    data: Payload
    surface_op: Any = None
    source_event_seqs: list[Any] | None = None
    ignorable: bool = False

    def cited(self) -> list[int]:
        """`sourceEventSeqs` with its packed runs spelled out."""
        seqs: list[int] = []
        for entry in self.source_event_seqs or ():
            if isinstance(entry, list):
                seqs.extend(range(max(entry[0], 0), min(entry[1], self.seq) + 1))
            else:
                seqs.append(entry)
        return seqs


class EventParser:
    """Parses rows. It learns each unknown top-level member, so that later rows with it are as fast as the rest."""

    def __init__(self) -> None:
        self.new_members: set[str] = set()
        self._decode = _decoder(())

    def __reduce__(self) -> tuple[Any, ...]:
        return EventParser, (), {"new_members": self.new_members}  # a decoder cannot be pickled

    def parse(self, line: bytes, position: int) -> Event:
        try:
            return self._decode(line)
        except (ValueError, RecursionError):
            return self._parse_slowly(line, position)
        except MemoryError:
            raise out_of_memory() from None

    def _parse_slowly(self, line: bytes, position: int) -> Event:
        """For rows with a new member or a lone surrogate, and rows whose `data` is no object."""
        try:
            row = loads(line)
            is_later_type = row["type"] not in ROW_TYPES and not is_plugin_name(row["type"])
            data = row.get("data") if is_later_type else row["data"]
            data = data if isinstance(data, dict) else {}
            stream = msgspec.Raw(b"[]" if isinstance(data.pop("stream", None), list) else b"")
            envelope = {name: row[name] for name in ENVELOPE_MEMBERS & row.keys()}
            event = msgspec.convert(envelope | {"data": data}, Event)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise damaged(
                "Row {seq} is not a valid event ({reason}).", seq=position, reason=str(error)[:200]
            ) from error
        event.data.stream = stream
        if added := row.keys() - ENVELOPE_MEMBERS:
            self.new_members |= added
            if len(self.new_members) <= _MOST_LEARNED_MEMBERS:
                self._decode = _decoder(tuple(sorted(filter(str.isidentifier, self.new_members))))
        return event


@lru_cache
def _decoder(skipped_members: tuple[str, ...]) -> Callable[[bytes], Event]:
    fields = [
        (f"skipped{index}", Any, msgspec.field(default=None, name=name)) for index, name in enumerate(skipped_members)
    ]
    kind: Any = msgspec.defstruct("Event", fields, bases=(Event,)) if fields else Event
    return msgspec.json.Decoder(kind).decode


def data_of(line: bytes) -> Json:
    """All of a row's `data`."""
    data: Json = loads(line)["data"]
    return data


def message_of(row: Json) -> Message:
    message: Message = row["data"] if row["type"] == "user/message" else row["data"]["message"]
    return message
