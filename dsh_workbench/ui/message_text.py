"""Messages as passages for the reading pane."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from dsh_workbench.engines.curation.diff import word_diff
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import block_text, call_path, call_subject, calls_by_result, is_dialogue
from dsh_workbench.engines.messages.provenance import is_listed, provenance
from dsh_workbench.engines.messages.types import ContentBlock, ToolCall
from dsh_workbench.ui import passages
from dsh_workbench.ui.format import speaker
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.passages import GAP, Passage, line


def heading(node: ContextMessage, call: ToolCall | None, *notes: str) -> Passage:
    name, style = speaker(node, call)
    detail = ""
    if call:
        detail = call_subject(call)
    elif style == "muted" and not node.effect:
        detail = node.source
    facts = [detail, f"#{node.seq}" if node.seq >= 0 else "", *map(localise, provenance(node)), *notes]
    return line(("● ", style), (name, style), ("  " + " · ".join(filter(None, facts)), "muted"))


def body(node: ContextMessage, call: ToolCall | None = None, dialogue_only: bool = False) -> list[Passage]:
    result: list[Passage] = []
    for block in node.content:
        kind, text = block["type"], block_text(block)
        if not text or (dialogue_only and kind in ("reasoning", "tool-call")):
            continue
        if kind == "reasoning":
            result += [line((f"{_('reasoning')} ┄", "muted")), *passages.plain(text, "muted"), GAP]
        elif block["type"] == "tool-call":
            result += [line(("→ ", "muted"), (block["name"], "tool")), *passages.code(block["arguments"], "json")]
        elif kind != "text":
            result += passages.plain(text, "muted")
        elif is_dialogue(node):
            result += passages.markdown(text)
        else:
            result += passages.code(text, passages.language_of(call_path(call)) if call else "")
    return result or [line((_("Nothing is sent."), "muted"))]


def conversation(nodes: Sequence[ContextMessage]) -> Iterator[Passage]:
    calls = calls_by_result(nodes)
    for node in filter(is_listed, nodes):
        call = calls.get(node.seq)
        yield from (heading(node, call), *body(node, call), GAP)


def changes(old: Sequence[ContentBlock], new: Sequence[ContentBlock]) -> list[Passage]:
    if len(new) < len(old):
        return cuts(old, new)
    result: list[Passage] = []
    for before, after in zip_longest(map(block_text, old), map(block_text, new), fillvalue=""):
        if before != after:
            result += [*passages.differences(word_diff(before, after)), GAP]
    return result[:-1] or [line((_("The text is as first logged."), "muted"))]


def cuts(old: Sequence[ContentBlock], new: Sequence[ContentBlock]) -> list[Passage]:
    """For content that has lost whole blocks, so that indexes no longer pair up."""
    before = "\n".join(map(block_text, old))
    after = "\n".join(map(block_text, new))
    return passages.differences(word_diff(before, after))
