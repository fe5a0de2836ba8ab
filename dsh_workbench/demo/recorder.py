"""Writes a conversation down in the rows that DSH would log for it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.home import FORMAT
from dsh_workbench.engines.log.rows import Rows, encode_row
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.tokens import dsh_tokens, span_tokens, text_tokens
from dsh_workbench.engines.messages.types import (
    ContentBlock,
    Message,
    MessageSource,
    Role,
    ToolCall,
    new_message,
    text_block,
)

ROUTE = {"provider": "deepseek-official", "model": "deepseek-flash"}


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json
    output: str
    extra: Json = field(default_factory=dict)
    """What the result's row holds beside the message: `meta` for DSH's own screens, or `error`."""


def header_line(session_id: str, created: int, cwd: str, parent: str | None = None) -> bytes:
    lineage = {"parentSession": parent, "origin": "subagent", "delegationDepth": 1} if parent else {}
    header = {"type": "session", "version": FORMAT, "id": session_id, "createdAt": created, "cwd": cwd}
    return encode_row({**header, "isSeeded": False, "delegationDepth": 0, **lineage})


class Recorder:
    def __init__(self, time: int) -> None:
        self.rows = Rows(0, time)
        self.context: list[ContextMessage] = []
        self._at = {"turn": 0, "step": 0}
        self._size = self._cached = 0

    @contextmanager
    def turn(self) -> Iterator[None]:
        self._at = {"turn": self._at["turn"] + 1, "step": 0}
        self.rows.add("turn/start", {"turn": self._at["turn"]})
        yield
        self.rows.add("turn/end", {"turn": self._at["turn"], "reason": {"kind": "completed"}})

    @contextmanager
    def step(self) -> Iterator[None]:
        self._at = {**self._at, "step": self._at["step"] + 1}
        self.rows.add("step/start", self._at)
        yield
        self.rows.add("step/end", self._at)

    def begin(self, system: str, tools: Sequence[Json], window: int) -> None:
        """Logs the system prompt and the request's header. Call it at the start of the first step."""
        self._append("system", {"kind": "system-prompt"}, [text_block(system)])
        header: Json = {"config": ROUTE}
        if tools:
            header["tools"] = tools
            self._size += text_tokens(json.dumps(tools, separators=(",", ":")))
        self.rows.add("request/header", {"header": header, "reason": "initial"})
        self.rows.add("request/context", {**ROUTE, "contextWindow": window, "systemPromptUpdate": "in-history"})

    def title(self, title: str) -> None:
        self.rows.add("session/title", {"title": title, "messageSeqs": [], "source": {"kind": "user"}})

    def prompt(self, text: str) -> None:
        self._append("user", {"kind": "user"}, [text_block(text)])

    def inject(self, kind: str, text: str) -> None:
        source: MessageSource = {"kind": kind, "form": "snapshot", "sections": [{"name": kind, "text": text}]}
        self._append("user", source, [text_block(text)])

    def inject_time(self) -> None:
        time = datetime.fromtimestamp(self.rows.time // 1000, UTC).isoformat()
        self.inject("time-context", f"Turn {self._at['turn']} began at {time}. The user's time zone is not known.")

    def reply(self, reasoning: str, text: str, calls: Sequence[Call] = (), stream: Sequence[Json] = ()) -> None:
        """The reply, then its calls, then their results."""
        requests: list[ToolCall] = [
            {
                "type": "tool-call",
                "id": f"call_{self.rows.next_seq:06x}{index:02x}",
                "name": call.name,
                "arguments": json.dumps(call.arguments, ensure_ascii=False),
            }
            for index, call in enumerate(calls)
        ]
        said: list[ContentBlock] = []
        if reasoning:
            said.append({"type": "reasoning", "text": reasoning})
        if text:
            said.append(text_block(text))
        source: MessageSource = {"kind": "model", "provider": ROUTE["provider"], "model": ROUTE["model"]}
        self._append("assistant", source, [*said, *requests], {"stream": stream, "usage": self._usage()})
        started = [
            self.rows.add(
                "tool/call",
                {**self._at, "callId": request["id"], "name": request["name"], "arguments": request["arguments"]},
            )
            for request in requests
        ]
        for call, request, seq in zip(calls, requests, started, strict=True):
            result = self._message("tool", {"kind": "tool", "callId": request["id"]}, [text_block(call.output)])
            result |= {"toolCallId": request["id"], "isError": "error" in call.extra}
            self._place(result, call.extra, sourceEventSeqs=[seq])

    def checkpoint(self, span: slice, summary: str) -> None:
        """Logs a compaction as DSH does it, between turns."""
        seqs = [node.seq for node in self.context[span]]
        owner = {"compactionId": self._new_id()}
        price = {
            "shadowedRange": {"start": seqs[0], "end": seqs[-1]},
            "shadowedSeqs": seqs,
            "shadowedTokenCount": dsh_tokens(self.context[span]),
        }
        start = self.rows.add("compaction/start", {**owner, "turn": None})
        priced = self.rows.add("compaction/summary", {**owner, "summary": [text_block(summary)], **price, **ROUTE})
        content: list[ContentBlock] = [
            text_block(text) for text in ("<compacted-summary>", summary, "</compacted-summary>")
        ]
        self.replace(
            span,
            "user",
            {"kind": "compact-checkpoint", "compactionId": owner["compactionId"]},
            content,
            {},
            start,
            priced,
        )
        self.rows.add("compaction/end", {**owner, "turn": None})

    def replace(
        self, span: slice, role: Role, source: MessageSource, content: list[ContentBlock], extra: Json, *cited: int
    ) -> None:
        seqs = [node.seq for node in self.context[span]]
        placement = {"op": "replace", "startSeq": seqs[0], "endSeq": seqs[-1]}
        self._place(self._message(role, source, content), extra, surfaceOp=placement, sourceEventSeqs=[*cited, *seqs])
        replacement = self.context.pop()
        self._size, self._cached = self._size - span_tokens(self.context[span]), 0
        self.context[span] = [replacement]

    def _usage(self) -> Json:
        """Each request finds the one before it in the cache, unless something has been replaced."""
        cached, self._cached = self._cached, self._size
        return {"inputTokens": self._size - cached, "cacheReadTokens": cached, "outputTokens": 0}

    def _append(
        self, role: Role, source: MessageSource, content: list[ContentBlock], extra: Json | None = None
    ) -> None:
        self._place(self._message(role, source, content), extra or {})

    def _place(self, message: Message, extra: Json, **envelope: object) -> None:
        seq = self.rows.add_message(message, {**self._at, **extra}, **envelope)
        self.context.append(ContextMessage(seq, self._at["turn"], message))
        self._size += span_tokens(self.context[-1:])

    def _message(self, role: Role, source: MessageSource, content: list[ContentBlock]) -> Message:
        return new_message(self._new_id(), role, source, content)

    def _new_id(self) -> str:
        return f"00000000-0000-4000-8000-{self.rows.next_seq:012x}"
