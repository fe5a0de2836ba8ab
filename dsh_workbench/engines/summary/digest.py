"""A summary without a model: the first words of what was asked and answered."""

from collections.abc import Sequence

from dsh_workbench.engines.curation.draft import Summary
from dsh_workbench.engines.curation.outline import is_summary
from dsh_workbench.engines.curation.wording import unframed_summary
from dsh_workbench.engines.describe import one_line
from dsh_workbench.engines.log.context import Node
from dsh_workbench.engines.summary.transcript import with_file_list, without_file_list

DIGEST_WRITER = ("dsh-workbench", "extractive-digest")
_LABEL = "Extractive digest (quotes, not written by a model):"


def digest(nodes: Sequence[Node]) -> Summary:
    """Quotes each prompt, and the last reply before the next one. Earlier summaries stay whole."""
    lines = [_LABEL]
    answering = False
    for node in nodes:
        if is_summary(node):
            lines.append(without_file_list(unframed_summary(node.text)).removeprefix(_LABEL).strip())
            answering = False
        elif node.is_prompt and node.text.strip():
            lines.append(f"- User: {_quote(node.text)}")
            answering = False
        elif node.role == "assistant" and node.text.strip():
            lines[len(lines) - answering :] = [f"- Assistant: {_quote(node.text)}"]
            answering = True
    return Summary(with_file_list("\n".join(lines), nodes), DIGEST_WRITER)


def _quote(text: str) -> str:
    """Up to a third of a long text, so that a digest of plain dialogue still saves something."""
    return one_line(text, max(60, min(len(text) // 3, 400)))
