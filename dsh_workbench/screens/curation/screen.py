"""The context by turn: mark what the model should keep."""

from collections.abc import Callable, Sequence
from functools import partial

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.reactive import var

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.curation.draft import Draft, Mark
from dsh_workbench.screens.common.session_screen import SessionScreen
from dsh_workbench.screens.curation import dialogs, draft_text
from dsh_workbench.screens.curation.draft_text import VIEWS, View
from dsh_workbench.screens.curation.notices import Notices, warnings_about
from dsh_workbench.screens.curation.turn_list import TurnList
from dsh_workbench.screens.registry import TAB_KEYS, make_screen
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import LineList
from dsh_workbench.widgets.search_bar import SearchBar

_NEEDS_DRAFT = {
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
}


class CurationScreen(SessionScreen[None]):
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
        *TAB_KEYS,
        Binding("enter", "review", "review", id="curation.review", tooltip="Review the draft, then apply it"),
        Binding("b", "suggest", "suggest", id="curation.suggest", tooltip="Give a budget, and get marks to review"),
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
        Binding(
            "B",
            "bulk",
            "bulk",
            id="curation.bulk",
            show=False,
            tooltip="Mark in bulk by tool, source, size, age or text",
        ),
        Binding(
            "s", "sort", "sort", id="curation.sort", show=False, tooltip="Sort the messages by size, or back by turn"
        ),
        Binding(
            "i", "usage", "pictures", id="curation.pictures", tooltip="See what the context is made of, and how it grew"
        ),
        Binding(
            "R",
            "redact",
            "redact",
            id="curation.redact",
            show=False,
            tooltip="Branch with every occurrence of a text removed",
        ),
        Binding("w", "export", "export", id="curation.export", show=False, tooltip="Export the context as Markdown"),
        Binding(
            "f5", "doctor", "doctor", id="curation.doctor", show=False, tooltip="Examine this session, and repair it"
        ),
        Binding("escape,q", "back", "back", id="curation.back", tooltip="Back out, and in the end to the sessions"),
    ]

    view: var[View] = var[View]("applied", init=False)

    def __init__(self, open_session: OpenSession, seqs: Sequence[int] = ()) -> None:
        super().__init__(open_session)
        self.turns, self.search = TurnList(), SearchBar()
        self._banner = Notices(classes="banner")
        self._remarks = Notices(id="remarks")
        self._seqs_to_reveal = seqs
        self._searched_outline: object = None

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield self.meter
        yield self._banner
        yield self._remarks
        yield Container(self.turns, self.pane, classes="split")
        yield self.search
        yield KeyBar()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        is_unreadable = self.open_session.problem and not self.open_session.draft
        return not (is_unreadable and action in _NEEDS_DRAFT)

    def on_mount(self) -> None:
        if self.open_session.draft is None:
            self.read_log()

    def refresh_view(self) -> None:
        self.show_title()
        draft, problem = self.open_session.draft, self.open_session.problem
        self._banner.show(warnings_about(self.open_session))
        self._remarks.show(map(localise, self.open_session.remarks))
        self.turns.update_title()
        self.pane.border_subtitle = draft_text.view_tabs(self.view)
        if draft is None:
            self.turns.placeholder = f"{localise(problem)}\n\n{_('U lists the backups.')}" if problem else _("Reading…")
            return
        outline, marks = draft.outline, draft.marks
        self.turns.placeholder = _("This session has no messages yet. Talk to it in DSH, and they will appear here.")
        self.turns.border_subtitle = (
            _("compacting all but the last {n}", n=marks.recent_turns) if marks.compacting else ""
        )
        self.turns.show(draft)
        if self._seqs_to_reveal:
            self._reveal_seqs(draft)
        self.meter.show(outline.total, draft.tokens_after(), outline.session.config.window, outline.breakdown.by_kind)
        if self.search.query_text and self._searched_outline is not outline:
            self._find(draft)
        self._read_current()

    def watch_view(self, view: View) -> None:
        self.pane.border_subtitle = draft_text.view_tabs(view)
        self._read_current()

    @on(LineList.Moved)
    def _read_current(self) -> None:
        row, draft = self.turns.current, self.open_session.draft
        if not row or not draft:
            return
        reason = None if row.position is None else draft.reason_for(row.position)
        if row.turn and row.position is None:
            self.pane.set_title(_("Turn {n}", n=row.turn.number))
        else:
            self.pane.set_title(localise(reason) if reason else _("Message"))
        text = partial(draft_text.messages, draft, row.positions, self.view, self.turns.dialogue_only)
        self.pane.show((row, self.view), text, self.search.query_text)

    def _reveal_seqs(self, draft: Draft) -> None:
        """Unfolds and highlights the messages that a search or the doctor pointed to."""
        places = draft.outline.positions_of(self._seqs_to_reveal)
        self._seqs_to_reveal = ()
        self.turns.matches = set(places)
        for position in reversed(places):
            self.turns.reveal(position)
        if not places:
            self.app.inform(_("That message has left the context: a summary or a later change stands for it."))

    def _change(self, change: Callable[[Draft], object]) -> None:
        with self.showing_refusals():
            change(self.draft)
            self._draft_changed()

    def _draft_changed(self) -> None:
        self.turns.anchor_row = None
        self.refresh_view()
        self.call_after_refresh(self.save_draft)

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

    def action_view(self, view: View | None = None) -> None:
        self.view = view or VIEWS[(VIEWS.index(self.view) + 1) % len(VIEWS)]

    def action_dialogue(self) -> None:
        self.turns.dialogue_only = not self.turns.dialogue_only

    def action_sort(self) -> None:
        self.turns.by_size = not self.turns.by_size

    def action_search(self) -> None:
        self.search.open()

    def on_search_bar_submitted(self) -> None:
        self.turns.focus()
        with self.showing_refusals():
            self._find(self.draft)
            if self.search.query_text:
                self.action_next_match(0)

    def _find(self, draft: Draft) -> None:
        self._searched_outline = draft.outline
        self.search.set_matches(draft.outline.find(self.search.query_text) if self.search.query_text else [])
        self.turns.matches = set(self.search.matches)
        self._read_current()

    def action_next_match(self, direction: int) -> None:
        row = self.turns.current
        if not self.search.query_text:
            self.action_search()
        elif row and self.search.matches:
            before_its_messages = row.position is None and direction > 0
            self.turns.reveal(self.search.step(row.positions.start, 0 if before_its_messages else direction))

    def action_edit(self, externally: bool) -> None:
        with self.showing_refusals():
            row = self.turns.current
            position = self.draft.outline.editable_in(row.positions if row else range(0))
            self.turns.reveal(position)
            dialogs.edit_message(self, position, externally)

    def action_compact(self) -> None:
        with self.showing_refusals():
            self.draft.compact()
            self.save_draft()
            self.action_review()

    def action_review(self) -> None:
        with self.showing_refusals():
            if not any(self.draft.changes()):
                raise Refusal(
                    Code.EMPTY,
                    phrase("Nothing to review yet."),
                    phrase("Mark with S, D or M, edit with e, or press C."),
                )
            self.app.push_screen(make_screen("review", self.open_session), self._reviewed)

    def _reviewed(self, applied: bool | None) -> None:
        if applied:
            self.read_log()

    @work
    async def action_lost_marks(self) -> None:
        with self.showing_refusals():
            if await dialogs.show_lost_marks(self):
                self._change(lambda draft: draft.lost.clear())

    @work(group="dialog")
    async def action_suggest(self) -> None:
        with self.showing_refusals():
            if await dialogs.suggest_marks(self):
                self._draft_changed()

    @work(group="dialog")
    async def action_bulk(self) -> None:
        with self.showing_refusals():
            await dialogs.mark_in_bulk(self, self.search.query_text)

    @work(group="dialog")
    async def action_redact(self) -> None:
        with self.showing_refusals():
            await dialogs.redact(self)

    @work(group="dialog")
    async def action_export(self) -> None:
        with self.showing_refusals():
            await dialogs.export(self, self.turns.dialogue_only)

    @work(group="dialog")
    async def action_usage(self) -> None:
        if not self.open_session.draft:
            return
        if turn := await self.app.push_screen_wait(make_screen("usage", self.open_session)):
            self.turns.go_to_turn(turn)

    def action_doctor(self) -> None:
        self.app.push_screen(make_screen("doctor", [self.open_session.log]))

    def action_back(self) -> None:
        if self.search.display:
            self.search.close()
            self.on_search_bar_submitted()
        elif self.turns.anchor_row is not None:
            self.action_range()
        else:
            super().action_back()

    def leave_screen(self) -> None:
        self.app.open(None)
