"""A span as text for a summariser to read, in pieces that fit."""

import re
from collections.abc import Iterable, Iterator, Sequence

from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import block_text, call_path, is_dialogue, is_summary
from dsh_workbench.engines.messages.tokens import text_tokens

FILES_HEADING = "Files touched (from the tool calls):"
_FILE_LIST = re.compile(rf"^{re.escape(FILES_HEADING)}\n((?:- .+\n?)+)", re.MULTILINE)
_HAN, _KANA, _LATIN_WORD = re.compile("[\u4e00-\u9fff]"), re.compile("[\u3040-\u30ff]"), re.compile("[A-Za-z]+")
_MAX_FILES = 200
_TOOL_CHARACTERS = 12_000


def sections(nodes: Iterable[ContextMessage], dialogue_only: bool) -> list[str]:
    """A text for each message. Reasoning is never included; earlier summaries always are."""
    texts = []
    for node in nodes:
        if dialogue_only and not is_dialogue(node):
            continue
        parts = []
        for block in node.content:
            if block["type"] == "reasoning" or (dialogue_only and block["type"] != "text"):
                continue
            is_tool_text = node.role == "tool" or block["type"] == "tool-call"
            parts.append(_clip(block_text(block)) if is_tool_text else block_text(block))
        if body := without_file_list("\n".join(parts)):
            texts.append(f"## {_speaker(node)}\n{body}")
    return texts


def pieces(texts: Iterable[str], limit: int) -> list[str]:
    """Joins neighbours up to `limit` tokens, and splits any text that is larger alone."""
    groups: list[list[str]] = []
    room = 0
    for text in texts:
        for part in _split(text, limit):
            size = text_tokens(part) + 1
            if size > room:
                groups.append([])
                room = limit
            groups[-1].append(part)
            room -= size
    return ["\n\n".join(group) for group in groups]


def with_file_list(summary: str, nodes: Sequence[ContextMessage]) -> str:
    """Appends the files that the tool calls touched. No model writes the list, so none can invent or forget a path."""
    paths: dict[str, None] = {}
    for node in nodes:
        if is_summary(node):
            paths |= {line[2:]: None for found in _FILE_LIST.findall(node.text) for line in found.splitlines()}
        paths |= {" ".join(path.splitlines()): None for call in node.calls if (path := call_path(call))}
    listed = [f"- {path}" for path in list(paths)[-_MAX_FILES:]]
    body = without_file_list(summary)
    return "\n".join([body, "", FILES_HEADING, *listed]) if listed else body


def is_chinese(nodes: Sequence[ContextMessage]) -> bool:
    said = "".join(node.text[:2000] for node in nodes if node.is_prompt) or "".join(node.text[:200] for node in nodes)
    return len(_HAN.findall(said)) > len(_LATIN_WORD.findall(said)) and not _KANA.search(said)


def without_file_list(text: str) -> str:
    return _FILE_LIST.sub("", text).strip()


def _speaker(node: ContextMessage) -> str:
    if is_summary(node):
        return "Earlier summary"
    if node.role == "tool":
        return "Tool error" if node.message.get("isError") else "Tool output"
    if node.is_prompt:
        return "User"
    return "Assistant" if node.role == "assistant" else f"Injected ({node.source})"


def _clip(text: str) -> str:
    half = _TOOL_CHARACTERS // 2
    return text if len(text) <= _TOOL_CHARACTERS else f"{text[:half]}\n[… middle left out …]\n{text[-half:]}"


def _split(text: str, limit: int) -> Iterator[str]:
    """Halves a text until it fits: between lines, or else words, so that paths and numbers stay whole."""
    if text_tokens(text) < limit:
        yield text
        return
    middle = len(text) // 2
    cut = text.rfind("\n", middle // 2, middle) + 1 or text.rfind(" ", middle // 2, middle) + 1 or middle
    yield from _split(text[:cut], limit)
    yield from _split(text[cut:], limit)
