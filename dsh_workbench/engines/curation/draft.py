"""Marks and edits that are not applied yet, and the changes that they add up to."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple, assert_never

import msgspec

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.messages import editing
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.plans.changes import Change, Drop, Edit, Mask, StripReasoning, Summarise

Removal = Literal["summarise", "drop", "mask", "strip"]
Mark = Literal["keep", Removal]
EffectiveMark = Mark | Literal["fixed", "recent", "unmarked"]
"""What will happen to a message. The last three keep it without the user having said so."""

Edits = dict[int, dict[int, str]]
"""New texts by seq, then by block."""

_UNDO_STEPS = 200


class Marks(msgspec.Struct, frozen=True, rename="camel"):
    by_seq: dict[int, Mark] = msgspec.field(default_factory=dict, name="tones")
    """`mask` is on tool results, the others on the first message of a unit. Saved drafts call this `tones`."""
    edits: Edits = {}
    compacting: bool = False
    """Whether unmarked older turns are summarised."""
    recent_turns: int = 2
    dialogue_only: bool = False
    """Whether the summariser reads only prompts, replies and earlier summaries."""


class Suggestion(NamedTuple):
    positions: range
    mark: Removal
    reason: Phrase


class Summary(msgspec.Struct, frozen=True):
    text: str
    writer: tuple[str, str]


class LostMark(msgspec.Struct, frozen=True):
    """A mark or edit whose message has left the context or changed."""

    seq: int
    what: Mark | Literal["edit"]
    text: str
    """An edit's whole new text, or the start of the marked message."""


class Draft:
    def __init__(self, outline: Outline, marks: Marks | None = None) -> None:
        self.outline = outline
        self.summaries: dict[str, Summary] = {}
        """By the fingerprint of the messages summarised, so that none is paid for twice."""
        self.lost: list[LostMark] = []
        self._reasons: dict[tuple[int, EffectiveMark], Phrase] = {}
        self._past: deque[Marks] = deque(maxlen=_UNDO_STEPS)
        self._future: list[Marks] = []
        self._adopt(marks or Marks())

    @property
    def is_blank(self) -> bool:
        return self.marks == Marks() and not self.lost

    def mark(self, positions: Collection[int], mark: Mark) -> None:
        outline, by_seq = self.outline, self.marks.by_seq.copy()
        results = {position for position in positions if outline.nodes[position].role == "tool"}
        units = {outline.unit_starts[position] for position in positions}
        if mark == "mask":
            chosen = set(positions)
            results |= {position for position, unit_start in enumerate(outline.unit_starts) if unit_start in chosen}
            results = {position for position in results if self._is_maskable(outline.nodes[position])}
            if not results:
                raise Refusal(Code.NOT_A_RESULT, phrase("Only tool output can be masked, and none here can be."))
        elif mark != "keep" and units <= outline.fixed_units:
            raise Refusal(Code.FIXED, phrase("The system prompt and the last message always stay."))
        for unit_start in units - outline.fixed_units:
            by_seq[outline.nodes[unit_start].seq] = "keep" if mark == "mask" else mark
        for position in results:
            if mark == "mask":
                by_seq[outline.nodes[position].seq] = "mask"
            else:
                by_seq.pop(outline.nodes[position].seq, None)
        self._change(by_seq=by_seq)

    def follow(self, suggestions: Iterable[Suggestion]) -> None:
        """Takes on every mark as one step of the undo history."""
        by_seq, nodes, unit_starts = self.marks.by_seq.copy(), self.outline.nodes, self.outline.unit_starts
        for positions, mark, reason in suggestions:
            for position in positions:
                self._reasons[nodes[position].seq, mark] = reason
                if mark == "mask" or unit_starts[position] == position:
                    by_seq[nodes[position].seq] = mark
        self._change(by_seq=by_seq)

    def reason_for(self, position: int) -> Phrase | None:
        """Why its mark was suggested, if it was."""
        return self._reasons.get((self.outline.nodes[position].seq, self.effective_marks[position]))

    def clear(self, positions: Iterable[int]) -> None:
        nodes, unit_starts = self.outline.nodes, self.outline.unit_starts
        chosen = {nodes[position].seq: position for position in positions}
        unmarked = set(chosen)
        for position in chosen.values():
            if self.effective_marks[position] != "mask":  # any other mark is on the unit's first message
                unmarked.add(nodes[unit_starts[position]].seq)
        self._change(
            by_seq={seq: mark for seq, mark in self.marks.by_seq.items() if seq not in unmarked},
            edits={seq: texts for seq, texts in self.marks.edits.items() if seq not in chosen},
        )

    def withdraw(self, changes: Iterable[tuple[Change, Sequence[ContextMessage]]]) -> None:
        by_seq, edits = self.marks.by_seq.copy(), self.marks.edits
        for change, nodes in changes:
            if isinstance(change, Edit):
                edits = self._with_edit(edits, nodes[0], {change.block_in(nodes[0]): ""})
            elif isinstance(change, Mask | StripReasoning):
                del by_seq[change.first]
            else:
                for position in (self.outline.position_of[node.seq] for node in nodes):
                    by_seq[self.outline.nodes[self.outline.unit_starts[position]].seq] = "keep"
        self._change(by_seq=by_seq, edits=edits)

    def clear_all(self) -> None:
        self._change(by_seq={}, edits={}, compacting=False)

    def edit(self, position: int, texts: dict[int, str], since: Marks | None = None) -> None:
        """Stages new text for some blocks. Every edit `since` the same marks is one step of the undo history."""
        if since and self._past and self._past[-1] is since:
            self.marks = self._past.pop()
        self._change(edits=self._with_edit(self.marks.edits, self.outline.nodes[position], texts))

    def make_patches_permanent(self, positions: Iterable[int]) -> None:
        nodes = self.outline.nodes
        patched = [nodes[position] for position in positions if nodes[position].patched]
        if not patched:
            raise Refusal(Code.NO_PATCH, phrase("There is no dsh-curate patch here. A `!` marks those that have one."))
        edits = self.marks.edits
        for node in patched:
            edits = self._with_edit(edits, node, editing.patch_as_edits(node))
        self._change(edits=edits)

    def compact(self) -> None:
        if not {"unmarked", "summarise"} & set(self.effective_marks):
            raise Refusal(
                Code.EMPTY, phrase("Every turn is recent or marked."), phrase("Press - to keep fewer recent turns.")
            )
        self.set_compacting(True)

    def toggle_dialogue_only(self) -> None:
        self._change(dialogue_only=not self.marks.dialogue_only)

    def set_compacting(self, compacting: bool) -> None:
        self._change(compacting=compacting)

    def keep_more_turns(self, more: int) -> None:
        most = max(2, len(self.outline.turns))
        self._change(recent_turns=max(0, min(self.marks.recent_turns + more, most)))

    def undo(self) -> None:
        if not self._past:
            raise Refusal(Code.NOTHING_TO_UNDO, phrase("No mark to undo. Applied changes are undone in Changes."))
        self._future.append(self.marks)
        self._adopt(self._past.pop())

    def redo(self) -> None:
        if not self._future:
            raise Refusal(Code.NOTHING_TO_UNDO, phrase("No mark to redo."))
        self._past.append(self.marks)
        self._adopt(self._future.pop())

    def inherit_history(self, earlier: "Draft") -> None:
        """Keeps undo and redo across a reload, if the session has only grown."""
        if self.outline.nodes[: len(earlier.outline.nodes)] == earlier.outline.nodes:
            self._past, self._future, self._reasons = earlier._past, earlier._future, earlier._reasons

    def staged_text(self, position: int, block: int) -> str:
        node = self.outline.nodes[position]
        return self.marks.edits.get(node.seq, {}).get(block, editing.text_at(node, block))

    def edited(self, position: int) -> ContextMessage:
        node = self.outline.nodes[position]
        texts = self.marks.edits.get(node.seq)
        return node.with_content(editing.edited_content(node, texts)) if texts else node

    def previewed(self, position: int) -> ContextMessage:
        """The message with its staged edit or mask."""
        node = self.outline.nodes[position]
        mark = self.effective_marks[position]
        if mark in ("mask", "strip"):
            change = change_for(mark, node, node)
            return node.with_content(change.preview(self.outline.span_of(change)))
        return self.edited(position)

    def tokens_of(self, positions: range) -> int:
        """The messages' size with staged edits, but before any mark."""
        outline, edits = self.outline, self.marks.edits
        total = 0
        for position in positions:
            if outline.nodes[position].seq in edits:
                total += outline.count(self.edited(position).content)
            else:
                total += outline.tokens[position]
        return total

    def turn_mark(self, positions: range) -> EffectiveMark | Literal["mixed"]:
        nodes = self.outline.nodes
        effective_marks = {self.effective_marks[position] for position in positions} - {"fixed"}
        if effective_marks <= {"keep", "mask", "unmarked", "recent"} and "mask" in effective_marks:
            unmasked = any(
                self.effective_marks[position] != "mask" and self._is_maskable(nodes[position])
                for position in positions
            )
            return "mixed" if unmasked else "mask"
        return "mixed" if len(effective_marks) > 1 else next(iter(effective_marks), "fixed")

    def changes(self) -> Iterator[Change]:
        """Neighbours with one mark join, across turns too. An edit inside such a span only feeds its summary."""
        nodes = self.outline.nodes
        for mark, run in self._runs():
            if mark in ("drop", "summarise"):
                if self.outline.tokens_in(run):
                    yield change_for(mark, nodes[run[0]], nodes[run[-1]])
            elif mark in ("mask", "strip"):
                yield from (change_for(mark, nodes[position], nodes[position]) for position in run)
            elif self.marks.edits:
                for node in nodes[run.start : run.stop]:
                    texts = self.marks.edits.get(node.seq, {})
                    yield from (Edit(node.seq, text, block) for block, text in sorted(texts.items()))

    def tokens_after(self) -> int:
        """The next request's size, guessing that of summaries."""
        outline = self.outline
        savings = (
            outline.tokens_in(outline.span_of(change)) - outline.tokens_after(change) for change in self.changes()
        )
        return outline.total - sum(savings)

    @staticmethod
    def _with_edit(edits: Edits, node: ContextMessage, texts: dict[int, str]) -> Edits:
        if obstacle := editing.edit_obstacle(node):
            raise obstacle
        texts = edits.get(node.seq, {}) | texts
        staged = {block: text for block, text in texts.items() if text.strip() and text != editing.text_at(node, block)}
        result = {seq: old for seq, old in edits.items() if seq != node.seq}
        if staged:
            result[node.seq] = staged
        return result

    def _runs(self) -> Iterator[tuple[EffectiveMark, range]]:
        start = 0
        for effective, members in groupby(self.effective_marks):
            stop = start + len(list(members))
            yield effective, range(start, stop)
            start = stop

    def _is_maskable(self, node: ContextMessage) -> bool:
        return node.role == "tool" and node is not self.outline.last and node.effect != "mask"

    def _change(self, **fields: Any) -> None:
        marks = msgspec.structs.replace(self.marks, **fields)
        if marks != self.marks:
            self._past.append(self.marks)
            self._future.clear()
            self._adopt(marks)

    def _adopt(self, marks: Marks) -> None:
        self.marks = marks
        outline = self.outline
        recent = outline.recent_turns(marks.recent_turns)
        older: EffectiveMark = "summarise" if marks.compacting else "unmarked"
        self.effective_marks: list[EffectiveMark] = []
        unit_mark: EffectiveMark = "fixed"
        for position, (node, unit_start) in enumerate(zip(outline.nodes, outline.unit_starts, strict=True)):
            mark = marks.by_seq.get(node.seq)
            if mark == "strip" and node.seq in marks.edits:  # an edited reply is not stripped
                mark = None
            if position == unit_start:
                if unit_start in outline.fixed_units:
                    unit_mark = "fixed"
                elif mark:
                    unit_mark = mark
                else:
                    unit_mark = "recent" if node.turn in recent else older
            is_masked = mark == "mask" and unit_mark not in ("drop", "summarise")
            self.effective_marks.append("mask" if is_masked else unit_mark)


def change_for(mark: Removal, first: ContextMessage, last: ContextMessage) -> Change:
    match mark:
        case "drop":
            return Drop(first.seq, last.seq)
        case "summarise":
            return Summarise(first.seq, last.seq)
        case "mask":
            return Mask(first.seq)
        case "strip":
            return StripReasoning(first.seq)
    assert_never(mark)
