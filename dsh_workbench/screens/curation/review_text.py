"""A review's proposals as list rows and as passages."""

from collections.abc import Iterable
from itertools import chain

from dsh_workbench.engines.base.terminal_text import visible
from dsh_workbench.engines.curation.cost import CacheCost, lost_details
from dsh_workbench.engines.curation.review import Proposal, Review
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import call_label, full_text, is_dialogue, one_line
from dsh_workbench.engines.messages.types import MessageSource, new_message
from dsh_workbench.engines.plans.changes import USER_WRITER, Edit
from dsh_workbench.engines.summary.digest import DIGEST_WRITER
from dsh_workbench.ui import message_text
from dsh_workbench.ui.format import before_after, count, term
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.passages import GAP, Passage, line
from dsh_workbench.widgets.line_list import Cell


def place(proposal: Proposal) -> str:
    first, last = proposal.nodes[0].turn, proposal.nodes[-1].turn
    return _("Turn {n}", n=first) if first == last else _("Turns {first}–{last}", first=first, last=last)


def cells(review: Review, proposal: Proposal | None) -> list[Cell]:
    if proposal is None:
        total = count(review.tokens_after())
        return [Cell("= ", "muted"), Cell(_("Resulting context"), "strong", 0), Cell(total, "strong", 7, right=True)]
    action, nodes = proposal.change.word, proposal.nodes
    call = review.draft.outline.calls.get(nodes[0].seq)
    lead = next(filter(is_dialogue, nodes), nodes[0])
    about = call_label(call) if call else one_line(lead.text or full_text(lead), 120)
    mark, status, style = _status(proposal)
    figures = status or before_after(proposal.tokens_before, proposal.tokens_after)
    return [
        Cell(f"{mark} ", style),
        Cell(term(action), action.replace("strip", "mask") if proposal.is_included else "muted", 10),
        Cell(f"{place(proposal)}  ", "muted"),
        Cell(about, "" if proposal.is_included else "muted", 0),
        Cell(f" {figures}", style if status else "muted", 16, right=True),
    ]


def cache_note(cost: CacheCost) -> str:
    tokens, requests = count(cost.forfeited), cost.paid_back_after
    if requests is None:
        note = _("Forfeits {tokens} tokens of the prompt cache.", tokens=tokens)
    else:
        note = _("Forfeits {tokens} tokens of the prompt cache; paid back by request {n}.", tokens=tokens, n=requests)
    return f"{note} {_('After a summary, DSH rebuilds its system prompt.')}" if cost.rebuilds_prompt else note


def details(review: Review, proposal: Proposal | None) -> Iterable[Passage]:
    if proposal is None:
        unfinished = any(p.is_included and p.state != "ready" for p in review.proposals)
        note = [line((_("Summaries that are not ready are left out of this view."), "summarise")), GAP]
        return chain(note if unfinished else [], message_text.conversation(review.result()))
    node = proposal.nodes[0]
    call = review.draft.outline.calls.get(node.seq)
    notes = [line((text, style)) for text, style in _notes(proposal)]
    if isinstance(proposal.change, Edit):
        return [*notes, message_text.heading(node, call), *message_text.changes(node.content, proposal.content)]
    source: MessageSource = {"kind": "compact-checkpoint" if proposal.is_summary else ""}
    replacement = ContextMessage(node.seq, node.turn, new_message("", "user", source, proposal.content))
    result = [*notes, GAP] if notes else []
    if proposal.is_included:
        if proposal.content:
            result += [line((_("The model will read"), "keep")), *message_text.body(replacement), GAP]
        result.append(line((_("In place of these messages ({n})", n=len(proposal.nodes)), "drop")))
    if call:
        return [*result, message_text.heading(node, call), *message_text.body(node, call)]
    return chain(result, message_text.conversation(proposal.sources))


def _status(proposal: Proposal) -> tuple[str, str, str]:
    if proposal.rejected:
        return "✗", _("rejected"), "muted"
    return {
        "ready": ("✓", "", "keep"),
        "waiting": ("·", _("not written"), "summarise"),
        "writing": ("…", _("writing"), "summarise"),
        "failed": ("!", _("failed"), "drop"),
        "no-gain": ("✗", _("saves nothing"), "muted"),
    }[proposal.state]


def _notes(proposal: Proposal) -> list[tuple[str, str]]:
    notes = [(_("Suggested: {reason}.", reason=localise(proposal.reason)), "tool")] if proposal.reason else []
    summary = proposal.summary
    if proposal.rejected:
        notes.append((_("Rejected: these messages stay as they are. x accepts it again."), "summarise"))
    elif proposal.state == "no-gain":
        notes.append((_("A summary would be no smaller, so these messages stay as they are."), "summarise"))
    elif proposal.problem:
        notes.append((localise(proposal.problem), "drop"))
    if proposal.state in ("waiting", "failed") and not proposal.rejected:
        notes.append((_("r asks for a summary, o uses a digest, e lets you write one, x rejects the change."), "muted"))
    elif summary and proposal.state == "ready":
        authors = {
            USER_WRITER: _("Written by you."),
            DIGEST_WRITER: _("An offline digest of quotes; no model wrote it."),
        }
        notes.append((authors.get(summary.writer) or _("Written by {model}.", model=summary.writer[1]), "muted"))
        if lost := lost_details(proposal.sources, summary.text):
            named = visible(", ".join(lost[:40])) + (f" (+{len(lost) - 40})" if len(lost) > 40 else "")
            notes.append((_("Not in the summary: {details}", details=named), "summarise"))
    if proposal.regenerates and proposal.is_included:
        notes.append((_("DSH adds its current runtime context and workspace instructions again if they go."), "muted"))
    return notes
