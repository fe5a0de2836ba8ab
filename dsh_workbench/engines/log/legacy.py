"""Reads formats 0 to 3, lifting their messages into format 4's shapes. We never write these formats."""

import re
from collections.abc import Iterable
from typing import cast

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import MALFORMED, Refusal, phrase
from dsh_workbench.engines.base.jsontext import Json, loads
from dsh_workbench.engines.dsh.releases import FORMAT_3_PLUGINS
from dsh_workbench.engines.log import rules
from dsh_workbench.engines.log.closing import interrupted_result
from dsh_workbench.engines.log.session import Session, malformed
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.events import ROLE_OF_TYPE, Event, Payload, message_of
from dsh_workbench.engines.messages.session_config import CONFIG_TYPES
from dsh_workbench.engines.messages.types import Message, text_message

# Nearly every row of a format-0 log is a delta that its reply repeats.
is_delta = re.compile(rb'\{"type": ?"(?:assistant/chunk|(?:text|reasoning|tool-call)-chunks)"').match

_RENAMED_SOURCES = {
    "compact": "compact-checkpoint",
    "tools-code-mode": "ptc-mode",
    "tools-ptc": "ptc-mode",
    "dsh-compaction-basic": "compact-basic",
    "@deepseek-ai/dsh-system-prompt": "runtime-context",
}
_FORMAT_0_MEMBERS = {
    "agent-preset/selected": "agentPreset",
    "approval/policy": "policy source",
    "assistant/message": "turn step message usage interrupted",
    "model/selection": "provider model reasoningEffort",
    "permission/preset": "preset",
    "plan/mode": "active",
    "request/context": "provider model contextWindow",
    "request/header": "header reason startsSeries",
    "sandbox/mode": "mode source",
    "session/title": "title messageSeqs source",
    "step/end": "turn step",
    "step/start": "turn step",
    "todo/write": "todos",
    "tool/call": "turn step callId name arguments",
    "tool/result": "turn step message error meta",
    "turn/end": "turn reason",
    "turn/start": "turn",
    "user/message": "role id content source",
}


def fold_legacy(session: Session, lines: Iterable[bytes], stop: int | None = None) -> None:
    prompt_in_header = session.format < 3
    if prompt_in_header:
        session.surface.append(_system_prompt(-1, ""))
    started: set[str] = set()
    for line in lines:
        if is_delta(line):
            continue
        seq, kind = session.next_seq, "?"
        try:
            row = loads(line)
            if "seq0" in row:
                continue
            seq, kind, data = int(row["seq"]), row["type"], row["data"]
            session.next_seq, session.last_time = seq + 1, int(row["time"])
            if stop is not None and seq >= stop:
                return
            if session.format == 0:
                _leave_out_unknown_members(session, row)
            if kind == "turn/start":
                session.lifecycle.last_turn = int(data["turn"])
            elif kind == "tool/call":
                started.add(data["callId"])
            elif kind in ROLE_OF_TYPE:
                _place(session, row)
            elif kind in CONFIG_TYPES:
                if kind == "request/header" and prompt_in_header:
                    prompt = _system_prompt(seq, str(data["header"].pop("system", "")))
                    session.surface.replace([session.surface.head() or prompt], prompt)
                session.config = session.config.after(kind, seq, data)
        except MALFORMED as error:
            raise malformed(seq, kind, error) from error
    _answer_interrupted_calls(session, started)


def _system_prompt(seq: int, text: str) -> ContextMessage:
    return ContextMessage(seq, 1, text_message(f"system-{seq}", "system", {"kind": "system-prompt"}, text))


def _leave_out_unknown_members(session: Session, row: Json) -> None:
    known = _FORMAT_0_MEMBERS.get(row["type"])
    if not known:
        return
    for member in sorted(row["data"].keys() - known.split()):
        del row["data"][member]
        if not session.write_blockers:
            cause = phrase(
                "DSH will not migrate this session: row {seq} ({type}) has the unknown member “{member}”.",
                seq=row["seq"],
                type=row["type"],
                member=member,
            )
            session.write_blockers.append(Refusal(Code.DAMAGED, cause, phrase("A branch of it opens in DSH.")))


def _place(session: Session, row: Json) -> None:
    role = ROLE_OF_TYPE[row["type"]]
    old: Json = dict(message_of(row))
    message = {"id": f"message-{row['seq']}", **old, "role": role, "source": lift_source(old["source"], role)}
    if role == "tool":
        (result,) = message["content"]
        message |= {key: result[key] for key in ("toolCallId", "content", "isError") if key in result}
    rules.check_message(row["seq"], role, message, set())
    surface_op = row["surfaceOp"]
    if surface_op != "append" and "start" in surface_op:
        surface_op = {"startSeq": surface_op["start"], "endSeq": surface_op["end"]}
    payload = Payload(step=row["data"].get("step"), usage=row["data"].get("usage"))
    session.place(Event(row["type"], row["seq"], row["time"], payload, surface_op), cast(Message, message))


def lift_source(source: Json, role: str) -> Json:
    if source["kind"] != "plugin":
        return source
    plugin = source["plugin"]
    kind = _RENAMED_SOURCES.get(plugin, plugin if plugin in FORMAT_3_PLUGINS else f"plugin:{plugin}")
    rest = {key: value for key, value in source.items() if key != "plugin"}
    return {**rest, "kind": "system-prompt" if role == "system" else kind}


def _answer_interrupted_calls(session: Session, started: set[str]) -> None:
    answered: set[str | None] = set()
    for node in reversed(session.context):
        answered.add(node.call_id)
        if node.role == "assistant":
            for call in node.calls:
                if call["id"] not in answered:
                    result = interrupted_result(call["id"], session.next_seq, call["id"] in started)
                    session.surface.append(ContextMessage(session.next_seq, node.turn, result))
                    session.next_seq += 1
            return
