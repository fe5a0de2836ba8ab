"""Repairs that concern one row, and leave its seq alone."""

import re
from collections import deque
from dataclasses import dataclass
from typing import Any

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.doctor.unknowns import UsersDsh
from dsh_workbench.engines.dsh.releases import ENVELOPE_MEMBERS, ROW_TYPES, is_known_source, is_plugin_name
from dsh_workbench.engines.log.legacy import lift_source
from dsh_workbench.engines.log.rules import SOURCE_OF_ROLE
from dsh_workbench.engines.messages.events import ROLE_OF_TYPE
from dsh_workbench.engines.messages.types import ContentBlock, text_block

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPE = re.compile(r"\\ud[89ab]..\\ud[c-f]..|(?P<half>\\ud[89a-f]..)|\\.", re.IGNORECASE)
_UNNAMED = "unknown_tool"


@dataclass(frozen=True)
class MendScope:
    """What to mend besides what is surely broken."""

    dsh: UsersDsh
    surrogates: bool = False
    unknowns: bool = False
    """Whether to mend whatever the user's DSH is not known to accept."""


class Mender:
    """Goes through a log's rows in order."""

    def __init__(self, time: int, scope: MendScope) -> None:
        self._time, self._scope = time, scope
        self._route = {"provider": "unknown", "model": "unknown"}
        self._unstarted: deque[str] = deque()
        self._unanswered: deque[str] = deque()

    def mend(self, row: Json) -> set[str]:
        """Changes the row in place, and returns the codes of what was wrong with it."""
        kind = row["type"]
        found = self._unknowns(row)
        if self._envelope(row):
            found.add("bad-shape")
        if kind in ROLE_OF_TYPE:
            if self._shape(row):
                found.add("bad-shape")
            message = row["data"] if kind == "user/message" else row["data"]["message"]
            if not isinstance(message.get("id"), str) or not message["id"]:
                message["id"] = f"repaired-{row['seq']}"
                found.add("missing-id")
        if self._name_calls(row):
            found.add("empty-call")
        if self._scope.surrogates and (kind in ROLE_OF_TYPE or kind == "tool/call"):
            data = _without_lone_surrogates(row["data"])
            if data != row["data"]:
                row["data"] = data
                found.add("lone-surrogate")
        return found

    def _unknowns(self, row: Json) -> set[str]:
        found, kind, dsh = set(), row["type"], self._scope.dsh
        is_refused = not dsh.knows(kind) if self._scope.unknowns else dsh.refuses(kind)
        if is_refused and row.get("ignorable") is not True:
            row["ignorable"] = True
            found.add("unknown-event")
        if self._scope.unknowns:
            for key in row.keys() - ENVELOPE_MEMBERS:
                del row[key]
                found.add("bad-shape")
        return found

    def _envelope(self, row: Json) -> bool:
        before = row.copy()
        if type(row.get("time")) is not int:
            row["time"] = round(row["time"]) if isinstance(row.get("time"), float) else self._time
        self._time = row["time"]
        if row["type"] in ROW_TYPES or is_plugin_name(row["type"]) or self._scope.unknowns:
            row.setdefault("data", {})
        if row["type"] == "request/header":
            config = row["data"]["header"]["config"]
            self._route = {key: config[key] for key in self._route}
        match row.get("surfaceOp"):
            case {"start": start, "end": end}:
                row["surfaceOp"] = {"op": "replace", "startSeq": start, "endSeq": end}
            case None if row["type"] in ROLE_OF_TYPE:
                row["surfaceOp"] = "append"
        return row != before or type(before.get("time")) is not int

    def _shape(self, row: Json) -> bool:
        role, data = ROLE_OF_TYPE[row["type"]], row["data"]
        old = data if role == "user" else data["message"]
        message = {**old, "role": role}
        match message.get("content"):
            case [{"type": "tool-result"} as wrapper]:
                message |= {key: wrapper[key] for key in ("toolCallId", "content", "isError") if key in wrapper}
            case None:
                message["content"] = []
        if isinstance(message["content"], str):
            message["content"] = [text_block(message["content"])]
        source: Json = message["source"] if isinstance(message.get("source"), dict) else {}
        source = lift_source(source, role) if source.get("plugin") and source.get("kind") == "plugin" else {**source}
        kind = source.get("kind")
        is_named = isinstance(kind, str) and kind not in ("", "plugin")
        is_new = is_named and not is_known_source(str(kind)) and not self._scope.unknowns
        if not is_new:
            source["kind"] = SOURCE_OF_ROLE.get(role, kind if is_named else "user")
        if source["kind"] == "model" and role == "assistant":
            source |= {key: source.get(key) or value for key, value in self._route.items()}
        elif source["kind"] == role == "tool":
            message["toolCallId"] = source["callId"] = message.get("toolCallId") or source.get("callId") or ""
        message["source"] = source
        lacks_stream = role == "assistant" and not isinstance(data.get("stream"), list)
        row["data"] = message if role == "user" else {**data, "message": message}
        if lacks_stream:
            row["data"]["stream"] = []
        return message != old or lacks_stream

    def _name_calls(self, row: Json) -> bool:
        """A call with no id is told from the next only by its order."""
        kind, data = row["type"], row["data"]
        changed = False
        if kind == "assistant/message":
            for index, block in enumerate(data["message"]["content"]):
                if block["type"] == "tool-call" and not (block.get("id") and block.get("name")):
                    changed = True
                    block["name"] = block.get("name") or _UNNAMED
                    if not block.get("id"):
                        block["id"] = f"call_repaired_{row['seq']}_{index}"
                        self._unstarted.append(block["id"])
                        self._unanswered.append(block["id"])
        elif kind == "tool/call" and not (data.get("callId") and data.get("name")):
            changed = True
            data["name"] = data.get("name") or _UNNAMED
            if not data.get("callId"):
                data["callId"] = self._unstarted.popleft() if self._unstarted else ""
        elif kind == "tool/result" and not data["message"]["toolCallId"] and self._unanswered:
            data["message"]["toolCallId"] = data["message"]["source"]["callId"] = self._unanswered.popleft()
            changed = True
        return changed


def has_lone_surrogate(content: list[ContentBlock]) -> bool:
    return bool(_without_lone_surrogates(content) != content)


def _without_lone_surrogates(value: Any) -> Any:
    if isinstance(value, dict):
        whole = {key: item if key == "stream" else _without_lone_surrogates(item) for key, item in value.items()}
        if isinstance(whole.get("arguments"), str):  # JSON in a string, which DSH parses before sending
            whole["arguments"] = _ESCAPE.sub(lambda match: "�" if match["half"] else match[0], whole["arguments"])
        return whole
    if isinstance(value, list):
        return [_without_lone_surrogates(item) for item in value]
    return _LONE_SURROGATE.sub("�", value) if isinstance(value, str) else value
