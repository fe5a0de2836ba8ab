"""The context: the messages that the model reads, in order. DSH calls it the surface."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from dsh_workbench.engines.base.errors import damaged
from dsh_workbench.engines.dsh.releases import PERSON_SOURCES, is_known_source
from dsh_workbench.engines.messages.types import ContentBlock, Message, Role, ToolCall

RELAYED_PROMPT = "QQ 私聊消息"
"""The label that DSH's chat shows on a QQ message. dsh-hds-interlude's logs have no other sign of one."""

Effect = Literal["edit", "mask", "prune", "drop", "summarise", "hide", "replace", "filter"]


class ContextMessage(msgspec.Struct, frozen=True, gc=False):
    """A message in the context."""

    seq: int
    turn: int
    """A replacement takes the turn of the first message that it hides."""
    message: Message
    effect: Effect | None = None
    """What was done to leave this message here."""
    author: str = ""
    hides: int = 0
    """How many messages it took the place of."""
    original: list[ContentBlock] | None = None
    """The content as first logged, if it has changed since."""
    patched: list[ContentBlock] | None = None
    """The content that the model reads only while dsh-curate is loaded."""

    @property
    def role(self) -> Role:
        return self.message["role"]

    @property
    def source(self) -> str:
        return self.message["source"]["kind"]

    @property
    def content(self) -> list[ContentBlock]:
        return self.message["content"]

    @property
    def calls(self) -> list[ToolCall]:
        return [block for block in self.content if block["type"] == "tool-call"]

    @property
    def is_sendable(self) -> bool:
        """DSH leaves out an empty message, unless it answers a call."""
        return bool(self.message["content"]) or self.message["role"] == "tool"

    @property
    def call_id(self) -> str | None:
        """The call that a tool result answers."""
        return self.message.get("toolCallId")

    @property
    def text(self) -> str:
        """What was said, without reasoning, calls or attachments."""
        return "\n".join(block["text"] for block in self.content if block["type"] == "text")

    @property
    def is_prompt(self) -> bool:
        """Whether a person wrote it. Their QQ messages arrive through the interlude plugin."""
        source = self.message["source"]
        return self.role == "user" and (source["kind"] in PERSON_SOURCES or source.get("summary") == RELAYED_PROMPT)

    @property
    def may_be_prompt(self) -> bool:
        """A source that we do not know can be a person's too, unless it calls itself a snapshot or a notice."""
        if self.role == "user" and not is_known_source(self.source):
            return self.message["source"].get("form") not in ("snapshot", "notice")
        return self.is_prompt

    def with_content(self, content: list[ContentBlock]) -> "ContextMessage":
        return msgspec.structs.replace(self, message={**self.message, "content": content})


class Surface:
    """The context while a log is read. An append or a replacement takes time only for the messages that it touches."""

    def __init__(self) -> None:
        self._slots: list[ContextMessage | None] = []
        self._slot_of: dict[int, int] = {}

    @classmethod
    def of(cls, nodes: Iterable[ContextMessage]) -> "Surface":
        surface = cls()
        for node in nodes:
            surface.append(node)
        return surface

    def copy(self) -> "Surface":
        twin = Surface()
        twin._slots, twin._slot_of = self._slots.copy(), self._slot_of.copy()
        return twin

    def nodes(self) -> list[ContextMessage]:
        return [node for node in self._slots if node is not None]

    def head(self) -> ContextMessage | None:
        return next((node for node in self._slots if node is not None), None)

    def get(self, seq: int) -> ContextMessage | None:
        slot = self._slot_of.get(seq)
        return None if slot is None else self._slots[slot]

    def append(self, node: ContextMessage) -> None:
        self._slot_of[node.seq] = len(self._slots)
        self._slots.append(node)

    def update(self, node: ContextMessage) -> None:
        self._slots[self._slot_of[node.seq]] = node

    def span(self, start: int, end: int, cited_by: int) -> list[ContextMessage]:
        first, last = self._slot_of.get(start), self._slot_of.get(end)
        if first is None or last is None or first > last:
            raise damaged(
                "Row {seq} replaces {start} to {end}, which is not a span of the context.",
                seq=cited_by,
                start=start,
                end=end,
            )
        return [node for node in self._slots[first : last + 1] if node is not None]

    def replace(self, hidden: list[ContextMessage], node: ContextMessage) -> None:
        for old in hidden:
            slot = self._slot_of.pop(old.seq)
            self._slots[slot] = None
        # The node takes the span's last slot, so that the next summary does not walk the emptied ones again.
        self._slots[slot] = node
        self._slot_of[node.seq] = slot
