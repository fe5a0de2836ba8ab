"""The forms of the curation screen."""

from pathlib import Path
from typing import Any

from textual.widgets import Input

from dsh_workbench.engines.actions.redaction import Redactor
from dsh_workbench.engines.base.files import file_name_for
from dsh_workbench.engines.curation.advice import Advice, advise, parse_budget
from dsh_workbench.engines.curation.bulk import Criteria
from dsh_workbench.engines.curation.draft import Draft, Mark
from dsh_workbench.engines.log.markdown_export import export_markdown
from dsh_workbench.engines.log.session import Session
from dsh_workbench.screens.common.form import Field, FormScreen, switch
from dsh_workbench.ui.format import term
from dsh_workbench.ui.i18n import _


def budget_form(draft: Draft) -> FormScreen[Advice]:
    def accept(budget: str) -> Advice:
        return advise(draft, parse_budget(budget, draft.outline.total, draft.outline.session.config.window))

    about = _("A share such as 60%, a count such as 120k, or “fit” for this model's window. You get marks to review.")
    return FormScreen(_("Suggest what to cut"), [Field("budget", _("Budget"), "60%")], accept, about)


def bulk_form(draft: Draft, query: str) -> FormScreen[int]:
    """Dismisses with how many messages were marked."""
    outline = draft.outline
    anything = (_("any"), None)
    sources = dict.fromkeys(node.source for node in outline.nodes if node.role != "system")
    fields = [
        Field("mark", _("Mark as"), "mask", [(term(mark), mark) for mark in ("mask", "drop", "summarise", "keep")]),
        Field(
            "tool",
            _("Output of"),
            None,
            [anything, *((name, name) for name, _tokens in outline.breakdown.by_tool.most_common())],
        ),
        Field("source", _("Source"), None, [anything, *((source, source) for source in sources)]),
        Field("least_tokens", _("At least, tokens")),
        Field("older_than_turns", _("Older than, turns"), draft.marks.recent_turns),
        Field("text", _("Holding the text"), query),
    ]

    def accept(mark: Mark, **typed: Any) -> int:
        positions = Criteria.typed(**typed).select(outline)
        if mark == "mask":
            positions = [position for position in positions if outline.nodes[position].role == "tool"]
        draft.mark(positions, mark)
        return len(positions)

    return FormScreen(_("Mark in bulk"), fields, accept)


class _PasswordForm(FormScreen[str]):
    def on_mount(self) -> None:
        self.query_one(Input).password = True


def redact_form() -> FormScreen[str]:
    def accept(text: str) -> str:
        Redactor(text)  # refuses a blank one while the form is still open
        return text

    about = _("Makes a branch with every occurrence removed. This session and its backups still hold the text.")
    return _PasswordForm(_("Redact"), [Field("text", _("Text to remove"))], accept, about)


def export_form(session: Session, dialogue_only: bool) -> FormScreen[Path]:
    fields = [
        Field("path", _("File"), file_name_for(session.title or session.id, ".md")),
        switch("dialogue_only", _("Dialogue only"), dialogue_only),
    ]

    def accept(path: str, dialogue_only: bool) -> Path:
        return export_markdown(session, dialogue_only, path)

    return FormScreen(_("Export as Markdown"), fields, accept)
