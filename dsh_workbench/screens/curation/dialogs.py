"""The dialogs that the curation screen opens. Those that wait for an answer must run in a worker."""

from collections.abc import Sequence
from functools import partial

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.messages import editing
from dsh_workbench.screens.common.choice import Answer, ChoiceScreen
from dsh_workbench.screens.common.editor import EditorScreen, Part
from dsh_workbench.screens.common.session_screen import SessionScreen
from dsh_workbench.ui.format import count, term
from dsh_workbench.ui.i18n import _, localise


def edit_message(screen: SessionScreen[None], position: int, externally: bool) -> None:
    draft = screen.draft
    node, marks_before = draft.outline.nodes[position], draft.marks
    blocks = editing.editable_blocks(node)
    kinds = [block["type"] for block in node.content] + ["text"]
    parts = [Part(term(kinds[b]), editing.text_at(node, b), draft.staged_text(position, b)) for b in blocks]

    def on_change(texts: Sequence[str]) -> None:
        draft.edit(position, dict(zip(blocks, texts, strict=True)), since=marks_before)
        screen.save_draft()

    default = editing.default_block(node)
    first = blocks.index(default) if default in blocks else 0
    screen.app.push_screen(EditorScreen(_("Message #{seq}", seq=node.seq), parts, first, on_change, externally))


async def suggest_marks(screen: SessionScreen[None]) -> bool:
    """Asks for a budget and marks the draft to meet it. Returns False if the user cancels."""
    from dsh_workbench.screens.curation.forms import budget_form  # 6 ms

    advice = await screen.app.push_screen_wait(budget_form(screen.draft))
    if not advice:
        return False
    screen.draft.follow(advice.suggestions)
    if advice.shortfall:
        screen.app.refuse(advice.shortfall)
    elif advice.suggestions:
        marked, size = len(advice.suggestions), count(advice.tokens_after)
        screen.app.inform(
            _("Marks: {n}, which leave {size} tokens. Enter reviews them; u undoes.", n=marked, size=size)
        )
    else:
        screen.app.inform(_("The context is within that budget already."))
    return True


async def mark_in_bulk(screen: SessionScreen[None], query: str) -> None:
    from dsh_workbench.screens.curation.forms import bulk_form  # 6 ms

    if marked := await screen.app.push_screen_wait(bulk_form(screen.draft, query)):
        screen.save_draft()
        screen.refresh_view()
        screen.app.inform(_("Messages marked: {n}. u undoes.", n=marked))


async def redact(screen: SessionScreen[None]) -> None:
    from dsh_workbench.engines.actions.redaction import ORIGINAL_KEEPS_IT, redact_to_branch  # 6 ms, with the forms
    from dsh_workbench.screens.curation.forms import redact_form

    open_session = screen.open_session
    if text := await screen.app.push_screen_wait(redact_form()):
        branch, removed = await screen.write(partial(redact_to_branch, open_session.env, open_session.log, text))
        screen.app.inform(f"{_('This is the branch; removed: {n}.', n=removed)} {localise(ORIGINAL_KEEPS_IT)}")
        screen.app.open(branch.log)


async def export(screen: SessionScreen[None], dialogue_only: bool) -> None:
    from dsh_workbench.screens.curation.forms import export_form  # 6 ms

    if path := await screen.app.push_screen_wait(export_form(screen.session, dialogue_only)):
        screen.app.inform(_("Exported to {path}.", path=str(path)))


async def show_lost_marks(screen: SessionScreen[None]) -> bool:
    """Lists the marks that no longer apply. Returns whether the user chose to forget them."""
    lost = screen.draft.lost
    if not lost:
        raise Refusal(Code.EMPTY, phrase("Every mark of the draft still applies."))
    lines = "\n".join(f"#{mark.seq} {term(mark.what)}: {mark.text}" for mark in lost)
    question = f"{_('These messages have changed or left the context since you marked them:')}\n\n{lines}"
    answers = [Answer("c", _("Copy the list")), Answer("f", _("Forget these marks"))]
    answer = await screen.app.push_screen_wait(ChoiceScreen(_("Marks that no longer apply"), question, answers))
    if answer == "c":
        screen.app.copy_to_clipboard(lines.encode("utf-8", "replace").decode())
    return answer == "f"
