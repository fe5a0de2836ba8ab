"""Every change ever made to a session's context, and which later rows depend on it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.messages.context import ContextMessage, Effect
from dsh_workbench.engines.messages.events import OURS, Event
from dsh_workbench.engines.messages.types import Message

DSH = "DSH"
WORKBENCH = "dsh-workbench"


class AppliedChange(msgspec.Struct, frozen=True):
    """One replaced or rewritten span."""

    effect: Effect | Literal["patch"]
    first: int
    last: int
    messages: int
    text: str = ""
    seq: int = -1
    """The message that it left in the context."""


class AppliedPlan(msgspec.Struct):
    """Changes that were written together and are undone together: a plan of ours, or the work of DSH or a plugin."""

    seq: int
    """The row of our plan record, or of someone else's first replacement."""
    time: int
    author: str
    items: list[AppliedChange]
    rows: list[int] = []
    """The rows to retire in an undo."""
    amended: dict[int, str] = {}
    """Rows that it rewrote, as they were before."""
    plan_id: str = ""
    tokens: tuple[int, int] | None = None
    """The request's size before and after."""
    undone: bool = False

    @property
    def effects(self) -> Counter[str]:
        return Counter(item.effect for item in self.items)


class ChangeHistory:
    def __init__(self) -> None:
        self.plans: list[AppliedPlan] = []
        """The applied plans, oldest first. Commands and screens call each one a change."""
        self.plan_ids: set[str] = set()
        """Every plan and undo ever written here, so that a queued one is never written twice."""
        self.rewrites: list[int] = []
        """The seqs of our plan and undo records that rewrote earlier rows."""
        self._owned: set[int] = set()
        """The rows that a plan wrote or rewrote. Only citations of these are tracked."""
        self._cited_by: dict[int, tuple[int, ...]] = {}
        self._price_row: int | None = None
        """The latest `compaction/prune`, which gives the size of what the next row replaces."""
        self._compaction_rows: tuple[int, ...] = ()
        self._curate_kinds: dict[tuple[int, int], str] = {}

    def copy(self) -> "ChangeHistory":
        twin = ChangeHistory()
        twin.plans = self.plans.copy()
        if self.plans:  # only the newest plan can still grow
            newest = self.plans[-1]
            twin.plans[-1] = msgspec.structs.replace(newest, items=newest.items.copy(), rows=newest.rows.copy())
        twin.plan_ids = self.plan_ids.copy()
        twin.rewrites = self.rewrites.copy()
        twin._owned = self._owned.copy()
        twin._cited_by = self._cited_by.copy()
        twin._price_row = self._price_row
        twin._compaction_rows = self._compaction_rows
        twin._curate_kinds = self._curate_kinds.copy()
        return twin

    def dependants(self, applied: AppliedPlan) -> list[int]:
        """Later rows that cite what `applied` wrote, and so rule out undoing it."""
        own = set(applied.rows)
        citing = {seq for row in (*own, *applied.amended) for seq in self._cited_by.get(row, ())}
        return sorted(seq for seq in citing - own if seq > applied.seq)

    def owner(self, seq: int) -> AppliedPlan | None:
        return next((applied for applied in reversed(self.plans) if seq in applied.rows), None)

    def cite(self, by: int, seqs: Iterable[int]) -> None:
        for seq in self._owned.intersection(seqs):
            self._cited_by[seq] = (*self._cited_by.get(seq, ()), by)

    def note_price(self, seq: int) -> None:
        self._price_row = seq

    def note_compaction(self, event: Event) -> None:
        if event.type == "compaction/start":
            self._compaction_rows = (event.seq,)
        elif event.type == "compaction/summary":
            self._compaction_rows += (event.seq,)
        elif self.plans and self._compaction_rows[0] in self.plans[-1].rows:
            self.plans[-1].rows.append(event.seq)

    def note_curate_plan(self, data: Json) -> None:
        self._curate_kinds = {(op["startSeq"], op["endSeq"]): op["kind"] for op in data["ops"]}

    def add_replacement(self, event: Event, message: Message, hidden: Sequence[ContextMessage]) -> ContextMessage:
        """Records a replacement, and returns the node that stands for it in the context."""
        first = hidden[0]
        effect, author = self._classify(message, hidden)
        original = (first.original or first.content) if effect in ("edit", "prune", "hide") else None
        node = ContextMessage(event.seq, first.turn, message, effect, author, len(hidden), original)
        self.cite(event.seq, event.cited())
        if node.role == "system":  # DSH keeping its prompt current
            return ContextMessage(event.seq, first.turn, message)
        rows = [event.seq]
        if node.source == "compact-checkpoint":
            rows[:0] = self._compaction_rows
        elif self._price_row == event.seq - 1:
            rows.insert(0, event.seq - 1)
        text = node.text if effect == "summarise" else ""
        item = AppliedChange(effect, first.seq, hidden[-1].seq, len(hidden), text, event.seq)
        newest = self.plans[-1] if self.plans else None
        in_a_run = newest and newest.rows[-1:] == [rows[0] - 1] and newest.items[-1].effect == effect
        if newest and in_a_run and effect in ("prune", "hide") and newest.author == author:
            newest.items.append(item)
            newest.rows += rows
        else:
            self.plans.append(AppliedPlan(event.seq, event.time, author, [item], rows))
        self._owned.add(event.seq)
        return node

    def add_patch(self, event: Event, targets: Sequence[Json]) -> None:
        items = [AppliedChange("patch", target["seq"], target["seq"], 1, target["text"]) for target in targets]
        self.plans.append(AppliedPlan(event.seq, event.time, "dsh-curate", items, [event.seq]))
        self._owned.add(event.seq)

    def add_plan(self, event: Event, data: Json) -> AppliedPlan:
        """Our plan record follows the plan's rows, and claims the entries that those rows have added here."""
        applied = _recorded_plan(event, data)
        texts: dict[int, str] = {}
        claims = []
        while self.plans and self.plans[-1].seq >= data["firstSeq"]:
            claims.append(self.plans.pop())
        for seq in data.get("begun", ()):
            if begun := self.owner(seq):
                self.plans.remove(begun)
                claims.append(begun)
        for claimed in claims:
            applied.rows += claimed.rows
            texts.update((item.first, item.text) for item in claimed.items)
        applied.rows = [*sorted(applied.rows), event.seq]
        applied.items = [msgspec.structs.replace(item, text=texts.get(item.first, "")) for item in applied.items]
        applied.amended = {entry["seq"]: entry["row"] for entry in data["amended"]}
        self.cite(event.seq, applied.amended)
        self._owned.update(applied.amended)
        if applied.amended:
            self.rewrites.append(event.seq)
        self.plans.append(applied)
        self.plan_ids.add(applied.plan_id)
        return applied

    def add_undo(self, event: Event, data: Json) -> None:
        undone = _recorded_plan(event, data)
        undone.seq, undone.author, undone.undone = data["change"], data["author"], True
        self.plans.append(undone)
        self.plan_ids.update((undone.plan_id, data["undoId"]))
        if data["amended"]:  # then the undone plan had rewritten rows too
            self.rewrites += [event.seq, undone.seq]
        else:
            self.rewrites.append(event.seq)

    def _classify(self, message: Message, hidden: Sequence[ContextMessage]) -> tuple[Effect, str]:
        first, source = hidden[0], message["source"]
        kind = source["kind"]
        plugin = kind.removeprefix("plugin:").partition("/")[0]
        if kind == "compact-checkpoint":
            return "summarise", DSH
        if message["role"] == "tool":
            return "prune", DSH
        if not message["content"]:
            return "hide", plugin
        if kind == "plugin:dsh-curate":
            planned = self._curate_kinds.get((first.seq, hidden[-1].seq))
            if planned:
                return ("drop" if planned == "drop" else "summarise"), plugin
        if len(hidden) == 1 and kind == first.source:
            return "edit", str(source.get("editedBy", plugin))
        return ("drop" if kind == OURS else "replace"), plugin


def _recorded_plan(event: Event, data: Json) -> AppliedPlan:
    items = msgspec.convert(data["items"], list[AppliedChange])
    tokens = data["tokens"] and (data["tokens"][0], data["tokens"][1])
    return AppliedPlan(event.seq, event.time, WORKBENCH, items, plan_id=data["planId"], tokens=tokens)
