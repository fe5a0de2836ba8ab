"""Applied changes, queued plans and backups as list rows and as passages."""

from dsh_workbench.engines.log.backups import Backup
from dsh_workbench.engines.log.change_history import WORKBENCH, AppliedPlan
from dsh_workbench.engines.log.restore import Loss
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.log.undo import obstacle
from dsh_workbench.engines.messages.describe import calls_by_result, one_line
from dsh_workbench.engines.messages.placeholders import unframed_summary
from dsh_workbench.engines.plans.changes import Edit, Summarise
from dsh_workbench.engines.plans.queue import Job
from dsh_workbench.ui import message_text, passages
from dsh_workbench.ui.format import age, before_after, moment, size, term
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.passages import GAP, Passage, line
from dsh_workbench.widgets.line_list import Cell

Entry = Job | AppliedPlan | Backup
_LOST_PROMPTS_SHOWN = 20


def summary(entry: Entry) -> str:
    if isinstance(entry, Backup):
        moments = {"undo": _("before an undo"), "restore": _("before a restore")}
        return f"{moments.get(entry.before) or _('before a change')} · {size(entry.size)}"
    return ", ".join(term(effect) + (f" ×{n}" if n > 1 else "") for effect, n in entry.effects.items())


def cells(session: Session | None, entry: Entry, now: int) -> list[Cell]:
    name, state = "", Cell("")
    if isinstance(entry, Backup):
        label = Cell(_("backup"), "tool", 11)
    elif isinstance(entry, Job):
        label = Cell(_("queued"), "summarise", 11)
        state = Cell(_("stale"), "drop") if entry.failure else Cell(_("waiting"), "summarise")
    else:
        name = f"#{entry.seq} "
        if entry.author == WORKBENCH:
            label = Cell(_("you"), "prompt", 11)
        else:
            label = Cell(entry.author.removeprefix("dsh-"), "reply", 11)
        if entry.undone:
            state = Cell(_("undone"), "muted")
        elif session and obstacle(session, entry):
            state = Cell(_("built on"), "muted")
        elif entry.tokens:
            state = Cell(before_after(*entry.tokens), "keep")
    text = Cell(summary(entry), "muted" if isinstance(entry, AppliedPlan) and entry.undone else "", 0)
    return [
        label,
        Cell(f" {name}", "muted"),
        text,
        Cell(" "),
        state,
        Cell(age(entry.time, now), "muted", 12, right=True),
    ]


def details(session: Session | None, entry: Entry) -> list[Passage]:
    title = line((summary(entry), "strong"), (f"  {moment(entry.time)}", "muted"))
    if isinstance(entry, Backup):
        hint = _("A whole copy of the log. u restores it, after saying what would be lost.")
        return [title, line((hint, "")), GAP, line((str(entry.path), "muted"))]
    if isinstance(entry, Job):
        waiting = _("It is not in the log yet; a live bridge already applies it to each request. u cancels it.")
        result = [title, line((localise(entry.failure), "drop") if entry.failure else (waiting, "summarise"))]
        if entry.undoes is not None:
            result += [GAP, line((_("Undoes change {seq}.", seq=entry.undoes), ""))]
        for change in entry.plan.changes:
            result += [GAP, _item(change.effect, change.first, change.last)]
            if isinstance(change, Edit | Summarise) and change.text:
                result += passages.plain(change.text)
        return result
    return [title, *_change_details(session, entry)] if session else [title]


def _change_details(session: Session, change: AppliedPlan) -> list[Passage]:
    refusal = obstacle(session, change)
    result = [line((localise(refusal), "summarise") if refusal else (_("u undoes it; later turns stay."), "keep"))]
    calls = calls_by_result(session.context)
    for item in change.items:
        result += [
            GAP,
            _item(item.effect, item.first, item.last, _("{n} messages", n=item.messages) if item.messages > 1 else ""),
        ]
        node = None if change.undone else session.surface.get(item.seq)
        if item.text:
            result += passages.markdown(unframed_summary(item.text))
        elif node and node.original:
            result.append(message_text.heading(node, calls.get(node.seq)))
            if item.effect in ("edit", "hide"):
                result += message_text.changes(node.original, node.content)
    return result


def _item(effect: str, first: int, last: int, note: str = "") -> Passage:
    span = f"#{first}" if first == last else f"#{first}–{last}"
    return line(
        (term(effect), effect if effect in ("drop", "summarise", "mask") else "edit"),
        (f"  {span}  {note}", "muted"),
    )


def loss(lost: Loss | None) -> str:
    """What restoring would lose; None when the current log cannot be read."""
    safety = _("The log as it is now is backed up first, so this can be reversed.")
    if lost is None:
        return f"{_('The log cannot be read, so everything since the backup counts as lost.')}\n\n{safety}"
    counts = _("Messages lost: {messages}. Changes lost: {changes}.", messages=lost.messages, changes=lost.changes)
    prompts = [f"  › {one_line(prompt, 60)}" for prompt in lost.prompts[:_LOST_PROMPTS_SHOWN]]
    return "\n".join([counts, *prompts, "", safety])
