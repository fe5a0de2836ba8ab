"""Folds a log's rows into a session, checking DSH's rules on the way."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import copy
from typing import Any

from msgspec.structs import replace

from dsh_workbench.engines.base.errors import MALFORMED, Refusal, damaged
from dsh_workbench.engines.base.jsontext import Json, loads
from dsh_workbench.engines.dsh.home import FORMAT, Log
from dsh_workbench.engines.dsh.releases import DIRECTORY_ROWS, ROW_TYPES
from dsh_workbench.engines.log import dsh_curate, rules
from dsh_workbench.engines.log.change_history import WORKBENCH, ChangeHistory
from dsh_workbench.engines.log.lifecycle import Lifecycle
from dsh_workbench.engines.log.origin import Origin
from dsh_workbench.engines.log.requests import RequestLog, Sent
from dsh_workbench.engines.log.rows import encode_row
from dsh_workbench.engines.log.timeline import Timeline
from dsh_workbench.engines.log.unknown import Unknown, cannot_follow, sure_refusal, unknown_row
from dsh_workbench.engines.messages.context import ContextMessage, Surface
from dsh_workbench.engines.messages.events import (
    BRANCH_RECORD,
    PLAN_RECORD,
    REPAIR_RECORD,
    REQUEST_RECORD,
    ROLE_OF_TYPE,
    UNDO_RECORD,
    Event,
    EventParser,
    data_of,
    message_of,
)
from dsh_workbench.engines.messages.session_config import CONFIG_TYPES, Rates, SessionConfig
from dsh_workbench.engines.messages.types import Header, Message


class Session:
    def __init__(self, log: Log, header: Header, is_live: bool = False) -> None:
        self.log = log
        self.is_live = is_live
        """Whether DSH is known to be running the session, so that an open turn is not an interrupted one."""
        self.header = header
        self.config = SessionConfig()
        self.surface = Surface()
        self.lifecycle = Lifecycle()
        self.history = ChangeHistory()
        self.requests = RequestLog()
        self.timeline = Timeline()
        self.overlay: dict[int, bytes] = {}
        """Rewritten rows that are folded in, but could not be written while DSH held the file."""
        self.next_seq = 0
        self.last_time = 0
        self.patch_rows: dict[int, tuple[int, ...]] = {}
        """The dsh-curate records that patch each message."""
        self.closing_rows: list[bytes] = []
        """Rows that DSH will add on resuming an interrupted log. They are folded in, but not in the file."""
        self.write_blockers: list[Refusal] = []
        """Damage that does not stop us reading or branching, but does stop a write in place."""
        self.row_types: set[str] = set()
        """The DSH row types seen so far, except messages, tool calls, steps and `turn/start`."""
        self.origin = Origin()
        self._unknown = rules.unknown_in_header(header)
        self._parser = EventParser()
        self._has_system_head = False
        self._first_prompt = ""
        self._last_spoken_turn = 0

    @property
    def id(self) -> str:
        session_id: str = self.header["id"]
        return session_id

    @property
    def format(self) -> int:
        version: int = self.header["version"]
        return version

    @property
    def is_current_format(self) -> bool:
        return self.format == FORMAT

    @property
    def context(self) -> list[ContextMessage]:
        return self.surface.nodes()

    @property
    def title(self) -> str:
        return self.config.title or self._first_prompt

    @property
    def cwd(self) -> str:
        """The session's current working directory."""
        for kind in DIRECTORY_ROWS:
            move = self.config.modes.get(kind)
            if isinstance(move, dict):
                return str(move.get("cwd") or "")
        return str(self.header.get("cwd") or "")

    @property
    def is_todo_list_cleared(self) -> bool:
        return 0 <= self.timeline.todo_turn < self.lifecycle.last_turn

    @property
    def unknown(self) -> set[Unknown]:
        return self._unknown | {Unknown("envelope", name) for name in self._parser.new_members}

    @property
    def problems(self) -> list[Refusal]:
        """What is wrong with a log that we can read."""
        refusal = sure_refusal(self._unknown)
        return [*self.write_blockers, refusal] if refusal else self.write_blockers.copy()

    def note_unknown(self, found: Iterable[Unknown]) -> None:
        self._unknown.update(found)

    def copy(self) -> "Session":
        twin = copy(self)
        twin.surface = self.surface.copy()
        twin.lifecycle = self.lifecycle.copy()
        twin.history = self.history.copy()
        twin.requests = self.requests.copy()
        twin.timeline = self.timeline.copy()
        twin.overlay = self.overlay.copy()
        twin.patch_rows = self.patch_rows.copy()
        twin.closing_rows = self.closing_rows.copy()
        twin.write_blockers = self.write_blockers.copy()
        twin.row_types = self.row_types.copy()
        twin._unknown = self._unknown.copy()
        return twin

    def feed(self, line: bytes) -> None:
        event = self._parser.parse(line, self.next_seq)
        kind = event.type
        if event.seq != self.next_seq:
            raise damaged(
                "Seq gap: row {expected} is numbered {seq}, as happens when two processes write one log.",
                expected=self.next_seq,
                seq=event.seq,
            )
        self.next_seq += 1
        self.last_time = event.time
        try:
            if kind in ROLE_OF_TYPE:
                self._message(event, line)
            elif kind in _LIFECYCLE:
                _LIFECYCLE[kind](self.lifecycle, event)
            elif kind in ROW_TYPES:
                self._known(event, line)
            else:
                self._other(event, line)
        except MALFORMED as error:
            raise malformed(event.seq, kind, error) from error

    def place(self, event: Event, message: Message) -> None:
        """Puts a message into the context as its row's `surfaceOp` says."""
        surface_op = event.surface_op
        if surface_op == "append":
            node = ContextMessage(event.seq, self.lifecycle.last_turn or 1, message)
            self.surface.append(node)
            role, timeline = message["role"], self.timeline
            if role == "assistant":
                timeline.last_reply = (event.seq, event.time)
                self._last_spoken_turn = node.turn
                timeline.add_usage(event.seq, node.turn, event.data.usage)
                self._answered(event)
            elif role == "user":
                self._last_spoken_turn = node.turn
                if node.is_prompt:
                    timeline.last_prompts = (*timeline.last_prompts[-1:], (event.seq, event.time))
                    self._first_prompt = self._first_prompt or node.text.strip()[:80]
                    if node.source == "user":
                        timeline.last_typed_at = event.time
            return
        self.timeline.revision += 1
        hidden = self.surface.span(surface_op["startSeq"], surface_op["endSeq"], event.seq)
        if self.is_current_format:
            rules.check_replacement(event, message, hidden, self.surface.head())
        self.surface.replace(hidden, self.history.add_replacement(event, message, hidden))

    def _answered(self, event: Event) -> None:
        self.requests.add_answer(event.seq, event.time, self.lifecycle.last_turn, event.data.step or 1)

    def _message(self, event: Event, line: bytes) -> None:
        role, lifecycle = ROLE_OF_TYPE[event.type], self.lifecycle
        message: Message = loads(line)["data"] if role == "user" else event.data.message
        appended = event.surface_op == "append"
        if not appended:
            _require_followed(event)
        rules.check_message(event.seq, role, message, self._unknown)
        if role == "user":
            if not appended and message["source"]["kind"] == "compact-checkpoint":
                lifecycle.require_compaction(event, message["source"])
        elif role == "tool" and not appended:
            lifecycle.require_turn(event)
        else:
            lifecycle.require_step(event)
            if role == "tool":
                lifecycle.finish_call(event, message)
            elif role == "assistant":
                if not event.data.stream:
                    raise KeyError("stream")
                for block in message["content"]:
                    if block["type"] == "tool-call":
                        lifecycle.announce_call(event, block)
            else:
                self.config = self.config.after_message(event.seq, message)
            if role == "system" and not self._has_system_head:
                if self.surface.head() is not None:
                    raise damaged("The context does not start with its system message (row {seq}).", seq=event.seq)
                self._has_system_head = True
        self.place(event, message)

    def _known(self, event: Event, line: bytes) -> None:
        kind = event.type
        self.row_types.add(kind)
        if event.surface_op is not None:
            _require_followed(event)
        if kind in CONFIG_TYPES:
            self.config = self.config.after(kind, event.seq, data_of(line), event.ignorable)
        if kind in ("request/header", "image/offload"):
            self.timeline.revision += 1
        if kind == "turn/end":
            self.lifecycle.end_turn(event)
            if event.data.turn == self._last_spoken_turn:
                self.timeline.end_turn(event.seq, event.time, event.data.turn, event.data.reason)
        elif kind.startswith("compaction/"):
            self._compaction(event, data_of(line))
        elif kind.startswith("request/"):
            self.lifecycle.require_turn(event)
        elif kind.startswith("session/title"):
            self.history.cite(event.seq, data_of(line)["messageSeqs"])
        elif kind == "assistant/attempt":
            self.lifecycle.require_step(event)
            self._answered(event)
        elif kind == "session/end-seed":
            self.lifecycle.compaction = None
            if event.data.inherited is not None:
                self.origin = self.origin.forked_after(event.seq, event.time, self.timeline.last_words)
        elif kind == "session-log-deepseek/delivery-accepted" and self.header.get("isSeeded"):
            self.origin = self.origin.delivered_as(data_of(line).get("sessionId"), self.id)
        elif kind == "todo/write":
            self.timeline.todo_turn = self.lifecycle.last_turn
        elif kind == "image/offload":
            for target in data_of(line)["targets"]:
                self._offload(event, target["seq"], target["imageIndexes"])

    def _other(self, event: Event, line: bytes) -> None:
        """A plugin's row, or one of a later DSH."""
        _require_followed(event)
        if unknown := unknown_row(event.type, event.ignorable):
            self._unknown.add(unknown)
        with suppress(*MALFORMED):  # DSH never looks inside a plugin's record, so a bad one is no damage
            if event.ignorable:
                self._plugin_record(event, line)
            else:
                self.history.cite(event.seq, event.cited())

    def _compaction(self, event: Event, data: Json) -> None:
        if "shadowedRange" in data:
            span = self.surface.span(data["shadowedRange"]["start"], data["shadowedRange"]["end"], event.seq)
            rules.check_price(event, data, span)
            self.history.cite(event.seq, data["shadowedSeqs"])
        if event.type == "compaction/prune":
            self.history.note_price(event.seq)
        else:
            _COMPACTION[event.type](self.lifecycle, event, data)
            self.history.note_compaction(event)
        if event.type == "compaction/summary":
            self.config = self.config.after_summary()
        elif event.type == "compaction/end":
            self.timeline.end_compaction(event.seq, data.get("error"))

    def _offload(self, event: Event, seq: int, image_indexes: list[int]) -> None:
        (node,) = self.surface.span(seq, seq, event.seq)
        self.surface.update(with_offloaded(node, image_indexes))
        self.history.cite(event.seq, [seq])

    def _plugin_record(self, event: Event, line: bytes) -> None:
        if event.type in (PLAN_RECORD, UNDO_RECORD, BRANCH_RECORD):
            self._hold_rates(event, data_of(line).get("rates"))
        if event.type == BRANCH_RECORD:
            self.origin = self.origin.branched(event.seq, data_of(line))
        elif event.type == REPAIR_RECORD:
            self.timeline.repaired_at = event.seq
        elif event.type == PLAN_RECORD:
            self._plan_record(event, loads(line))
        elif event.type == REQUEST_RECORD:
            step = self.lifecycle.last_step if event.data.purpose is None else 0
            if step:
                self.timeline.is_request_altered = True
            self.requests.add_record(Sent(event.seq, event.time, self.lifecycle.last_turn, step, True), line)
        elif event.type == UNDO_RECORD:
            self.history.add_undo(event, data_of(line))
        elif event.type == "plugin:dsh-curate/plan":
            self.history.note_curate_plan(data_of(line))
        elif event.type == dsh_curate.PATCH_RECORD:
            self._patch_record(event, dsh_curate.targets_of(data_of(line)))

    def _patch_record(self, event: Event, targets: list[Json]) -> None:
        if targets:
            self.history.add_patch(event, targets)
        for target in targets:
            node = self.surface.get(target["seq"])
            if node and (content := dsh_curate.patched_content(node, target)):
                self.surface.update(replace(node, patched=content))
                self.patch_rows[node.seq] = (*self.patch_rows.get(node.seq, ()), event.seq)

    def _hold_rates(self, event: Event, rates: list[float] | None) -> None:
        """Takes the token rates from one of our records. They hold until the provider counts a later request."""
        self.timeline.revision += 1
        if rates:
            self.config = self.config.with_rates(Rates(*map(float, rates)))
            self.timeline.rates_recorded_at = event.seq

    def _plan_record(self, event: Event, row: Json) -> None:
        data = row["data"]
        applied = self.history.add_plan(event, data)
        if deferred := data.pop("deferred", None):  # the bridge wrote the record, but can rewrite no row
            self.overlay[event.seq] = encode_row(row)
            for entry in deferred:
                self.overlay[entry["seq"]] = entry["row"].encode()
                if node := self.surface.get(entry["seq"]):
                    self.surface.update(replace(node, message=message_of(loads(entry["row"]))))
        for item in data["items"]:
            if node := self.surface.get(item["seq"]):
                original = node.original if item["effect"] in ("edit", "mask", "filter") else None
                if node.seq in applied.amended:
                    original = original or message_of(loads(applied.amended[node.seq]))["content"]
                self.surface.update(replace(node, effect=item["effect"], author=WORKBENCH, original=original))


def _require_followed(event: Event) -> None:
    if not rules.is_followed(event.type, event.surface_op, event.ignorable):
        raise cannot_follow(event.seq, event.type)


def with_offloaded(node: ContextMessage, image_indexes: list[int]) -> ContextMessage:
    content = [block.copy() for block in node.content]
    images = [block for block in content if block["type"] == "image"]
    for index in image_indexes:
        images[index]["offloaded"] = True
    return node.with_content(content)


def malformed(seq: Any, kind: Any, error: Exception) -> Refusal:
    reason = f"no {error}" if isinstance(error, KeyError) else str(error)
    return damaged("Row {seq} ({type}) is malformed ({reason}).", seq=seq, type=str(kind), reason=reason[:200])


_LIFECYCLE: dict[str, Callable[[Lifecycle, Event], None]] = {
    "turn/start": Lifecycle.start_turn,
    "step/start": Lifecycle.start_step,
    "step/end": Lifecycle.end_step,
    "tool/call": Lifecycle.start_call,
}
_COMPACTION: dict[str, Callable[[Lifecycle, Event, Json], None]] = {
    "compaction/start": Lifecycle.start_compaction,
    "compaction/summary": Lifecycle.summarise,
    "compaction/end": Lifecycle.end_compaction,
}
