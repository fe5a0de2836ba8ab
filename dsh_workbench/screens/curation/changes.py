"""A session's applied changes, queued changes and backups, to undo, cancel or restore."""

import asyncio
from functools import partial

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from dsh_workbench.engines.actions.apply import cancel_job, undo_change, undo_to_branch
from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.actions.side_state import restore_with_state
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.log.backups import Backup, Backups
from dsh_workbench.engines.log.change_history import AppliedPlan
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.restore import Loss, loss_from
from dsh_workbench.engines.log.undo import obstacle
from dsh_workbench.engines.plans.queue import Job
from dsh_workbench.screens.common.outcome_text import token_change
from dsh_workbench.screens.common.session_screen import SessionScreen
from dsh_workbench.screens.curation import change_text
from dsh_workbench.screens.curation.applying import show_branch
from dsh_workbench.screens.curation.change_text import Entry
from dsh_workbench.ui.i18n import _
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import Cell, LineList


class ChangesScreen(SessionScreen[None]):
    ABOUT = (
        "What you, DSH and plugins have applied to this session, and the backups taken before each write.\n\n"
        "**Undo** takes one change back and keeps every later turn. **Restore** puts a whole earlier log back, so "
        "later turns go; the log is backed up first."
    )
    AUTO_FOCUS = "LineList"
    BINDINGS = [
        Binding(
            "u,enter",
            "take_back",
            "undo / restore",
            id="changes.undo-restore",
            tooltip="Undo the change, cancel it, or restore the backup",
        ),
        Binding("escape,q,U", "back", "back", id="changes.back", tooltip="Back to the context"),
    ]

    def __init__(self, open_session: OpenSession) -> None:
        super().__init__(open_session)
        self.listing: LineList[Entry] = LineList(self._cells)

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield self.meter
        yield Container(self.listing, self.pane, classes="split")
        yield KeyBar()

    def refresh_view(self) -> None:
        open_session = self.open_session
        self.show_title()
        changes = open_session.session.history.plans if open_session.session else []
        self.listing.placeholder = _(
            "Applied changes and their backups will be listed here, ready to undo. Escape goes back to make one."
        )
        self.listing.set_title(_("Changes and backups"))
        self.listing.set_rows(
            [
                *reversed(open_session.queued),
                *reversed(changes),
                *Backups(open_session.env, open_session.log).newest_first(),
            ]
        )
        if open_session.draft:
            outline = open_session.draft.outline
            self.meter.show(outline.total, outline.total, outline.session.config.window, outline.breakdown.by_kind)

    def _cells(self, entry: Entry) -> list[Cell]:
        return change_text.cells(self.open_session.session, entry, self.open_session.env.now())

    @on(LineList.Moved)
    def _read_current(self) -> None:
        entry = self.listing.current
        self.pane.set_title(_("Details"))
        self.pane.show(
            self.listing.cursor, partial(change_text.details, self.open_session.session, entry) if entry else list
        )

    @on(LineList.Activated)
    @work(group="take-back", exclusive=True)
    async def action_take_back(self) -> None:
        with self.showing_refusals():
            match self.listing.current:
                case AppliedPlan() as change:
                    await self._undo(change)
                case Backup() as backup:
                    await self._restore(backup)
                case Job() as job:
                    await self._cancel(job)

    async def _undo(self, change: AppliedPlan) -> None:
        open_session = self.open_session
        if refusal := obstacle(self.session, change):
            raise refusal
        question = _("{what}\n\nThe original messages come back. Later turns stay.", what=change_text.summary(change))
        yes = _("Yes, in a new branch") if open_session.log.in_database else _("Yes, undo it")
        if not await self.confirm(_("Undo this change?"), question, yes):
            return
        if open_session.log.in_database:  # its rows cannot be rewritten
            show_branch(self, await self.write(partial(undo_to_branch, open_session.env, open_session.log, change.seq)))
        else:
            outcome = await self.write(partial(undo_change, open_session.env, open_session.log, change.seq))
            self.app.inform(_("Undone: {tokens} tokens.", tokens=token_change(outcome)))
            self.read_log()

    async def _restore(self, backup: Backup) -> None:
        open_session = self.open_session
        question = change_text.loss(await asyncio.to_thread(self._loss, backup))
        if await self.confirm(_("Restore this backup?"), question, _("Yes, restore it")):
            await self.write(partial(restore_with_state, open_session.env, open_session.log, backup))
            self.app.inform(_("Restored. The log as it was is now the newest backup."))
            self.read_log()

    def _loss(self, backup: Backup) -> Loss | None:
        try:
            current = read_session(self.open_session.log)
        except Refusal:
            return None
        return loss_from(current, backup)

    async def _cancel(self, job: Job) -> None:
        question = _("It has not been written, and its summaries and edits will be gone.")
        if await self.confirm(_("Remove this queued change?"), question, _("Yes, remove it")):
            await self.write(partial(cancel_job, self.open_session.log, job))
            self.read_log()
