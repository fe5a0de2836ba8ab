"""A context as a Markdown document."""

import re
from collections.abc import Iterator
from pathlib import Path

from dsh_workbench.engines.base.files import write_new_file
from dsh_workbench.engines.base.markdown import closing_fence, open_fence_after
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import (
    block_text,
    call_label,
    calls_by_result,
    is_dialogue,
    is_summary,
    one_line,
)
from dsh_workbench.engines.messages.types import ToolCall
from dsh_workbench.engines.messages.wire import sent_nodes


def export_markdown(session: Session, dialogue_only: bool, destination: str) -> Path:
    return write_new_file(destination, as_markdown(session, dialogue_only).encode("utf-8", "replace"))


def as_markdown(session: Session, dialogue_only: bool = False) -> str:
    context = sent_nodes(session.context, session.config)
    calls = calls_by_result(context)
    parts = [f"# {one_line(session.title or session.id, 200)}"]
    turn = None
    for node in context:
        if dialogue_only and not is_dialogue(node):
            continue
        if node.turn != turn and node.role != "system":
            turn = node.turn
            parts.append(f"## Turn {turn}")
        parts += [f"### {_speaker(node, calls.get(node.seq))}", *_blocks(node, dialogue_only)]
    return "\n\n".join(parts) + "\n"


def _speaker(node: ContextMessage, call: ToolCall | None) -> str:
    if call:
        return f"Output of {_fenced(call_label(call), inline=True)}"
    if node.role in ("system", "assistant"):
        return node.role.capitalize()
    if node.is_prompt:
        return "User"
    return "Summary" if is_summary(node) else f"Injected ({node.source})"


def _blocks(node: ContextMessage, dialogue_only: bool) -> Iterator[str]:
    for block in node.content:
        text = block_text(block)
        if block["type"] == "text" and is_dialogue(node):
            yield _with_fence_closed(text)
        elif block["type"] == "reasoning" and not dialogue_only:
            yield "\n".join(f"> {line}" for line in f"*Reasoning*\n\n{text}".split("\n"))
        elif not dialogue_only:
            yield _fenced(text)


def _with_fence_closed(text: str) -> str:
    """A reply that was cut off inside code would turn the rest of the document into code."""
    open_fence = open_fence_after(text)
    return f"{text}\n{closing_fence(open_fence)}" if open_fence else text


def _fenced(text: str, inline: bool = False) -> str:
    """With a fence longer than any in the text."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(longest_run + 1, 1 if inline else 3)
    return f"{fence} {text} {fence}" if inline else f"{fence}\n{text}\n{fence}"
