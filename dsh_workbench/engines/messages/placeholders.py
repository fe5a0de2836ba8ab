"""The texts that we put before the model. They are the same in every interface language."""

from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import call_label
from dsh_workbench.engines.messages.types import ContentBlock, ToolCall, text_block

_SUMMARY_HEADING = "[Summary of earlier messages]\n"
_MASK_OPENING = "[Output omitted: "


def drop_marker() -> list[ContentBlock]:
    return [text_block("[Some messages omitted]")]


def framed_summary(text: str) -> list[ContentBlock]:
    return [text_block(_SUMMARY_HEADING + text.strip())]


def unframed_summary(text: str) -> str:
    return text.removeprefix(_SUMMARY_HEADING.strip()).lstrip()


def mask_stub(call: ToolCall) -> list[ContentBlock]:
    return [text_block(f"{_MASK_OPENING}{call_label(call)}]")]


def without_reasoning(node: ContextMessage) -> list[ContentBlock]:
    return [block for block in node.content if block["type"] != "reasoning"]


def is_mask_stub(text: str) -> bool:
    return text.startswith(_MASK_OPENING) and "\n" not in text
