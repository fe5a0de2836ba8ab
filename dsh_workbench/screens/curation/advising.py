"""The curation screen's further keys: advice, bulk marks, pictures, and ways out of the session."""

from collections.abc import Callable
from functools import partial

from textual import work
from textual.binding import Binding

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.curation.draft import Draft
from dsh_workbench.screens.common.session_screen import SessionScreen
from dsh_workbench.screens.curation.turn_list import TurnList
from dsh_workbench.ui.format import count
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.widgets.search_bar import SearchBar

SUGGEST = Binding("b", "suggest", "suggest", id="curation.suggest", tooltip="Give a budget, and get marks to review")
ADVICE = [
    Binding(
        "B", "bulk", "bulk", id="curation.bulk", show=False, tooltip="Mark in bulk by tool, source, size, age or text"
    ),
    Binding("s", "sort", "sort", id="curation.sort", show=False, tooltip="Sort the messages by size, or back by turn"),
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
    Binding("f5", "doctor", "doctor", id="curation.doctor", show=False, tooltip="Examine this session, and repair it"),
]


class AdvisingScreen(SessionScreen[None]):
    def __init__(self, open_session: OpenSession) -> None:
        super().__init__(open_session)
        self.turns, self.search = TurnList(), SearchBar()

    def _change(self, change: Callable[[Draft], object]) -> None:
        with self.showing_refusals():
            change(self.draft)
            self.turns.anchor_row = None
            self.refresh_view()
            self.call_after_refresh(self.save_draft)

    @work(group="dialog")
    async def action_suggest(self) -> None:
        from dsh_workbench.screens.curation.forms import budget_form

        with self.showing_refusals():
            if advice := await self.app.push_screen_wait(budget_form(self.draft)):
                self._change(lambda draft: draft.follow(advice.suggestions))
                if advice.shortfall:
                    self.app.refuse(advice.shortfall)
                elif advice.suggestions:
                    marked, size = len(advice.suggestions), count(advice.tokens_after)
                    self.app.inform(
                        _("Marks: {n}, which leave {size} tokens. Enter reviews them; u undoes.", n=marked, size=size)
                    )
                else:
                    self.app.inform(_("The context is within that budget already."))

    @work(group="dialog")
    async def action_bulk(self) -> None:
        from dsh_workbench.screens.curation.forms import bulk_form

        with self.showing_refusals():
            if marked := await self.app.push_screen_wait(bulk_form(self.draft, self.search.query_text)):
                self.save_draft()
                self.refresh_view()
                self.app.inform(_("Messages marked: {n}. u undoes.", n=marked))

    def action_sort(self) -> None:
        self.turns.toggle_by_size()
        self.refresh_view()

    @work(group="dialog")
    async def action_usage(self) -> None:
        from dsh_workbench.screens.curation.usage import UsageScreen

        if self.open_session.draft and (turn := await self.app.push_screen_wait(UsageScreen(self.open_session))):
            self.turns.go_to_turn(turn)
            self.refresh_view()

    @work(group="dialog")
    async def action_redact(self) -> None:
        from dsh_workbench.engines.actions.redaction import ORIGINAL_KEEPS_IT, redact_to_branch
        from dsh_workbench.screens.curation.forms import redact_form

        with self.showing_refusals():
            if text := await self.app.push_screen_wait(redact_form()):
                branch, removed = await self.write(
                    partial(redact_to_branch, self.open_session.env, self.open_session.log, text)
                )
                self.app.inform(f"{_('This is the branch; removed: {n}.', n=removed)} {localise(ORIGINAL_KEEPS_IT)}")
                self.app.open(branch.log)

    @work(group="dialog")
    async def action_export(self) -> None:
        from dsh_workbench.screens.curation.forms import export_form

        with self.showing_refusals():
            if path := await self.app.push_screen_wait(export_form(self.draft, self.turns.dialogue_only)):
                self.app.inform(_("Exported to {path}.", path=str(path)))

    def action_doctor(self) -> None:
        from dsh_workbench.screens.sessions.doctor import DoctorScreen

        self.app.push_screen(DoctorScreen([self.open_session.log]))
