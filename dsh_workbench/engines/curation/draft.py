"""Marks and edits that are not applied yet, and the operations that they add up to."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

import msgspec

from dsh_workbench.engines.base.errors import Phrase, Refusal, say
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.messages import editing, placeholders
from dsh_workbench.engines.messages.context import Node
from dsh_workbench.engines.plans.changes import Operation

Tone = Literal["keep", "summarise", "drop", "mask", "strip"]
Standing = Tone | Literal["fixed", "recent", "unmarked"]
"""What will happen to a message. The last three keep it without the user having said so."""

Edits = dict[int, dict[int, str]]
"""New texts by seq, then by block."""

_UNDO_STEPS = 200


class Marks(msgspec.Struct, frozen=True, rename="camel"):
    tones: dict[int, Tone] = {}
    """By seq: `mask` on tool results, the others on the first message of a unit."""
    edits: Edits = {}
    compacting: bool = False
    """Whether unmarked older turns are summarised."""
    recent_turns: int = 2
    dialogue_only: bool = False
    """Whether the summariser reads only prompts, replies and earlier summaries."""


class Suggestion(NamedTuple):
    positions: range
    tone: Tone
    reason: Phrase


class Summary(msgspec.Struct, frozen=True):
    text: str
    writer: tuple[str, str]


class LostMark(msgspec.Struct, frozen=True):
    """A mark or edit whose message has left the context or changed."""

    seq: int
    what: Tone | Literal["edit"]
    text: str
    """An edit's whole new text, or the start of the marked message."""


class Draft:
    def __init__(self, outline: Outline, marks: Marks | None = None) -> None:
        self.outline = outline
        self.summaries: dict[str, Summary] = {}
        """By the fingerprint of the messages summarised, so that none is paid for twice."""
        self.lost: list[LostMark] = []
        self._reasons: dict[tuple[int, Standing], Phrase] = {}
        self._past: deque[Marks] = deque(maxlen=_UNDO_STEPS)
        self._future: list[Marks] = []
        self._adopt(marks or Marks())

    @property
    def is_blank(self) -> bool:
        return self.marks == Marks() and not self.lost

    def mark(self, positions: Collection[int], tone: Tone) -> None:
        outline, tones = self.outline, self.marks.tones.copy()
        results = {p for p in positions if outline.nodes[p].role == "tool"}
        leads = {outline.leads[position] for position in positions}
        if tone == "mask":
            chosen = set(positions)
            results |= {position for position, lead in enumerate(outline.leads) if lead in chosen}
            results = {position for position in results if self._is_maskable(outline.nodes[position])}
            if not results:
                raise Refusal("not-a-result", say("Only tool output can be masked, and none here can be."))
        elif tone != "keep" and leads <= outline.fixed_leads:
            raise Refusal("fixed", say("The system prompt and the last message always stay."))
        for lead in leads - outline.fixed_leads:
            tones[outline.nodes[lead].seq] = "keep" if tone == "mask" else tone
        for position in results:
            if tone == "mask":
                tones[outline.nodes[position].seq] = "mask"
            else:
                tones.pop(outline.nodes[position].seq, None)
        self._change(tones=tones)

    def follow(self, suggestions: Iterable[Suggestion]) -> None:
        """Takes on every mark as one step of the undo history."""
        tones, nodes, leads = self.marks.tones.copy(), self.outline.nodes, self.outline.leads
        for positions, tone, reason in suggestions:
            for position in positions:
                self._reasons[nodes[position].seq, tone] = reason
                if tone == "mask" or leads[position] == position:
                    tones[nodes[position].seq] = tone
        self._change(tones=tones)

    def reason_for(self, position: int) -> Phrase | None:
        """Why its mark was suggested, if it was."""
        return self._reasons.get((self.outline.nodes[position].seq, self.standings[position]))

    def clear(self, positions: Iterable[int]) -> None:
        nodes, leads = self.outline.nodes, self.outline.leads
        chosen = {nodes[position].seq: position for position in positions}
        unmarked = chosen.keys() | {nodes[leads[p]].seq for p in chosen.values() if self.standings[p] != "mask"}
        self._change(
            tones={seq: tone for seq, tone in self.marks.tones.items() if seq not in unmarked},
            edits={seq: texts for seq, texts in self.marks.edits.items() if seq not in chosen},
        )

    def withdraw(self, operations: Iterable[tuple[Operation, Sequence[Node]]]) -> None:
        tones, edits = self.marks.tones.copy(), self.marks.edits
        for operation, nodes in operations:
            if operation.block is not None:
                edits = self._with_edit(edits, nodes[0], {operation.block: ""})
            elif operation.action in ("mask", "filter"):
                del tones[operation.first]
            else:
                for position in (self.outline.position_of[node.seq] for node in nodes):
                    tones[self.outline.nodes[self.outline.leads[position]].seq] = "keep"
        self._change(tones=tones, edits=edits)

    def clear_all(self) -> None:
        self._change(tones={}, edits={}, compacting=False)

    def edit(self, position: int, texts: dict[int, str], since: Marks | None = None) -> None:
        """Stages new text for some blocks. Every edit `since` the same marks is one step of the undo history."""
        if since and self._past and self._past[-1] is since:
            self.marks = self._past.pop()
        self._change(edits=self._with_edit(self.marks.edits, self.outline.nodes[position], texts))

    def make_patches_permanent(self, positions: Iterable[int]) -> None:
        patched = [node for position in positions if (node := self.outline.nodes[position]).patched]
        if not patched:
            raise Refusal("no-patch", say("There is no dsh-curate patch here. A `!` marks those that have one."))
        edits = self.marks.edits
        for node in patched:
            edits = self._with_edit(edits, node, editing.patch_as_edits(node))
        self._change(edits=edits)

    def compact(self) -> None:
        if not {"unmarked", "summarise"} & set(self.standings):
            raise Refusal("empty", say("Every turn is recent or marked."), say("Press - to keep fewer recent turns."))
        self.set_compacting(True)

    def toggle_dialogue_only(self) -> None:
        self._change(dialogue_only=not self.marks.dialogue_only)

    def set_compacting(self, compacting: bool) -> None:
        self._change(compacting=compacting)

    def keep_more_turns(self, more: int) -> None:
        self._change(recent_turns=max(0, min(self.marks.recent_turns + more, max(2, len(self.outline.turns)))))

    def undo(self) -> None:
        if not self._past:
            raise Refusal("nothing-to-undo", say("No mark to undo. Applied changes are undone in Changes."))
        self._future.append(self.marks)
        self._adopt(self._past.pop())

    def redo(self) -> None:
        if not self._future:
            raise Refusal("nothing-to-undo", say("No mark to redo."))
        self._past.append(self.marks)
        self._adopt(self._future.pop())

    def inherit_history(self, earlier: "Draft") -> None:
        """Keeps undo and redo across a reload, if the session has only grown."""
        if self.outline.nodes[: len(earlier.outline.nodes)] == earlier.outline.nodes:
            self._past, self._future, self._reasons = earlier._past, earlier._future, earlier._reasons

    def staged_text(self, position: int, block: int) -> str:
        node = self.outline.nodes[position]
        return self.marks.edits.get(node.seq, {}).get(block, editing.text_at(node, block))

    def edited(self, position: int) -> Node:
        node = self.outline.nodes[position]
        texts = self.marks.edits.get(node.seq)
        return node.with_content(editing.edited_content(node, texts)) if texts else node

    def previewed(self, position: int) -> Node:
        """The message with its staged edit or mask."""
        node = self.outline.nodes[position]
        if self.standings[position] == "mask":
            return node.with_content(placeholders.mask_stub(self.outline.calls[node.seq]))
        if self.standings[position] == "strip":
            return node.with_content(placeholders.without_reasoning(node))
        return self.edited(position)

    def tokens_of(self, positions: range) -> int:
        """With staged edits, but before any tone."""
        nodes, tokens = self.outline.nodes, self.outline.tokens
        return sum(
            self.outline.count(self.edited(p).content) if nodes[p].seq in self.marks.edits else tokens[p]
            for p in positions
        )

    def turn_standing(self, positions: range) -> Standing | Literal["mixed"]:
        nodes = self.outline.nodes
        standings = {self.standings[position] for position in positions} - {"fixed"}
        if standings <= {"keep", "mask", "unmarked", "recent"} and "mask" in standings:
            unmasked = any(self.standings[p] != "mask" and self._is_maskable(nodes[p]) for p in positions)
            return "mixed" if unmasked else "mask"
        return "mixed" if len(standings) > 1 else next(iter(standings), "fixed")

    def operations(self) -> Iterator[Operation]:
        """Neighbours of one tone join, across turns too. An edit inside such a span only feeds its summary."""
        nodes = self.outline.nodes
        for standing, span in self._runs():
            if standing in ("drop", "summarise"):
                if self._span_tokens(span):
                    yield Operation(standing, nodes[span[0]].seq, nodes[span[-1]].seq)
                continue
            for node in nodes[span.start : span.stop]:
                if standing == "mask":
                    yield Operation("mask", node.seq, node.seq)
                elif standing == "strip":
                    yield Operation("filter", node.seq, node.seq)
                elif node.seq in self.marks.edits:
                    for block, text in sorted(self.marks.edits[node.seq].items()):
                        yield Operation("edit", node.seq, node.seq, text, block)

    def tokens_after(self) -> int:
        """The next request's size, guessing that of summaries."""
        total = self.outline.total
        for operation in {operation.first: operation for operation in self.operations()}.values():
            first, last = (self.outline.position_of[seq] for seq in (operation.first, operation.last))
            before = self._span_tokens(range(first, last + 1))
            if operation.action == "summarise":
                total -= before - guess_summary_tokens(before)
            else:
                content = placeholders.drop_marker() if operation.action == "drop" else self.previewed(first).content
                total -= before - self.outline.count(content)
        return total

    @staticmethod
    def _with_edit(edits: Edits, node: Node, texts: dict[int, str]) -> Edits:
        if obstacle := editing.edit_obstacle(node):
            raise obstacle
        texts = edits.get(node.seq, {}) | texts
        staged = {block: text for block, text in texts.items() if text.strip() and text != editing.text_at(node, block)}
        return {seq: old for seq, old in edits.items() if seq != node.seq} | ({node.seq: staged} if staged else {})

    def _span_tokens(self, span: range) -> int:
        return sum(self.outline.tokens[span.start : span.stop])

    def _runs(self) -> Iterator[tuple[Standing, range]]:
        start = 0
        for standing, members in groupby(self.standings):
            stop = start + len(list(members))
            yield standing, range(start, stop)
            start = stop

    def _is_maskable(self, node: Node) -> bool:
        return node.role == "tool" and node is not self.outline.last and node.effect != "mask"

    def _change(self, **fields: Any) -> None:
        if (marks := msgspec.structs.replace(self.marks, **fields)) != self.marks:
            self._past.append(self.marks)
            self._future.clear()
            self._adopt(marks)

    def _adopt(self, marks: Marks) -> None:
        self.marks, outline = marks, self.outline
        recent = outline.recent_turns(marks.recent_turns)
        older: Standing = "summarise" if marks.compacting else "unmarked"
        self.standings: list[Standing] = []
        unit: Standing = "fixed"
        for position, (node, lead) in enumerate(zip(outline.nodes, outline.leads, strict=True)):
            tone = marks.tones.get(node.seq)
            if tone == "strip" and node.seq in marks.edits:  # the user's own edit counts for more
                tone = None
            if position == lead:
                unit = "fixed" if lead in outline.fixed_leads else tone or ("recent" if node.turn in recent else older)
            self.standings.append("mask" if tone == "mask" and unit not in ("drop", "summarise") else unit)


def guess_summary_tokens(span_tokens: int) -> int:
    return min(span_tokens, max(120, min(span_tokens // 8, 3000)))
