"""The requests that a session has made, and the records that the bridge leaves of those it rewrote.

A record's `layout` lists the request's messages. An entry is a seq (that row's message as it then was), a key (a
message in `messages`, of this record or an earlier one), or `[start, count]` (a run of the previous record's layout).
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dsh_workbench.engines.base.jsontext import Json, dumps
from dsh_workbench.engines.log.rows import RECORD_VERSION
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.events import data_of
from dsh_workbench.engines.messages.types import Message

Key = int | str


class Sent(NamedTuple):
    seq: int
    """The row of our record of the request, or else the row that answered it."""
    time: int
    turn: int
    step: int
    """0 for a compaction."""
    is_recorded: bool


class RequestLog:
    """Records are kept as lines, and replayed only when someone asks."""

    def __init__(self) -> None:
        self._sent: list[Sent] = []
        self._lines: list[bytes] = []
        self._awaits_answer = False
        self._replayed = 0
        self._layout: list[Key] = []
        self._messages: dict[str, Json] = {}
        self._snapshots: list[Json] = []
        self._latest: Json = {}

    def copy(self) -> "RequestLog":
        twin = RequestLog()
        twin._sent, twin._lines, twin._awaits_answer = self._sent[:], self._lines[:], self._awaits_answer
        return twin

    def add_record(self, sent: Sent, line: bytes) -> None:
        self._sent.append(sent)
        self._lines.append(line)
        self._awaits_answer = sent.step > 0

    def add_answer(self, seq: int, time: int, turn: int, step: int) -> None:
        if not (self._awaits_answer and self._sent[-1][2:4] == (turn, step)):
            self._sent.append(Sent(seq, time, turn, step, False))
        self._awaits_answer = False

    @property
    def awaits_answer(self) -> bool:
        """Whether the latest record is of a request that no row has answered yet."""
        return self._awaits_answer

    def sent(self) -> list[Sent]:
        return self._sent

    def snapshots(self) -> list[Json]:
        return self._replay()._snapshots

    def latest(self) -> tuple[list[Key], Mapping[str, Json], Json]:
        """The last record's layout spelled out, every stored message, and the record itself."""
        self._replay()
        return self._layout, self._messages, self._latest

    def _replay(self) -> "RequestLog":
        for line in self._lines[self._replayed :]:
            self._latest = record = data_of(line)
            layout: list[Key] = []
            for entry in record["layout"]:
                if isinstance(entry, list):
                    start, count = entry[0], entry[1]
                    layout += self._layout[start : start + count]
                else:
                    layout.append(entry)
            self._layout = layout
            self._messages |= record["messages"]
            if snapshots := record.get("snapshots"):
                self._snapshots = self._snapshots[: snapshots["kept"]] + snapshots["added"]
            self._replayed += 1
        return self


class Recorder:
    """Makes a session's records. It remembers each message's key, as most come back in the next request."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Message, str, Json]] = {}

    def record(
        self, log: RequestLog, nodes: Sequence[ContextMessage], as_logged: Mapping[int, Message], extra: Json
    ) -> tuple[list[Key], Json]:
        """`as_logged` holds, by seq, the messages that a row can stand for."""
        previous, stored, _latest = log.latest()
        known, self._known = self._known, {}
        keys: list[Key] = []
        messages: Json = {}
        for node in nodes:
            logged = as_logged.get(node.seq)
            if logged is node.message:
                keys.append(node.seq)
                continue
            entry = known.get(id(node.message)) or _stored_form(node, logged)
            self._known[id(node.message)] = entry
            _message, key, form = entry
            keys.append(key)
            if key not in stored:
                messages[key] = form
        data = {"version": RECORD_VERSION, **extra, "layout": _packed(keys, previous), "messages": messages}
        snapshots = data.pop("snapshots", None)
        if snapshots is not None:
            earlier = log.snapshots()
            if snapshots != earlier:
                kept = len(earlier) if snapshots[: len(earlier)] == earlier else 0
                data["snapshots"] = {"kept": kept, "added": snapshots[kept:]}
        return keys, data


def _stored_form(node: ContextMessage, logged: Message | None) -> tuple[Message, str, Json]:
    """A message cut from a logged one names the blocks that it keeps, rather than repeating them."""
    from hashlib import sha256  # 3 ms that reading a log need not pay

    form: Json
    if logged is None or logged["id"] != node.message["id"]:
        form = {"message": node.message}
    else:
        indexes = {id(block): index for index, block in enumerate(logged["content"])}
        form = {"seq": node.seq, "blocks": [indexes.get(id(block), block) for block in node.content]}
    return node.message, sha256(dumps(form)).hexdigest()[:16], form


def _packed(keys: Sequence[Key], previous: Sequence[Key]) -> list[Key | list[int]]:
    index_of = {key: index for index, key in enumerate(previous)}
    packed: list[Key | list[int]] = []
    run: list[int] | None = None  # the last entry, if it is a [start, count]
    for key in keys:
        index = index_of.get(key)
        if index is None:
            run = None
            packed.append(key)
        elif run and run[0] + run[1] == index:
            run[1] += 1
        else:
            run = [index, 1]
            packed.append(run)
    return packed
