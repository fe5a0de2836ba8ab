"""The messages of a request as list rows and as passages."""

from collections.abc import Sequence

from dsh_workbench.engines.assembly.assembler import is_trial_input
from dsh_workbench.engines.assembly.placed import Placed
from dsh_workbench.engines.assembly.preview import Difference
from dsh_workbench.engines.base.jsontext import Json, dumps
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import first_words, one_line
from dsh_workbench.ui import message_text, passages
from dsh_workbench.ui.format import count
from dsh_workbench.ui.i18n import _
from dsh_workbench.ui.passages import GAP, Passage, line
from dsh_workbench.widgets.line_list import Cell

_STYLE_OF_ROLE = {"user": "prompt", "assistant": "reply", "tool": "tool"}


def origin(item: Placed) -> str:
    """The rules that added a message, or where in the log it is from."""
    if item.is_added or is_trial_input(item.node):
        return "+".join(dict.fromkeys(item.rules))
    return item.node.source if item.node.role == "user" and not item.node.is_prompt else item.rules[0]


def cells(item: Placed, tokens: int) -> list[Cell]:
    node = item.node
    text = first_words(node) or (_("(your next input; i tries one)") if is_trial_input(node) else "")
    source = origin(item)
    if len(item.rules) > 1:  # DSH's prompt comes first, and would hide what was added to it
        source = "+".join(reversed(dict.fromkeys(item.rules)))
        text = "…" + one_line(node.text.rstrip().rpartition("\n\n")[2], 160)
    return [
        Cell("+" if item.is_added else " ", "keep"),
        Cell(node.role, _STYLE_OF_ROLE.get(node.role, "muted"), 10),
        Cell(source, "keep" if item.is_added else "muted", 15),
        Cell(f" {text}", "" if node.content else "muted", 0),
        Cell(count(tokens), "muted", 6, right=True),
    ]


def cache_cells() -> list[Cell]:
    return [Cell(f"┄┄ {_('the prompt cache is lost from here')} ", "summarise"), Cell("┄" * 200, "summarise", 200)]


def details(item: Placed) -> list[Passage]:
    node = item.node
    if item.is_added:
        place = _("added by {rules}", rules=origin(item))
    else:
        place = "" if is_trial_input(node) else f"#{node.seq}"
    heading = line((node.role, _STYLE_OF_ROLE.get(node.role, "strong")), (f"  {place}", "muted"))
    return [heading, *(passages.plain(node.text) if item.is_added else message_text.body(node))]


def wire(value: Json) -> list[Passage]:
    return passages.code(dumps(value, indent=1).decode(), "json")


def differences(found: Sequence[Difference]) -> list[Passage]:
    result: list[Passage] = []
    for kind, old, new in found:
        if kind == "same":
            result.append(line((_("⋯ the same in both: {n}", n=len(old)), "muted")))
        elif kind == "changed":
            result += [line((f"≠ {new[0].role}", "summarise")), *message_text.changes(old[0].content, new[0].content)]
        else:
            result += [
                _brief("−" if kind == "removed" else "+", node, "drop" if old else "keep") for node in old or new
            ]
    return [line((_("− only in that request, + only in the preview"), "muted")), GAP, *result]


def _brief(sign: str, node: ContextMessage, style: str) -> Passage:
    return line((f"{sign} {node.role}  ", style), (first_words(node), ""))
