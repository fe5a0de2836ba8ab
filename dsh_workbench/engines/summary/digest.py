"""A summary without a model: the first words of what was asked and answered."""

from collections.abc import Sequence

from dsh_workbench.engines.curation.draft import Summary
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import is_dialogue, is_summary, one_line
from dsh_workbench.engines.messages.placeholders import unframed_summary
from dsh_workbench.engines.messages.tokens import span_tokens
from dsh_workbench.engines.summary.transcript import is_chinese, with_file_list, without_file_list

_SHORTEST_QUOTE, _LONGEST_QUOTE = 40, 600
DIGEST_WRITER = ("dsh-workbench", "extractive-digest")
_ENGLISH = {
    "label": "Extractive digest (quotes, not written by a model):",
    "user": "User: ",
    "assistant": "Assistant: ",
}
_CHINESE = {"label": "离线摘录（原文片段，并非模型撰写）：", "user": "用户：", "assistant": "助手："}


def digest(nodes: Sequence[ContextMessage]) -> Summary:
    """Quotes each prompt, and the last reply before the next one. Earlier summaries stay whole."""
    said: list[ContextMessage] = []
    for node in filter(is_dialogue, nodes):
        if said and node.role == said[-1].role == "assistant":
            said.pop()
        said.append(node)
    # The quotes share a third of the span's tokens, at the 0.6 tokens that a Chinese character takes: 1/3 / 0.6 = 5/9.
    share = span_tokens(nodes) * 5 // (9 * len(said) or 1)
    length = max(_SHORTEST_QUOTE, min(share, _LONGEST_QUOTE))
    words = _CHINESE if is_chinese(nodes) else _ENGLISH
    lines = [_line(node, length, words) for node in said if node.text.strip()]
    return Summary(with_file_list("\n".join([words["label"], *lines]), nodes), DIGEST_WRITER)


def _line(node: ContextMessage, length: int, words: dict[str, str]) -> str:
    if is_summary(node):
        return without_file_list(unframed_summary(node.text)).removeprefix(words["label"]).strip()
    return f"- {words[node.role]}{one_line(node.text, length)}"
