"""Checks a plan against a context, and works out the message that each change leaves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec.structs import replace

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase
from dsh_workbench.engines.log.change_history import WORKBENCH
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import calls_by_result
from dsh_workbench.engines.messages.fingerprint import fingerprint
from dsh_workbench.engines.messages.session_config import SessionConfig
from dsh_workbench.engines.messages.tokens import span_tokens
from dsh_workbench.engines.messages.types import Message
from dsh_workbench.engines.plans.changes import Change, Drop, Edit, Summarise
from dsh_workbench.engines.plans.plan import Plan
from dsh_workbench.engines.plans.span import Span, is_system_update


@dataclass(frozen=True)
class Replacement:
    """A change worked out: the messages that go, and the one that takes their place."""

    change: Change
    hidden: Sequence[ContextMessage]
    message: Message

    @property
    def is_appendable(self) -> bool:
        return self.change.is_appendable(self.hidden[0])

    @property
    def is_silent(self) -> bool:
        """Whether it leaves an empty developer message, which DSH accepts only inside a step."""
        return self.message["role"] == "developer" and not self.message["content"]

    @property
    def result(self) -> ContextMessage:
        """It keeps the first hidden message's seq until a row gives it its own."""
        node = self.hidden[0]
        original = None if isinstance(self.change, Drop | Summarise) else node.original or node.content
        return ContextMessage(
            node.seq, node.turn, self.message, self.change.effect, WORKBENCH, len(self.hidden), original
        )


def resolve(context: Sequence[ContextMessage], plan: Plan) -> list[Replacement]:
    """One replacement for each span that really changes, in the context's order."""
    replacements: dict[int, Replacement] = {}
    for change, span in sorted(locate_parts(context, plan), key=_edited_block):
        hidden = span.nodes
        if earlier := replacements.get(span.start):  # an edit of another block
            message = change.result(Span([replace(span.first, message=earlier.message)], 0, 1), "")
        else:
            message = change.result(span, plan.replacement_id(span.first.message["id"]))
        if len(hidden) > 1 or message["content"] != span.first.content:
            replacements[span.start] = Replacement(change, hidden, message)
    return [replacements[position] for position in sorted(replacements)]


def resulting_context(context: Sequence[ContextMessage], replacements: Sequence[Replacement]) -> list[ContextMessage]:
    results = {replacement.hidden[0].seq: replacement.result for replacement in replacements}
    hidden = {node.seq for replacement in replacements for node in replacement.hidden}
    return [results.get(node.seq, node) for node in context if node.seq in results or node.seq not in hidden]


def config_after(config: SessionConfig, replacements: Sequence[Replacement]) -> SessionConfig:
    """The config once the replacements are rows of the log."""
    has_summary = any(isinstance(replacement.change, Summarise) for replacement in replacements)
    return config.after_summary() if has_summary else config


def locate_all(context: Sequence[ContextMessage], plan: Plan) -> list[Span]:
    """The span of each change, checked."""
    positions = {node.seq: position for position, node in enumerate(context)}
    calls = calls_by_result(context)
    spans = []
    for change in plan.changes:
        start, stop = _bounds(change, positions)
        span = Span(context, start, stop, calls.get(change.first))
        if change.expect and change.expect != fingerprint(span.nodes):
            raise _stale(phrase("The text at message {seq} has changed since the plan was made.", seq=change.first))
        change.check(span)
        spans.append(span)
    _require_no_overlap(plan, spans)
    return spans


def locate_parts(context: Sequence[ContextMessage], plan: Plan) -> Iterator[tuple[Change, Span]]:
    """As `locate_all`, with each span divided at its system updates."""
    for change, span in zip(plan.changes, locate_all(context, plan), strict=True):
        if isinstance(change, Drop | Summarise) and any(map(is_system_update, span.nodes)):
            yield from _divided(change, span)
        else:
            yield change, span


def _divided(change: Drop | Summarise, span: Span) -> Iterator[tuple[Change, Span]]:
    """The earlier parts are dropped, and the change itself takes the place of the last."""
    runs = groupby(range(span.start, span.stop), key=lambda position: is_system_update(span.context[position]))
    parts = [list(positions) for is_update, positions in runs if not is_update]
    *earlier, last = (Span(span.context, part[0], part[-1] + 1) for part in parts)
    for part in earlier:
        yield Drop(part.first.seq, part.nodes[-1].seq), part
    change = replace(change, first=last.first.seq, last=last.nodes[-1].seq, expect=None)
    if isinstance(change, Summarise):
        change = replace(change, also_covers=sum(span_tokens(part.nodes) for part in earlier))
    yield change, last


def _bounds(change: Change, positions: dict[int, int]) -> tuple[int, int]:
    for seq in (change.first, change.last):
        if seq not in positions:
            raise _stale(phrase("Message {seq} is not in the context.", seq=seq))
    if positions[change.first] > positions[change.last]:
        raise Refusal(
            Code.INVALID_PLAN,
            phrase("Message {first} comes after {last} in the context.", first=change.first, last=change.last),
            phrase("Give a span in the order that `show` prints."),
        )
    return positions[change.first], positions[change.last] + 1


def _require_no_overlap(plan: Plan, spans: Sequence[Span]) -> None:
    """Only edits of different blocks may share a message."""
    claims: dict[int, set[int | None]] = {}  # by seq, the blocks that are changed; None stands for all
    for change, span in zip(plan.changes, spans, strict=True):
        block = change.block_in(span.first) if isinstance(change, Edit) else None
        for node in span.nodes:
            claimed = claims.setdefault(node.seq, set())
            if claimed and (block is None or claimed & {None, block}):
                cause = phrase("Two changes name message {seq}.", seq=node.seq)
                raise Refusal(Code.OVERLAP, cause, phrase("Keep one of them."))
            claimed.add(block)


def _edited_block(located: tuple[Change, Span]) -> int:
    """Edits go in the order of their blocks, as a block can be added only straight after the last."""
    change, span = located
    return change.block_in(span.first) if isinstance(change, Edit) else 0


def _stale(cause: Phrase) -> Refusal:
    return Refusal(Code.STALE, cause, phrase("Look at the session again and remake the plan."))
