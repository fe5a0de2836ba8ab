"""Which text can be edited, and what a message looks like afterwards."""

from collections.abc import Mapping

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.types import ContentBlock, Message, text_block, text_of, with_text


def is_regenerated(node: ContextMessage) -> bool:
    """Whether DSH writes a fresh copy as soon as this text differs from its own."""
    return node.role == "system" or node.source == "runtime-context"


def returns_when_removed(node: ContextMessage) -> bool:
    return node.source in ("runtime-context", "agent-instructions", "skill-catalog")


def edit_obstacle(node: ContextMessage) -> Refusal | None:
    if is_regenerated(node):
        return Refusal(
            Code.REGENERATED,
            phrase("DSH regenerates message {seq}, so an edit would not stick.", seq=node.seq),
            phrase("Change it in DSH's own configuration."),
        )
    if not editable_blocks(node):
        return Refusal(Code.NOT_EDITABLE, phrase("Message {seq} holds no text to edit.", seq=node.seq))
    return None


def editable_blocks(node: ContextMessage) -> list[int]:
    """Indexes of text and reasoning. A message without text also offers the index of a new block at its end."""
    indexes = [index for index, block in enumerate(node.content) if block["type"] in ("text", "reasoning")]
    has_text = any(block["type"] == "text" for block in node.content)
    if node.content and not has_text and node.role != "developer":
        indexes.append(len(node.content))
    return indexes


def default_block(node: ContextMessage) -> int:
    texts = [index for index, block in enumerate(node.content) if block["type"] == "text"]
    return texts[-1] if texts else len(node.content)


def text_at(node: ContextMessage, block: int) -> str:
    if block >= len(node.content):
        return ""
    return text_of(node.content[block]) or ""


def edited_content(node: ContextMessage, texts: Mapping[int, str]) -> list[ContentBlock]:
    content = list(node.content)
    # Only these may be new blocks, or someone who counts from 1 would add to the old text instead of replacing it.
    may_add = {*editable_blocks(node), *patch_as_edits(node)}
    for index, text in sorted(texts.items()):
        if index == len(content) and index in may_add:
            content.append(text_block(text))
        elif index < len(content) and content[index]["type"] in ("text", "reasoning"):
            content[index] = with_text(content[index], text)
        else:
            blocks = ", ".join(map(str, editable_blocks(node)))
            raise Refusal(
                Code.NOT_EDITABLE,
                phrase("Block {block} of message {seq} is not text or reasoning.", block=index, seq=node.seq),
                phrase("Blocks count from 0; these can be edited: {blocks}.", blocks=blocks),
            )
    return content


def with_content(message: Message, content: list[ContentBlock]) -> Message:
    return with_blocks(message, dict(enumerate(content)))


def with_blocks(message: Message, blocks: Mapping[int, ContentBlock]) -> Message:
    """`blocks` are by their old index. Replay state must line up with them; changed ones lose their signature."""
    source, content, old = message["source"], list(blocks.values()), message["content"]
    match source.get("replayState"):
        case {"blocks": list(replay)} if len(replay) == len(old):
            kept = [
                replay[index] if old[index : index + 1] == [block] else {"type": block["type"]}
                for index, block in blocks.items()
            ]
            source = {**source, "replayState": {**source["replayState"], "blocks": kept}}
    match source.get("sections"):  # injected text repeats itself here, for DSH's chat
        case [{"name": name}, *_] if content != old and message["role"] != "system":
            sections = [{"name": name, "text": block["text"]} for block in content if block["type"] == "text"]
            source = {**source, "sections": sections}
    return {**message, "source": source, "content": content}


def with_fewer_blocks(message: Message, content: list[ContentBlock]) -> Message:
    """Finds each block's old index. One that is new, or that the message has twice, counts as changed."""
    old = message["content"]
    blocks = {}
    for position, block in enumerate(content):
        index = old.index(block) if old.count(block) == 1 else len(old) + position
        blocks[index] = block
    return with_blocks(message, blocks)


def patch_as_edits(node: ContextMessage) -> dict[int, str]:
    """The edits that make a dsh-curate patch permanent."""
    return {
        index: text_of(block) or ""
        for index, block in enumerate(node.patched or ())
        if node.content[index : index + 1] != [block]
    }
