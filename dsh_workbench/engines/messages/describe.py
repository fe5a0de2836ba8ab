"""Describes messages and tool calls: their plain text, a call's arguments, and what counts as dialogue."""

import json
import re
from collections.abc import Iterable

from dsh_workbench.engines.base.jsontext import Json, loads
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.types import ContentBlock, ToolCall

_PATH_ARGUMENTS = ("file_path", "path", "notebook_path", "filename")
_SUBJECT_ARGUMENTS = ("command", "pattern", "query", "url", *_PATH_ARGUMENTS)


def one_line(text: str, limit: int) -> str:
    line = " ".join(text.lstrip()[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def calls_by_result(context: Iterable[ContextMessage]) -> dict[int, ToolCall]:
    """The call that each tool result answers. Some providers reuse ids, so the nearest one counts."""
    latest: dict[str | None, ToolCall] = {}
    calls: dict[int, ToolCall] = {}
    for node in context:
        if node.role == "assistant":
            latest.update((call["id"], call) for call in node.calls)
        elif node.call_id in latest:
            calls[node.seq] = latest[node.call_id]
    return calls


def call_path(call: ToolCall) -> str | None:
    return _first_text(call_input(call), _PATH_ARGUMENTS)


def call_subject(call: ToolCall) -> str:
    """The one argument that best tells this call from others of its tool."""
    arguments = call_input(call)
    return one_line(_first_text(arguments, (*_SUBJECT_ARGUMENTS, *arguments)) or "", 80)


def call_label(call: ToolCall) -> str:
    return f"{call['name']} {call_subject(call)}".strip()


def block_text(block: ContentBlock) -> str:
    match block:
        case {"type": "text" | "reasoning", "text": str(text)}:
            return text
        case {"type": "tool-call", "name": name, "arguments": arguments}:
            return f"{name} {arguments}"
        case {"attachment": {"name": name}} | {"toolName": name}:
            return f"[{block['type']}: {name}]"
    return f"[{block['type']}]"


def full_text(node: ContextMessage) -> str:
    return "\n".join(map(block_text, node.content))


def first_words(node: ContextMessage) -> str:
    text = node.text or ", ".join(map(call_label, node.calls))
    blocks = node.content or node.original
    if not text and blocks:
        text = block_text(blocks[0])
    return one_line(text, 160)


def search_pattern(query: str) -> re.Pattern[str]:
    return re.compile(re.escape(query), re.IGNORECASE)


def _first_text(arguments: Json, names: Iterable[str]) -> str | None:
    for name in names:
        value = arguments.get(name)
        if isinstance(value, str) and value:
            return value
    return None


def call_input(call: ToolCall) -> Json:
    """A call's arguments; empty when the model wrote something other than a JSON object."""
    try:
        value = loads(call["arguments"])
    except (json.JSONDecodeError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def is_dialogue(node: ContextMessage) -> bool:
    """What a person or the model said, or a summary of that."""
    return node.is_prompt or is_summary(node) or (node.role == "assistant" and bool(node.text.strip()))


def is_summary(node: ContextMessage) -> bool:
    return node.source in ("compact-checkpoint", "plugin:dsh-curate") and node.effect != "drop"
