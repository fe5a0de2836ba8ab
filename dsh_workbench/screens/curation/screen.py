"""The context by turn: mark what the model should keep."""

from collections.abc import Sequence
from functools import partial

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content
from textual.widgets import Static

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.curation.draft import Draft, Mark
from dsh_workbench.engines.messages import editing
from dsh_workbench.screens.common.session_screen import TABS
from dsh_workbench.screens.curation import draft_text
from dsh_workbench.screens.curation.advising import ADVICE, SUGGEST, AdvisingScreen
from dsh_workbench.screens.curation.draft_text import VIEWS, View
from dsh_workbench.ui.format import term
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.passages import wrapped
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import LineList


class CurationScreen(AdvisingScreen):
    ABOUT = (
        "What the model reads next, turn by turn. Mark a message, a turn or a range, then review. Nothing is written "
        "until you apply, and a call never parts from its results.\n\n"
        "- **summarise** puts a summary in its place, **drop** a short marker\n"
        "- **mask** leaves one line in place of a tool's output, **strip** a reply without its reasoning\n"
        "- **recent** turns are left out of compacting; **fixed** messages always stay\n"
        "- `✎` edited in this draft, `•` changed earlier, `!` patched by dsh-curate"
    )
    AUTO_FOCUS = "TurnList"
    DEFAULT_CSS = "CurationScreen #remarks { height: auto; padding: 0 1; color: $text-muted; }"
    BINDINGS = [
        *TABS,
        Binding("enter", "review", "review", id="curation.review", tooltip="Review the draft, then apply it"),
        SUGGEST,
        Binding("space", "fold", "fold", id="curation.fold", key_display="␣", tooltip="Fold or unfold the turn"),
        Binding("K", "mark('keep')", "keep", id="curation.keep", tooltip="Keep as it is"),
        Binding("S", "mark('summarise')", "summarise", id="curation.summarise", tooltip="Replace with a summary"),
        Binding("D", "mark('drop')", "drop", id="curation.drop", tooltip="Drop, leaving a short marker"),
        Binding("M", "mark('mask')", "mask", id="curation.mask", tooltip="Mask tool output"),
        Binding("e", "edit(False)", "edit", id="curation.edit", tooltip="Edit the message"),
        Binding("E", "edit(True)", "$EDITOR", id="curation.editor", show=False, tooltip="Edit the message in $EDITOR"),
        Binding("v", "range", "range", id="curation.range", tooltip="Start or end a range"),
        Binding("u", "undo", "undo", id="curation.undo", tooltip="Undo the last mark or edit"),
        Binding("ctrl+r", "redo", "redo", id="curation.redo", show=False, tooltip="Redo"),
        Binding("slash", "search", "search", id="curation.search", tooltip="Search the context"),
        Binding("n", "next_match(1)", "next match", id="curation.next-match", show=False, tooltip="Next match"),
        Binding(
            "N", "next_match(-1)", "previous match", id="curation.previous-match", show=False, tooltip="Previous match"
        ),
        Binding(
            "C",
            "compact",
            "compact",
            id="curation.compact",
            tooltip="Compact everything but the recent turns, and review",
        ),
        Binding(
            "c",
            "toggle_compacting",
            "compacting",
            id="curation.compacting",
            show=False,
            tooltip="Summarise unmarked older turns: on or off",
        ),
        Binding(
            "plus,equals_sign", "recent(1)", "more", id="curation.more", show=False, tooltip="Keep one more recent turn"
        ),
        Binding("minus", "recent(-1)", "fewer", id="curation.fewer", show=False, tooltip="Keep one recent turn fewer"),
        Binding("x", "clear", "clear", id="curation.clear", show=False, tooltip="Clear the marks and edits here"),
        Binding("X", "clear_all", "clear all", id="curation.clear-all", show=False, tooltip="Clear the whole draft"),
        Binding(
            "U", "changes", "changes", id="curation.changes", tooltip="See and undo applied changes; restore a backup"
        ),
        Binding("t", "view", "view", id="curation.view", tooltip="Show the Applied, Original or Changes view"),
        Binding("d", "dialogue", "dialogue", id="curation.dialogue", tooltip="Show everything, or dialogue only"),
        Binding(
            "P",
            "make_permanent",
            "permanent",
            id="curation.permanent",
            show=False,
            tooltip="Make a dsh-curate patch permanent",
        ),
        Binding(
            "L",
            "lost_marks",
            "lost marks",
            id="curation.lost-marks",
            show=False,
            tooltip="List the marks that no longer apply",
        ),
        *ADVICE,
        Binding("escape,q", "back", "back", id="curation.back", tooltip="Back out, and in the end to the sessions"),
    ]

    def __init__(self, open_session: OpenSession, wanted: Sequence[int] = ()) -> None:
        super().__init__(open_session)
        self._wanted = wanted
        self._banner = Static(classes="banner")
        self._remarks = Static(id="remarks")
        self._view: View = "applied"
        self._searched: object = None

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield self.meter
        yield self._banner
        yield self._remarks
        yield Container(self.turns, self.pane, classes="split")
        yield self.search
        yield KeyBar()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        needs_draft = action in (
            "review",
            "fold",
            "mark",
            "edit",
            "range",
            "undo",
            "search",
            "compact",
            "view",
            "dialogue",
            "suggest",
            "usage",
        )
        return not (needs_draft and self.open_session.problem and not self.open_session.draft)

    def on_mount(self) -> None:
        if self.open_session.draft is None:
            self.read_log()

    def refresh_view(self) -> None:
        self.show_title("curate")
        draft, problem = self.open_session.draft, self.open_session.problem
        if notices := "\n".join(self._notices()):
            self._banner.update(Content(wrapped(notices, self.app.size.width - 2, self.app.console)))
        self._banner.display = bool(notices)
        if remarks := "\n".join(map(localise, self.open_session.remarks)):
            self._remarks.update(Content(wrapped(remarks, self.app.size.width - 2, self.app.console)))
        self._remarks.display = bool(remarks)
        title = _("Turns · dialogue only") if self.turns.dialogue_only else _("Turns")
        self.turns.set_title(_("Messages, largest first") if self.turns.by_size else title)
        self.pane.border_subtitle = draft_text.view_tabs(self._view)
        if draft is None:
            self.turns.placeholder = f"{localise(problem)}\n\n{_('U lists the backups.')}" if problem else _("Reading…")
            return
        outline, marks = draft.outline, draft.marks
        self.turns.placeholder = _("This session has no messages yet. Talk to it in DSH, and they will appear here.")
        self.turns.border_subtitle = (
            _("compacting all but the last {n}", n=marks.recent_turns) if marks.compacting else ""
        )
        self.turns.show(draft)
        if self._wanted:
            self._show_wanted(draft)
        self.meter.show(outline.total, draft.tokens_after(), outline.session.config.window, outline.breakdown.by_kind)
        if self.search.query_text and self._searched is not outline:
            self._find(draft)
        self._read_current()

    def _notices(self) -> list[str]:
        draft = self.open_session.draft
        if draft is None:
            return []
        session = draft.outline.session
        # While DSH writes, a short last frame is normal.
        flaws = [problem for problem in session.problems if not (self.open_session.held and problem in session.flaws)]
        notices = [localise(refusal) for refusal in (self.open_session.problem, *flaws) if refusal]
        if not session.is_current_format:
            notices.append(_("Format {n} is read-only here: your changes will go to a branch.", n=session.format))
        if self.open_session.log.in_database and not self.open_session.bridged:
            notices.append(_("In DSH's SQLite database: changes go to a branch, or through a live bridge."))
        if queued := self.open_session.queued:
            stale = sum(job.failure is not None for job in queued)
            notices += (
                [_("Queued changes that went stale and were not applied: {n}. U says why.", n=stale)] if stale else []
            )
            waiting = _("Changes queued, and shown here: {n}. U lists them.", n=len(queued) - stale)
            unseen = _("Changes queued until DSH exits, and not shown here: {n}. U lists them.", n=len(queued) - stale)
            notices += (
                [waiting if self.open_session.bridged or self.open_session.log.in_database else unseen]
                if len(queued) > stale
                else []
            )
        if draft.lost:
            notices.append(_("Marks that no longer apply: {n}. Press L to see them.", n=len(draft.lost)))
        return notices

    @on(LineList.Moved)
    def _read_current(self) -> None:
        if (row := self.turns.current) and (draft := self.open_session.draft):
            is_turn = row.turn is not None and row.position is None
            reason = None if row.position is None else draft.reason_for(row.position)
            about = localise(reason) if reason else _("Message")
            self.pane.set_title(_("Turn {n}", n=row.turn.number) if row.turn and is_turn else about)
            text = partial(draft_text.messages, draft, row.positions, self._view, self.turns.dialogue_only)
            self.pane.show((row, self._view), text, self.search.query_text)

    def _show_wanted(self, draft: Draft) -> None:
        """The messages that a search or the doctor sent us to."""
        places, self._wanted = draft.outline.places_of(self._wanted), ()
        self.turns.matches = set(places)
        for position in reversed(places):
            self.turns.reveal(position)
        if not places:
            self.app.inform(_("That message has left the context: a summary or a later change stands for it."))

    def action_mark(self, mark: Mark) -> None:
        self._change(lambda draft: draft.mark(self.turns.selected_positions, mark))

    def action_clear(self) -> None:
        self._change(lambda draft: draft.clear(self.turns.selected_positions))

    def action_clear_all(self) -> None:
        self._change(Draft.clear_all)

    def action_undo(self) -> None:
        self._change(Draft.undo)

    def action_redo(self) -> None:
        self._change(Draft.redo)

    def action_toggle_compacting(self) -> None:
        self._change(lambda draft: draft.set_compacting(not draft.marks.compacting))

    def action_recent(self, more: int) -> None:
        self._change(lambda draft: draft.keep_more_turns(more))

    def action_make_permanent(self) -> None:
        self._change(lambda draft: draft.make_patches_permanent(self.turns.selected_positions))

    @on(LineList.Activated)
    def action_fold(self) -> None:
        self.turns.action_toggle_fold()

    def action_range(self) -> None:
        self.turns.anchor_row = self.turns.cursor if self.turns.anchor_row is None else None
        self.turns.refresh()

    def action_view(self, view: View | None = None) -> None:
        self._view = view or VIEWS[(VIEWS.index(self._view) + 1) % len(VIEWS)]
        self.refresh_view()

    def action_dialogue(self) -> None:
        self.turns.set_dialogue_only(not self.turns.dialogue_only)
        self.refresh_view()

    def action_search(self) -> None:
        self.search.open()

    def on_search_bar_submitted(self) -> None:
        self.turns.focus()
        with self.showing_refusals():
            self._find(self.draft)
            if self.search.query_text:
                self.action_next_match(0)

    def _find(self, draft: Draft) -> None:
        self._searched = draft.outline
        self.search.set_matches(draft.outline.find(self.search.query_text) if self.search.query_text else [])
        self.turns.matches = set(self.search.matches)
        self.turns.refresh()
        self._read_current()

    def action_next_match(self, direction: int) -> None:
        row = self.turns.current
        if not self.search.query_text:
            self.action_search()
        elif row and self.search.matches:
            before_its_messages = row.position is None and direction > 0
            self.turns.reveal(self.search.step(row.positions.start, 0 if before_its_messages else direction))
            self.refresh_view()

    def action_edit(self, externally: bool) -> None:
        from dsh_workbench.screens.common.editor import EditorScreen, Part

        with self.showing_refusals():
            draft = self.draft
            position = draft.outline.editable_in(self.turns.current.positions if self.turns.current else range(0))
            node, before = draft.outline.nodes[position], draft.marks
            blocks = editing.editable_blocks(node)
            kinds = [block["type"] for block in node.content] + ["text"]
            parts = [Part(term(kinds[b]), editing.text_at(node, b), draft.staged_text(position, b)) for b in blocks]

            def stage(texts: Sequence[str]) -> None:
                draft.edit(position, dict(zip(blocks, texts, strict=True)), since=before)
                self.save_draft()

            default = editing.default_block(node)
            first = blocks.index(default) if default in blocks else 0
            self.turns.reveal(position)
            self.app.push_screen(EditorScreen(_("Message #{seq}", seq=node.seq), parts, first, stage, externally))

    def action_compact(self) -> None:
        with self.showing_refusals():
            self.draft.compact()
            self.save_draft()
            self.action_review()

    def action_review(self) -> None:
        from dsh_workbench.screens.curation.review import ReviewScreen

        with self.showing_refusals():
            if not any(self.draft.changes()):
                raise Refusal(
                    Code.EMPTY,
                    phrase("Nothing to review yet."),
                    phrase("Mark with S, D or M, edit with e, or press C."),
                )
            self.app.push_screen(ReviewScreen(self.open_session), self._reviewed)

    def _reviewed(self, applied: bool | None) -> None:
        if applied:
            self.read_log()

    @work
    async def action_lost_marks(self) -> None:
        from dsh_workbench.screens.common.choice import Answer, ChoiceScreen

        with self.showing_refusals():
            if not (lost := self.draft.lost):
                raise Refusal(Code.EMPTY, phrase("Every mark of the draft still applies."))
            lines = "\n".join(f"#{mark.seq} {term(mark.what)}: {mark.text}" for mark in lost)
            question = f"{_('These messages have changed or left the context since you marked them:')}\n\n{lines}"
            answers = [Answer("c", _("Copy the list")), Answer("f", _("Forget these marks"))]
            answer = await self.app.push_screen_wait(ChoiceScreen(_("Marks that no longer apply"), question, answers))
            if answer == "c":
                self.app.copy_to_clipboard(lines.encode("utf-8", "replace").decode())
            elif answer == "f":
                self._change(lambda draft: draft.lost.clear())

    def action_back(self) -> None:
        if self.search.display:
            self.search.close()
            self.on_search_bar_submitted()
        elif self.turns.anchor_row is not None:
            self.action_range()
        elif not self.leave_pane():
            self.app.open(None)
