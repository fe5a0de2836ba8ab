"""DSH's rules on the order of turns, steps, tool calls and compactions."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import msgspec

from dsh_workbench.engines.base.errors import damaged
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.messages.events import Event
from dsh_workbench.engines.messages.types import Message, ToolCall


class OpenCall(msgspec.Struct, frozen=True, gc=False):
    name: str
    arguments: str
    started_at: int | None = None


class OpenCompaction(msgspec.Struct, frozen=True):
    id: str
    summarised: bool = False
    crossed_at: int | None = None
    """A turn boundary inside it, which is legal only if a resume goes on to abandon the compaction."""


class Lifecycle:
    def __init__(self) -> None:
        self.turn: int | None = None
        self.step: int | None = None
        self.last_turn = 0
        self.last_step = 0
        self.step_started_at = 0
        self.calls: dict[str, OpenCall] = {}
        self.compaction: OpenCompaction | None = None

    def copy(self) -> "Lifecycle":
        twin = copy(self)
        twin.calls = self.calls.copy()
        return twin

    def start_turn(self, event: Event) -> None:
        if self.turn is not None or event.data.turn != self.last_turn + 1:
            raise _out_of_order(event)
        self._cross_compaction(event)
        self.turn = self.last_turn = event.data.turn
        self.last_step = 0

    def end_turn(self, event: Event) -> None:
        if self.turn is None or event.data.turn != self.turn or self.step is not None:
            raise _out_of_order(event)
        self._cross_compaction(event)
        self.turn = None

    def start_step(self, event: Event) -> None:
        data = event.data
        if self.turn is None or data.turn != self.turn or self.step is not None or data.step != self.last_step + 1:
            raise _out_of_order(event)
        self.step = self.last_step = data.step
        self.step_started_at = event.seq

    def end_step(self, event: Event) -> None:
        self.require_step(event)
        if self.calls:
            raise damaged(
                "The step that ends at row {seq} leaves tool call {call} without a result.",
                seq=event.seq,
                call=next(iter(self.calls)),
            )
        self.step = None

    def require_turn(self, event: Event) -> None:
        if self.turn is None:
            raise damaged("Row {seq} ({type}) is outside an open turn.", seq=event.seq, type=event.type)

    def require_step(self, event: Event) -> None:
        if self.step is None or event.data.step != self.step or event.data.turn != self.turn:
            raise damaged("Row {seq} ({type}) is outside its turn and step.", seq=event.seq, type=event.type)

    def announce_call(self, event: Event, block: ToolCall) -> None:
        if not block["id"] or block["id"] in self.calls:
            raise damaged("Row {seq} has a tool call with an empty or repeated id.", seq=event.seq)
        self.calls[block["id"]] = OpenCall(block["name"], block["arguments"])

    def start_call(self, event: Event) -> None:
        self.require_step(event)
        data = event.data
        if self.calls.get(data.call_id) != OpenCall(data.name, data.arguments):
            raise _unknown_call(event, data.call_id)
        self.calls[data.call_id] = OpenCall(data.name, data.arguments, event.seq)

    def finish_call(self, event: Event, message: Message) -> None:
        call = self.calls.pop(message["toolCallId"], None)
        if call is None or (call.started_at is None and not message["id"].startswith(("interrupted-", "forked-"))):
            raise _unknown_call(event, message["toolCallId"])

    def start_compaction(self, event: Event, data: Json) -> None:
        if self.compaction is not None or data["turn"] != self.turn:
            raise _out_of_order(event)
        self.compaction = OpenCompaction(data["compactionId"])

    def summarise(self, event: Event, data: Json) -> None:
        compaction = self.require_compaction(event, data)
        if compaction.summarised:
            raise _out_of_order(event)
        self.compaction = msgspec.structs.replace(compaction, summarised=True)

    def end_compaction(self, event: Event, data: Json) -> None:
        compaction = self.require_compaction(event, data)
        if data["turn"] != self.turn or not (compaction.summarised or "error" in data):
            raise _out_of_order(event)
        self.compaction = None

    def require_compaction(self, event: Event, owner: Mapping[str, object]) -> OpenCompaction:
        if self.compaction is None or self.compaction.id != owner.get("compactionId"):
            raise _out_of_order(event)
        self.check_not_crossed()
        return self.compaction

    def check_not_crossed(self) -> None:
        if self.compaction and self.compaction.crossed_at is not None:
            raise damaged("Row {seq} starts or ends a turn inside a compaction.", seq=self.compaction.crossed_at)

    def _cross_compaction(self, event: Event) -> None:
        if self.compaction:
            self.compaction = msgspec.structs.replace(self.compaction, crossed_at=event.seq)


def _out_of_order(event: Event) -> Exception:
    return damaged("Row {seq} ({type}) is out of order.", seq=event.seq, type=event.type)


def _unknown_call(event: Event, call_id: Any) -> Exception:
    return damaged("Row {seq} does not match any open tool call ({call}).", seq=event.seq, call=str(call_id))
