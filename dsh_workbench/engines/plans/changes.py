"""The kinds of change. Each knows its check, its result, its size, and whether an appended row can make it."""

from typing import ClassVar, Self

import msgspec
from msgspec.structs import replace

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.messages import editing, placeholders
from dsh_workbench.engines.messages.context import ContextMessage, Effect
from dsh_workbench.engines.messages.events import OURS
from dsh_workbench.engines.messages.session_config import Rates
from dsh_workbench.engines.messages.tokens import content_tokens, span_tokens
from dsh_workbench.engines.messages.types import ContentBlock, Message, MessageSource, ToolCall, new_message
from dsh_workbench.engines.plans.span import Span

USER_WRITER = ("dsh-workbench", "user")


class _Change(msgspec.Struct, frozen=True, kw_only=True):
    word: ClassVar[str]
    """Its name in plan files, marks and screens."""
    effect: ClassVar[Effect]
    """Its name in a log's records and in the queue."""
    bridge_can_write: ClassVar[bool] = True
    """Whether it is written between two steps of a held session. If not, it is applied to each request."""

    expect: str | None = None
    """The fingerprint that its messages must still have."""
    ids: tuple[str, str] | None = None
    """The ids of its first and last message. A queued change goes by these, as earlier ones can change seqs."""

    def check(self, span: Span) -> None:
        """Refuses a span to which this change cannot be made."""

    def content(self, span: Span) -> list[ContentBlock]:
        """What the model reads in place of the span."""
        raise NotImplementedError

    def result(self, span: Span, new_id: str) -> Message:
        """The message that the change leaves. It gets `new_id` unless it is a version of an old message."""
        raise NotImplementedError

    def preview(self, span: Span) -> list[ContentBlock]:
        """As `content`, for a change that may be unfinished."""
        return self.content(span)

    def tokens_after(self, span: Span, tokens_before: int, rates: Rates) -> int:
        return content_tokens(self.preview(span), rates)

    def is_appendable(self, node: ContextMessage) -> bool:
        """Whether an appended row can make the change. If not, the row of its first message, `node`, is rewritten."""
        return True


class _SpanChange(_Change, frozen=True):
    """Puts one new message in place of several."""

    first: int
    last: int

    def moved_to(self, first: int, last: int) -> Self:
        return replace(self, first=first, last=last)

    def check(self, span: Span) -> None:
        span.require_removable()
        span.require_whole_exchanges()


class _MessageChange(_Change, frozen=True):
    """Gives one message other content."""

    seq: int

    @property
    def first(self) -> int:
        return self.seq

    @property
    def last(self) -> int:
        return self.seq

    def moved_to(self, first: int, last: int) -> Self:
        return replace(self, seq=first)

    def is_appendable(self, node: ContextMessage) -> bool:
        # DSH accepts no reply as a replacement, and accepts a summary, system or developer message only inside a
        # compaction or a step. It would count a second copy of a goal's message as a round out of order.
        return node.role in ("user", "tool") and node.source not in ("compact-checkpoint", "goal")


class Drop(_SpanChange, frozen=True):
    word = "drop"
    effect = "drop"

    def content(self, span: Span) -> list[ContentBlock]:
        return placeholders.drop_marker()

    def result(self, span: Span, new_id: str) -> Message:
        return new_message(new_id, "user", {"kind": OURS}, self.content(span))


class Summarise(_SpanChange, frozen=True):
    word = "summarise"
    effect = "summarise"

    text: str | None = None
    """None until someone has written the summary."""
    writer: tuple[str, str] = USER_WRITER
    """The provider and model that wrote it."""
    also_covers: int = 0
    """Where system updates divide a span: the tokens of its earlier parts, which this summary also replaces."""

    def content(self, span: Span) -> list[ContentBlock]:
        content = placeholders.framed_summary(_required(self.text, self.first))
        after, before = content_tokens(content), span_tokens(span.nodes) + self.also_covers
        if after >= before:
            cause = phrase(
                "The summary of {first} to {last} takes {after} tokens, and the messages only {before}.",
                first=self.first,
                last=self.last,
                after=after,
                before=before,
            )
            raise Refusal(Code.NOT_SMALLER, cause, phrase("Shorten it, or leave these messages as they are."))
        return content

    def result(self, span: Span, new_id: str) -> Message:
        return new_message(new_id, "user", {"kind": "compact-checkpoint", "compactionId": new_id}, self.content(span))

    def preview(self, span: Span) -> list[ContentBlock]:
        return [] if self.text is None else placeholders.framed_summary(self.text)

    def tokens_after(self, span: Span, tokens_before: int, rates: Rates) -> int:
        """A guess, until the summary is written."""
        if self.text is None:
            return min(tokens_before, max(120, min(tokens_before // 8, 3000)))
        return content_tokens(self.preview(span), rates)


class Mask(_MessageChange, frozen=True):
    word = "mask"
    effect = "mask"

    def check(self, span: Span) -> None:
        span.require_removable()
        self._require_call(span)

    def content(self, span: Span) -> list[ContentBlock]:
        return placeholders.mask_stub(self._require_call(span))

    def result(self, span: Span, new_id: str) -> Message:
        return {**span.first.message, "content": self.content(span)}

    def _require_call(self, span: Span) -> ToolCall:
        if span.call is None:
            cause = phrase("Message {seq} is not tool output, so it cannot be masked.", seq=self.seq)
            raise Refusal(Code.NOT_A_RESULT, cause, phrase("Drop, summarise or edit it instead."))
        return span.call


class Edit(_MessageChange, frozen=True):
    """A plan may edit several blocks of one message."""

    word = "edit"
    effect = "edit"

    text: str
    block: int | None = None

    def block_in(self, node: ContextMessage) -> int:
        return editing.default_block(node) if self.block is None else self.block

    def check(self, span: Span) -> None:
        if obstacle := editing.edit_obstacle(span.first):
            raise obstacle

    def content(self, span: Span) -> list[ContentBlock]:
        return editing.edited_content(span.first, {self.block_in(span.first): _required(self.text, self.seq)})

    def result(self, span: Span, new_id: str) -> Message:
        return editing.with_content(span.first.message, self.content(span))

    def preview(self, span: Span) -> list[ContentBlock]:
        # Each edit is previewed without the others, so an added block goes at the end.
        block = min(self.block_in(span.first), len(span.first.content))
        return editing.edited_content(span.first, {block: self.text})


class _FilterChange(_MessageChange, frozen=True):
    """Takes blocks out of a message or swaps them, for the history filter, advice and the doctor."""

    effect = "filter"
    bridge_can_write = False

    def result(self, span: Span, new_id: str) -> Message:
        return editing.with_fewer_blocks(span.first.message, self.content(span))


class StripReasoning(_FilterChange, frozen=True):
    word = "strip"

    def check(self, span: Span) -> None:
        node = span.first
        if node.role != "assistant" or node.calls or not node.text.strip():
            cause = phrase(
                "Message {seq} is not a reply in words alone, so it cannot lose its reasoning.", seq=node.seq
            )
            raise Refusal(Code.NOT_A_REPLY, cause)

    def content(self, span: Span) -> list[ContentBlock]:
        return placeholders.without_reasoning(span.first)


class Rewrite(_FilterChange, frozen=True):
    word = "rewrite"

    blocks: list[ContentBlock]
    source: MessageSource | None = None
    """For a sectioned system message, whose source says which block is which section."""

    def content(self, span: Span) -> list[ContentBlock]:
        return self.blocks

    def result(self, span: Span, new_id: str) -> Message:
        return _with_source(super().result(span, new_id), self.source)


class Hide(_FilterChange, frozen=True):
    """Leaves nothing of a message, not even a marker."""

    word = "hide"

    source: MessageSource | None = None
    """As for `Rewrite`."""

    def content(self, span: Span) -> list[ContentBlock]:
        return []

    def result(self, span: Span, new_id: str) -> Message:
        if span.first.role == "user":  # DSH would send an empty user message
            return new_message(new_id, "developer", {"kind": OURS}, [])
        return _with_source(super().result(span, new_id), self.source)

    def is_appendable(self, node: ContextMessage) -> bool:
        return node.role in ("user", "developer") or super().is_appendable(node)


Change = Drop | Summarise | Mask | Edit | StripReasoning | Rewrite | Hide


def _required(text: str | None, seq: int) -> str:
    if not text or text.isspace():
        cause = phrase("The new text for message {seq} is empty.", seq=seq)
        raise Refusal(Code.EMPTY_TEXT, cause, phrase("Write some text, or drop the message instead."))
    return text


def _with_source(message: Message, source: MessageSource | None) -> Message:
    return {**message, "source": source} if source else message
