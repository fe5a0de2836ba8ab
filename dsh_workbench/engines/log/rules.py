"""DSH's rules on headers, messages, replacements and the finished context. Reading and committing share them."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, damaged, phrase
from dsh_workbench.engines.base.jsontext import Json, loads
from dsh_workbench.engines.dsh.home import FORMAT
from dsh_workbench.engines.dsh.names import encode_name
from dsh_workbench.engines.dsh.releases import (
    BLOCK_TYPES,
    HEADER_MEMBERS,
    OPTIONAL_HEADER_MEMBERS,
    is_known_source,
    is_plugin_name,
)
from dsh_workbench.engines.log.unknown import Unknown
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.events import ROLE_OF_TYPE, Event
from dsh_workbench.engines.messages.types import Header, Message

_MAX_NAME_BYTES = 255
SOURCE_OF_ROLE = {"system": "system-prompt", "assistant": "model", "tool": "tool"}
_HEADER_TYPES = HEADER_MEMBERS | OPTIONAL_HEADER_MEMBERS


def parse_header(line: bytes) -> Header:
    try:
        header: Json = loads(line)
        valid = header["type"] == "session" and isinstance(header["id"], str) and header["version"] >= 0
    except (ValueError, LookupError, TypeError, RecursionError):
        valid = False
    if not valid:
        raise damaged("The file does not start with a DSH session header.")
    if header["version"] > FORMAT:
        raise Refusal(
            Code.NEW_FORMAT,
            phrase("This session has format {format}; we know formats 0 to 4.", format=header["version"]),
            phrase("Upgrade dsh-workbench."),
        )
    required = HEADER_MEMBERS if header["version"] == FORMAT else {}
    for key in (*required, *OPTIONAL_HEADER_MEMBERS.keys() & header):
        if type(header.get(key)) is not _HEADER_TYPES[key]:
            raise damaged("The header's “{key}” is missing or of the wrong type.", key=key)
    if any(len(encode_name(header.get(key, ""))) > _MAX_NAME_BYTES for key in ("id", "parentSession", "agentPreset")):
        raise damaged("An id in the header is too long to be a folder's name.")
    return cast(Header, header)


def unknown_in_header(header: Mapping[str, object]) -> set[Unknown]:
    """Only for the current format: older ones have other members, which are not worth reporting."""
    return {Unknown("header", key) for key in header.keys() - _HEADER_TYPES} if header["version"] == FORMAT else set()


def check_message(seq: int, role: str, message: Any, unknown: set[Unknown]) -> None:
    """Adds any new kind of source or block to `unknown`."""
    if type(message) is not dict or type(message.get("id")) is not str or not message["id"]:
        raise damaged("The message in row {seq} has no id.", seq=seq)
    source = message["source"]
    kind = source["kind"]
    if message["role"] != role or type(kind) is not str or kind in ("", "plugin"):
        raise _wrong_source(seq)
    if kind == SOURCE_OF_ROLE.get(role):
        if role == "tool" and source["callId"] != message["toolCallId"]:
            raise _wrong_source(seq)
        if role == "assistant" and not (source["provider"] and source["model"]):
            raise _wrong_source(seq)
    elif not is_known_source(kind):
        unknown.add(Unknown("fixed-source" if role in SOURCE_OF_ROLE else "source", kind))
    elif role in SOURCE_OF_ROLE:
        raise _wrong_source(seq)
    if role == "tool" and type(message["toolCallId"]) is not str:
        raise _wrong_source(seq)
    if type(message["content"]) is not list:
        raise _wrong_content(seq)
    for block in message["content"]:
        strings = BLOCK_TYPES.get(block["type"])
        if strings is not None:
            for key in strings:
                if type(block[key]) is not str:
                    raise _wrong_content(seq)
        elif type(block["type"]) is not str or block["type"] == "tool-result":  # format 3's wrapper
            raise _wrong_content(seq)
        else:
            unknown.add(Unknown("block", block["type"]))


def is_followed(kind: str, surface_op: Any, is_ignorable: bool) -> bool:
    """Whether we know what a row with this `surfaceOp` does to the context."""
    if kind not in ROLE_OF_TYPE:
        return surface_op is None or is_ignorable or is_plugin_name(kind)
    name = surface_op.get("op", "replace") if isinstance(surface_op, dict) else surface_op
    return name in ("append", "replace") or not isinstance(
        name, str
    )  # a name that is no string is damage, not a later DSH


def _wrong_source(seq: int) -> Refusal:
    return damaged("The message in row {seq} has the wrong role or source.", seq=seq)


def _wrong_content(seq: int) -> Refusal:
    return damaged("The content of row {seq} is not a list of valid blocks.", seq=seq)


def check_replacement(
    event: Event, message: Message, hidden: Sequence[ContextMessage], head: ContextMessage | None
) -> None:
    cited = event.cited()
    distinct = set(cited)
    if len(distinct) != len(cited) or any(node.seq not in distinct for node in hidden) or max(cited) >= event.seq:
        raise damaged("Row {seq} does not list exactly once each earlier message that it hides.", seq=event.seq)
    role, first = message["role"], hidden[0]
    one_for_one = len(hidden) == 1 and first.role == role
    # A tool result may differ from the one that it replaces only in its content.
    alters_result = role == "tool" and not (
        one_for_one and {**first.message, "content": 0} == {**message, "content": 0}
    )
    removes_system_prompt = first is head and first.role == "system" and not one_for_one
    if role == "assistant" or alters_result or removes_system_prompt:
        raise damaged("Row {seq} ({type}) may not replace these messages.", seq=event.seq, type=event.type)


def check_price(event: Event, data: Json, span: Sequence[ContextMessage]) -> None:
    """For a price row: a `compaction/prune` or `compaction/summary`, which gives the size of a span to replace."""
    if data["shadowedSeqs"] != [node.seq for node in span]:
        raise damaged("Row {seq} prices a span that differs from the context.", seq=event.seq)


def check_sendable(context: Sequence[ContextMessage], system_in_history: bool) -> None:
    """Checks the rules that DSH does not check on opening: a session that breaks one fails every request."""
    unanswered: dict[str | None, int] = {}
    last_role = ""
    waiting_system: int | None = None
    for node in context:
        role = node.role
        if role == "tool":
            if unanswered.pop(node.call_id, None) is None:
                raise damaged("The call of tool result {seq} is hidden, so every request fails.", seq=node.seq)
            last_role = "user"
        elif not node.content or role == "developer":
            continue
        elif role == "system":
            waiting_system = node.seq if system_in_history and last_role else None
        elif role == "user":
            last_role = "user"
        else:
            if unanswered and last_role == "user":
                break
            if waiting_system is not None and last_role != "user":
                raise damaged("System message {seq} follows no prompt, so every request fails.", seq=waiting_system)
            unanswered.update((call["id"], node.seq) for call in node.calls)
            last_role, waiting_system = "assistant", None
    if unanswered:
        seq = next(iter(unanswered.values()))
        raise damaged("A tool call in message {seq} has no result in the context, so every request fails.", seq=seq)
