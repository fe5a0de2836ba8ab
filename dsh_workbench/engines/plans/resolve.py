"""Checks a plan against a context and works out the message that each change leaves."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec.structs import replace

from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase
from dsh_workbench.engines.base.jsontext import Json, dumps
from dsh_workbench.engines.log.change_history import WORKBENCH
from dsh_workbench.engines.messages import editing, placeholders
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import calls_by_result
from dsh_workbench.engines.messages.events import OURS
from dsh_workbench.engines.messages.session_config import SessionConfig
from dsh_workbench.engines.messages.tokens import content_tokens, span_tokens
from dsh_workbench.engines.plans.changes import Operation, Plan, fingerprint


@dataclass(frozen=True)
class Replacement:
    operation: Operation
    hidden: Sequence[ContextMessage]
    message: Json

    @property
    def in_place(self) -> bool:
        """Whether no appended row can say this, so that the message's own row must be rewritten.

        DSH takes no reply as a replacement, takes a checkpoint, system or developer message only inside a compaction or
        step, and would count a second copy of a goal round as a round out of sequence.
        """
        node = self.hidden[0]
        return (
            self.operation.action in ("edit", "filter")
            and not self.is_silent
            and (node.role in ("assistant", "developer", "system") or node.source in ("compact-checkpoint", "goal"))
        )

    @property
    def result(self) -> ContextMessage:
        """What it leaves, under the first hidden message's seq until a row gives it its own."""
        node, action = self.hidden[0], self.operation.action
        original = None if action in ("drop", "summarise") else node.original or node.content
        return ContextMessage(node.seq, node.turn, self.message, action, WORKBENCH, len(self.hidden), original)

    @property
    def is_silent(self) -> bool:
        """Whether it hides a message behind an empty one, which DSH takes only inside a step."""
        return bool(self.message["role"] == "developer" and not self.message["content"])


class Locator:
    """Finds the messages that operations name, and refuses those that may not be changed."""

    def __init__(self, context: Sequence[ContextMessage]) -> None:
        self._context = context
        self._positions = {node.seq: position for position, node in enumerate(context)}
        self._last = last_message(context)
        self.calls = calls_by_result(context)

    def locate(self, operation: Operation) -> Sequence[ContextMessage]:
        first, last = self._position(operation.first), self._position(operation.last)
        if first > last:
            raise Refusal(
                "invalid-plan",
                phrase(
                    "Message {first} comes after {last} in the context.", first=operation.first, last=operation.last
                ),
                phrase("Give a span in the order that `show` prints."),
            )
        nodes = self._context[first : last + 1]
        if operation.expect and operation.expect != fingerprint(nodes):
            raise _stale(phrase("The text at message {seq} has changed since the plan was made.", seq=operation.first))
        if operation.action == "edit" and (obstacle := editing.edit_obstacle(nodes[0])):
            raise obstacle
        if operation.action in ("edit", "filter"):
            return nodes
        self._check_not_fixed(nodes)
        if operation.action != "mask":
            self._check_pairs(nodes, last)
        elif nodes[0].role != "tool":
            cause = phrase("Message {seq} is not tool output, so it cannot be masked.", seq=operation.first)
            raise Refusal("not-a-result", cause, phrase("Drop, summarise or edit it instead."))
        return nodes

    def _position(self, seq: int) -> int:
        if seq not in self._positions:
            raise _stale(phrase("Message {seq} is not in the context.", seq=seq))
        return self._positions[seq]

    def _check_not_fixed(self, nodes: Sequence[ContextMessage]) -> None:
        """A span may run across later system messages, which stay."""
        first, way_out = nodes[0], phrase("Leave it out of the change.")
        if (first.role == "system" and first is self._context[0]) or all(map(is_system_update, nodes)):
            raise Refusal(
                "fixed", phrase("Message {seq} is a system prompt, which always stays.", seq=first.seq), way_out
            )
        for node in nodes:
            if node is self._last:
                cause = phrase("Message {seq} is the last message, which always stays.", seq=node.seq)
                raise Refusal("fixed", cause, way_out)

    def _check_pairs(self, nodes: Sequence[ContextMessage], last: int) -> None:
        """Both cuts must fall outside every tool exchange; a marker inside one would part a call from its results."""
        for cut in (last + 1 - len(nodes), last + 1):
            for position in range(cut, len(self._context)):
                node = self._context[position]
                if node.role == "assistant":
                    break
                if node.role == "tool":
                    raise Refusal(
                        "tool-pair",
                        phrase("The span would part tool result {seq} from its call.", seq=node.seq),
                        phrase("Include the call and all its results, or mask the result instead."),
                    )


def is_system_update(node: ContextMessage) -> bool:
    return node.role == "system" and bool(node.content)


def last_message(context: Sequence[ContextMessage]) -> ContextMessage | None:
    return next((node for node in reversed(context) if node.content and node.role != "system"), None)


def locate_all(context: Sequence[ContextMessage], plan: Plan) -> list[Sequence[ContextMessage]]:
    """The messages of each operation. Only edits of different blocks may share one."""
    locator = Locator(context)
    spans = [locator.locate(operation) for operation in plan.operations]
    claims: dict[int, set[int | None]] = {}
    for operation, nodes in zip(plan.operations, spans, strict=True):
        block = _block_of(operation, nodes[0]) if operation.action == "edit" else None
        for node in nodes:
            claimed = claims.setdefault(node.seq, set())
            if claimed and (block is None or claimed & {None, block}):
                raise Refusal(
                    "overlap", phrase("Two changes name message {seq}.", seq=node.seq), phrase("Keep one of them.")
                )
            claimed.add(block)
    return spans


def locate_parts(context: Sequence[ContextMessage], plan: Plan) -> list[tuple[Operation, Sequence[ContextMessage]]]:
    """As `locate_all`, with each span divided at its system updates. A summary takes the place of the last part."""
    located: list[tuple[Operation, Sequence[ContextMessage]]] = []
    for operation, nodes in zip(plan.operations, locate_all(context, plan), strict=True):
        if operation.action not in ("drop", "summarise") or not any(map(is_system_update, nodes)):
            located.append((operation, nodes))
            continue
        *earlier, last = (list(part) for stays, part in groupby(nodes, is_system_update) if not stays)
        located += [(Operation("drop", part[0].seq, part[-1].seq), part) for part in earlier]
        covered = sum(map(span_tokens, earlier))
        located.append(
            (replace(operation, first=last[0].seq, last=last[-1].seq, expect=None, also_covers=covered), last)
        )
    return located


def resolve(context: Sequence[ContextMessage], plan: Plan) -> list[Replacement]:
    """One step for each span that really changes, in the context's order."""
    calls = calls_by_result(context)
    edits: dict[int, dict[int, str]] = {}
    replacements: dict[int, Replacement] = {}
    located = locate_parts(context, plan)
    for operation, nodes in located:
        if operation.action == "edit":
            edits.setdefault(operation.first, {})[_block_of(operation, nodes[0])] = _required_text(operation)
    for operation, nodes in located:
        node, new_id = nodes[0], replacement_id(plan, nodes[0].message["id"])
        if operation.action == "edit":
            message = editing.with_content(node.message, editing.edited_content(node, edits[node.seq]))
        elif operation.action == "filter" and operation.content is None:
            message = editing.with_fewer_blocks(node.message, _stripped(node))
        elif operation.action == "filter" and (operation.content or node.role != "user"):
            message = editing.with_fewer_blocks(node.message, operation.content or [])
            message |= {"source": operation.source} if operation.source else {}
        elif operation.action == "filter":
            message = {"id": new_id, "role": "developer", "source": {"kind": OURS}, "content": []}
        elif operation.action == "mask":
            message = {**node.message, "content": placeholders.mask_stub(calls[node.seq])}
        elif operation.action == "drop":
            message = {"id": new_id, "role": "user", "source": {"kind": OURS}, "content": placeholders.drop_marker()}
        else:
            source = {"kind": "compact-checkpoint", "compactionId": new_id}
            message = {"id": new_id, "role": "user", "source": source, "content": checked_summary(operation, nodes)}
        if len(nodes) > 1 or message["content"] != node.content:
            replacements[node.seq] = Replacement(operation, nodes, message)
    return [replacements[node.seq] for node in context if node.seq in replacements]


def _stripped(node: ContextMessage) -> list[Json]:
    if node.role != "assistant" or node.calls or not node.text.strip():
        cause = phrase("Message {seq} is not a reply in words alone, so it cannot lose its reasoning.", seq=node.seq)
        raise Refusal("not-a-reply", cause)
    return placeholders.without_reasoning(node)


def replacement_id(plan: Plan, first_hidden_id: str) -> str:
    """The same whenever the plan is resolved, so that a later queued plan can name what this one leaves."""
    return f"{plan.id}-{hashlib.sha256(dumps(first_hidden_id)).hexdigest()[:12]}"


def resulting_context(context: Sequence[ContextMessage], replacements: Sequence[Replacement]) -> list[ContextMessage]:
    starts = {replacement.hidden[0].seq: replacement for replacement in replacements}
    hidden = {node.seq for replacement in replacements for node in replacement.hidden}
    return [
        replacement.result if (replacement := starts.get(node.seq)) else node
        for node in context
        if node.seq in starts or node.seq not in hidden
    ]


def config_after(config: SessionConfig, replacements: Sequence[Replacement]) -> SessionConfig:
    """Once the steps are rows of the log."""
    return (
        config.after_summary()
        if any(replacement.operation.action == "summarise" for replacement in replacements)
        else config
    )


def checked_summary(operation: Operation, nodes: Sequence[ContextMessage]) -> list[Json]:
    content = placeholders.framed_summary(_required_text(operation))
    if (after := content_tokens(content)) >= (before := span_tokens(nodes) + operation.also_covers):
        raise Refusal(
            "not-smaller",
            phrase(
                "The summary of {first} to {last} takes {after} tokens, and the messages only {before}.",
                first=operation.first,
                last=operation.last,
                after=after,
                before=before,
            ),
            phrase("Shorten it, or leave these messages as they are."),
        )
    return content


def _block_of(operation: Operation, node: ContextMessage) -> int:
    return editing.default_block(node) if operation.block is None else operation.block


def _required_text(operation: Operation) -> str:
    if not operation.text or operation.text.isspace():
        cause = phrase("The new text for message {seq} is empty.", seq=operation.first)
        raise Refusal("empty-text", cause, phrase("Write some text, or drop the message instead."))
    return operation.text


def _stale(cause: Phrase) -> Refusal:
    return Refusal("stale", cause, phrase("Look at the session again and remake the plan."))
