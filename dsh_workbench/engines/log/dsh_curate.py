"""dsh-curate's patch records: edits that the model reads only while that plugin is loaded."""

from collections.abc import Collection
from typing import Any

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.types import ContentBlock, text_block, with_text

PATCH_RECORD = "plugin:dsh-curate/patch"


def targets_of(data: Any) -> list[Json]:
    """The record's targets; none if any part of it is malformed, as the plugin reads it."""
    targets = data.get("targets") if isinstance(data, dict) and data.get("version") == 1 else None
    return targets if isinstance(targets, list) and all(map(_is_valid, targets)) else []


def _is_valid(target: Any) -> bool:
    if not (isinstance(target, dict) and _is_index(target.get("seq")) and isinstance(target.get("text"), str)):
        return False
    if target.get("append"):
        return target.get("kind") == "text" and target.get("blockIndex") is None
    return target.get("kind") in ("text", "reasoning") and _is_index(target.get("blockIndex"))


def _is_index(value: Any) -> bool:
    return type(value) is int and value >= 0


def patched_content(node: ContextMessage, target: Json) -> list[ContentBlock] | None:
    """The node's content with one more target applied, or None if the plugin would skip it."""
    if node.role == "system" or node.source == "user":
        return None
    content = list(node.patched or node.content)
    if target.get("append"):
        return [*content, text_block(target["text"])]
    index = target["blockIndex"]
    if index >= len(content) or content[index]["type"] != target["kind"]:
        return None
    content[index] = with_text(content[index], target["text"])
    return content


def without_targets(data: Json, node: ContextMessage, edited_blocks: Collection[int]) -> Json:
    """The record minus what an edit of `node` supersedes; the plugin would otherwise undo or repeat that edit."""
    appended = len(node.content)

    def superseded(target: Json) -> bool:
        if target["seq"] != node.seq:
            return False
        block = appended if target.get("append") else target["blockIndex"]
        return block in edited_blocks

    return {**data, "targets": [target for target in data["targets"] if not superseded(target)]}
