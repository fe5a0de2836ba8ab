"""Messages under a draft, in the Applied, Original and Changes views."""

from typing import Literal, get_args

from textual.content import Content

from dsh_workbench.engines.curation.draft import Draft
from dsh_workbench.engines.messages.describe import is_dialogue
from dsh_workbench.engines.messages.provenance import is_listed
from dsh_workbench.ui import message_text
from dsh_workbench.ui.i18n import _
from dsh_workbench.ui.passages import GAP, Passage, line
from dsh_workbench.widgets.bars import link

View = Literal["applied", "original", "changes"]
VIEWS: tuple[View, ...] = get_args(View)


def view_tabs(current: View) -> Content:
    names = {"applied": _("Applied"), "original": _("Original"), "changes": _("Changes")}
    tabs = [Content.styled(f" {names[view]} ", "bold reverse" if view == current else "") for view in VIEWS]
    return Content("").join(link(tab, f"screen.view({view!r})") for view, tab in zip(VIEWS, tabs, strict=True))


def messages(draft: Draft, positions: range, view: View, dialogue_only: bool) -> list[Passage]:
    shown = is_dialogue if dialogue_only else is_listed
    nodes = draft.outline.nodes
    listed = [position for position in positions if shown(nodes[position]) or len(positions) == 1]
    if view == "changes":
        listed = [position for position in listed if _has_changed(draft, position)]
        if not listed:
            return [line((_("The text is as first logged."), "muted"))]
    return [passage for position in listed for passage in _message(draft, position, view, dialogue_only)][:-1]


def _has_changed(draft: Draft, position: int) -> bool:
    node = draft.outline.nodes[position]
    return bool(node.original or node.patched or draft.previewed(position) is not node)


def _message(draft: Draft, position: int, view: View, dialogue_only: bool) -> list[Passage]:
    node, previewed = draft.outline.nodes[position], draft.previewed(position)
    call = draft.outline.calls.get(node.seq)
    notes_by_mark = {"drop": _("to be dropped"), "summarise": _("to be summarised"), "mask": _("to be masked")}
    mark_note = notes_by_mark.get(draft.effective_marks[position], "")
    if not mark_note and previewed is not node:
        mark_note = _("edit staged")
    first_logged = node.original or node.content
    if view == "changes":
        body = message_text.changes(first_logged, previewed.content) if node.original or previewed is not node else []
    else:
        body = message_text.body(
            previewed if view == "applied" else node.with_content(first_logged), call, dialogue_only
        )
    if node.patched and view != "original" and previewed.content != node.patched:
        note = _("With dsh-curate loaded, the model reads this instead. P makes it permanent.")
        if body:
            body.append(GAP)
        body += [line((note, "summarise")), *message_text.changes(node.content, node.patched)]
    return [message_text.heading(node, call, mark_note), *body, GAP]
