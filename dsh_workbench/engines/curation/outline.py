"""A context grouped the way people curate it: into turns and units.

A unit is kept or removed whole. It is a reply with the results of its tool calls, or any other single message.
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain, groupby

import msgspec

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.describe import calls_by_result, full_text, is_dialogue, search_pattern
from dsh_workbench.engines.messages.editing import edit_obstacle
from dsh_workbench.engines.messages.tokens import (
    Breakdown,
    breakdown,
    content_tokens,
    tokens_by_seq,
    tool_definition_tokens,
)
from dsh_workbench.engines.messages.types import ContentBlock
from dsh_workbench.engines.messages.wire import dialect_of
from dsh_workbench.engines.plans.changes import Change
from dsh_workbench.engines.plans.span import Span, last_message


class Turn(msgspec.Struct, frozen=True):
    number: int
    positions: range


class Rebuild(msgspec.Struct, frozen=True):
    """After a summary, a DSH with sections moves those in force into the first system message."""

    position: int
    """The position of the first message that the rebuild changes."""
    saving: int


class Outline:
    """Messages are named by their position in `nodes`."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.nodes = nodes = session.context
        by_seq = tokens_by_seq(nodes, session.config)
        self.tokens = [by_seq[node.seq] for node in nodes]
        self.total = sum(self.tokens) + tool_definition_tokens(session.config)
        self.calls = calls_by_result(nodes)
        self.position_of = {node.seq: position for position, node in enumerate(nodes)}
        self.last = last_message(nodes)
        self.unit_starts = self._find_unit_starts()
        """For each message, the position at which its unit starts."""
        self.fixed_units = {
            self.unit_starts[position]
            for position, node in enumerate(nodes)
            if node is self.last or (node.role == "system" and (node.content or position == 0))
        }
        """The starts of the units that always stay: the system prompt, its updates and the last message."""
        self.turns = self._find_turns()
        self._dialect = dialect_of(session.config)

    @cached_property
    def breakdown(self) -> Breakdown:
        return breakdown(self.nodes, self.session.config)

    def count(self, content: list[ContentBlock]) -> int:
        return content_tokens(content, self.session.config.rates)

    def span_of(self, change: Change) -> Span:
        start, stop = self.position_of[change.first], self.position_of[change.last] + 1
        return Span(self.nodes, start, stop, self.calls.get(change.first))

    def tokens_in(self, span: Span | range) -> int:
        return sum(self.tokens[span.start : span.stop])

    def tokens_after(self, change: Change) -> int:
        """The size of what a change leaves in place of its messages."""
        span = self.span_of(change)
        return change.tokens_after(span, self.tokens_in(span), self.session.config.rates)

    def can_strip(self, position: int) -> bool:
        """Whether it is a reply with both words and reasoning, whose provider can do without the reasoning."""
        node = self.nodes[position]
        if node.role != "assistant" or self._dialect.needs_reasoning_back(node.turn in self._turns_with_tools):
            return False
        return bool(node.text.strip()) and any(block["type"] == "reasoning" for block in node.content)

    @cached_property
    def _turns_with_tools(self) -> set[int]:
        return {node.turn for node in self.nodes if node.role == "tool"}

    @cached_property
    def rebuild(self) -> Rebuild | None:
        """None if a summary would leave the system messages as they are sent now."""
        prompt = self.session.config.prompt
        now = prompt.at_next_request(self.nodes)
        then = prompt.after_summary().at_next_request(self.nodes)
        changed = [at for at, node in enumerate(now) if node is not then[at] and node.content != then[at].content]
        saving = sum(self.count(now[at].content) - self.count(then[at].content) for at in changed)
        return Rebuild(changed[0], saving) if changed else None

    def recent_turns(self, count: int) -> set[int]:
        numbers = sorted({turn.number for turn in self.turns})
        return set(numbers[-count:] if count else ())

    def find(self, query: str) -> list[int]:
        matches = search_pattern(query).search
        return [position for position, node in enumerate(self.nodes) if matches(full_text(node))]

    def positions_of(self, seqs: Iterable[int]) -> list[int]:
        return [self.position_of[seq] for seq in seqs if seq in self.position_of]

    def title_message(self, positions: range) -> int:
        """The message that best names a turn: its first line of dialogue, or else anything but a system update."""
        dialogue = (position for position in positions if is_dialogue(self.nodes[position]))
        others = (position for position in positions if self.nodes[position].role != "system")
        return next(chain(dialogue, others), positions.start)

    def editable_in(self, positions: range) -> int:
        """The message to edit for a row: itself, or a turn's first line of dialogue."""
        if not positions:
            raise Refusal(Code.EMPTY, phrase("There is no message to edit."))
        position = next((position for position in positions if is_dialogue(self.nodes[position])), positions[0])
        if obstacle := edit_obstacle(self.nodes[position]):
            raise obstacle
        return position

    def _find_unit_starts(self) -> list[int]:
        starts: list[int] = []
        awaited_results = 0
        for position, node in enumerate(self.nodes):
            starts.append(starts[-1] if awaited_results else position)
            role = node.role
            if role == "assistant":
                awaited_results += len(node.calls)
            elif role == "tool":
                awaited_results -= 1
        return starts

    def _find_turns(self) -> list[Turn]:
        """The leading system prompt stands outside every turn."""
        start = 1 if self.nodes and self.nodes[0].role == "system" else 0
        turns = []
        for number, members in groupby(self.unit_starts[start:], key=lambda unit_start: self.nodes[unit_start].turn):
            stop = start + sum(1 for _ in members)
            turns.append(Turn(number, range(start, stop)))
            start = stop
        return turns
