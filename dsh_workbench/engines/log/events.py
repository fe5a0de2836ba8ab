"""One row of a format-4 log."""

from typing import Any

import msgspec

from dsh_workbench.engines.jsontext import Json, loads, out_of_memory
from dsh_workbench.engines.log.damage import damaged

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

_FAMILIES = {
    "agent-preset": "selected",
    "agent": "inbox/spliced",
    "approval": "asked decided policy",
    "assistant": "attempt",
    "command": "run done",
    "compaction": "start summary prune end",
    "deliverables": "presented",
    "feedback": "message-put message-delete record",
    "goal": "change",
    "hook": "invoked result",
    "image": "offload",
    "job": "registered settled",
    "llm": "retry retry-started",
    "model": "selection",
    "permission": "preset",
    "plan": "mode",
    "request": "header context",
    "sandbox": "mode",
    "schedule": "change",
    "session-log-deepseek": "delivery-accepted",
    "session": "end-seed title title-llm-request",
    "step": "start end",
    "subagent": "catalog descriptor model-selection-policy",
    "team": "member task message/queued message/delivered",
    "todo": "write",
    "tool-workflow": "run-start run-end agent-start agent-end",
    "tool": "call ptc-dispatch-start ptc-dispatch",
    "turn": "start end",
    "web": "deepseek-search-llm-request",
    "working-directory": "change",
    "workspace": "changes",
}
KNOWN_TYPES = {*ROLE_OF_TYPE, *(f"{family}/{name}" for family, names in _FAMILIES.items() for name in names.split())}


class Payload(msgspec.Struct, gc=False, rename="camel"):
    """The members of `data` that frequent rows need. The rest, over half of a log, is skipped unparsed."""

    turn: Any = None
    step: Any = None
    message: Any = None
    call_id: Any = None
    name: Any = None
    arguments: Any = None
    reason: Any = None
    usage: Any = None
    stream: msgspec.Raw = msgspec.Raw()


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
            seqs.extend(range(max(entry[0], 0), min(entry[1], self.seq) + 1) if isinstance(entry, list) else [entry])
        return seqs


_decode = msgspec.json.Decoder(Event).decode


def parse_event(line: bytes, position: int) -> Event:
    try:
        return _decode(line)
    except (ValueError, RecursionError):
        return _parse_slowly(line, position)
    except MemoryError:
        raise out_of_memory() from None


def _parse_slowly(line: bytes, position: int) -> Event:
    """For rows with a lone surrogate, and plugins' rows whose `data` is no object."""
    try:
        row = loads(line)
        data = row["data"] if isinstance(row["data"], dict) else {}
        stream = msgspec.Raw(b"[]" if isinstance(data.pop("stream", None), list) else b"")
        event = msgspec.convert({**row, "data": data}, Event)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise damaged("Row {seq} is not a valid event ({reason}).", seq=position, reason=str(error)[:200]) from error
    event.data.stream = stream
    return event


def data_of(line: bytes) -> Json:
    """All of a row's `data`."""
    data: Json = loads(line)["data"]
    return data


def message_of(row: Json) -> Json:
    message: Json = row["data"] if row["type"] == "user/message" else row["data"]["message"]
    return message


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}
