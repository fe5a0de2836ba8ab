"""The shapes of DSH's messages. They are plain dicts at run time, so that what we do not know stays as it is."""

from typing import Any, Literal, NotRequired, TypedDict, cast

Role = Literal["system", "developer", "user", "assistant", "tool"]


class TextBlock(TypedDict):
    type: Literal["text"]
    text: str


class ReasoningBlock(TypedDict):
    type: Literal["reasoning"]
    text: str


class ToolCall(TypedDict):
    type: Literal["tool-call"]
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, and so not always valid."""


class AttachmentBlock(TypedDict):
    type: Literal["image", "file"]
    attachment: NotRequired[Any]
    offloaded: NotRequired[bool]


class ToolUpdateBlock(TypedDict):
    type: Literal["tool-addition", "tool-removal"]
    toolName: NotRequired[str]


class UnknownBlock(TypedDict):
    """A block of a later DSH. Its real type is any other word; `str` would stop mypy from telling blocks apart."""

    type: Literal["unknown"]


ContentBlock = TextBlock | ReasoningBlock | ToolCall | AttachmentBlock | ToolUpdateBlock | UnknownBlock


class MessageSource(TypedDict):
    """Who wrote a message. Only `kind` is checked on reading, so other members can hold anything."""

    kind: str
    provider: NotRequired[str]
    model: NotRequired[str]
    replayState: NotRequired[Any]
    """What a provider needs back with its reply, such as signatures: one entry for each block."""
    callId: NotRequired[str]
    compactionId: NotRequired[str]
    form: NotRequired[str]
    summary: NotRequired[str]
    sections: NotRequired[list[Any]]
    reset: NotRequired[bool]
    complete: NotRequired[bool]
    toDo: NotRequired[str]
    advance: NotRequired[str]
    """This and `toDo` say why we woke a character."""


class Message(TypedDict):
    id: str
    role: Role
    source: MessageSource
    content: list[ContentBlock]
    toolCallId: NotRequired[str]
    isError: NotRequired[bool]


class Header(TypedDict):
    """A log's first line. Formats before 4 can lack any member after `id`."""

    type: Literal["session"]
    version: int
    id: str
    createdAt: int
    isSeeded: bool
    """Whether it is a fork, whose log starts with a copy of its parent's rows."""
    delegationDepth: int
    cwd: NotRequired[str]
    parentSession: NotRequired[str]
    origin: NotRequired[str]
    agentPreset: NotRequired[str]


def text_block(text: str) -> TextBlock:
    return {"type": "text", "text": text}


def new_message(message_id: str, role: Role, source: MessageSource, content: list[ContentBlock]) -> Message:
    return {"id": message_id, "role": role, "source": source, "content": content}


def text_message(message_id: str, role: Role, source: MessageSource, text: str) -> Message:
    """An empty text gives a message with no block, which DSH does not send."""
    return new_message(message_id, role, source, [text_block(text)] if text else [])


def text_of(block: ContentBlock) -> str | None:
    """None unless it is text or reasoning."""
    return block["text"] if block["type"] == "text" or block["type"] == "reasoning" else None


def with_text(block: ContentBlock, text: str) -> ContentBlock:
    """For a text or reasoning block."""
    return cast(ContentBlock, {**block, "text": text})
