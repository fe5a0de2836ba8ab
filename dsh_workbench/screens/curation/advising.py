"""The curation screen's further keys: advice, bulk marks, pictures, and ways out of the session."""

from collections.abc import Callable
from functools import partial

from textual import work
from textual.binding import Binding

from dsh_workbench.engines.actions.open_session import Desk
from dsh_workbench.engines.curation.draft import Draft
from dsh_workbench.screens.common.session_screen import DeskScreen
from dsh_workbench.screens.curation.turn_list import TurnList
from dsh_workbench.ui.format import count
from dsh_workbench.ui.i18n import _, tell
from dsh_workbench.widgets.search_bar import SearchBar

SUGGEST = Binding("b", "suggest", "suggest", id="curation.suggest", tooltip="Give a budget, and get marks to review")
ADVICE = [
    Binding(
        "B", "bulk", "bulk", id="curation.bulk", show=False, tooltip="Mark in bulk by tool, source, size, age or text"
    ),
    Binding("s", "sort", "sort", id="curation.sort", show=False, tooltip="Sort the messages by size, or back by turn"),
    Binding(
        "i", "pictures", "pictures", id="curation.pictures", tooltip="See what the context is made of, and how it grew"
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


class AdvisingScreen(DeskScreen[None]):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self.turns, self.search = TurnList(), SearchBar()

    def _change(self, change: Callable[[Draft], object]) -> None:
        with self.explaining():
            change(self.draft)
            self.turns.anchor_row = None
            self.refresh_view()
            self.call_after_refresh(self.save_draft)

    @work(group="dialog")
    async def action_suggest(self) -> None:
        from dsh_workbench.screens.curation.forms import budget_form

        with self.explaining():
            if advice := await self.app.push_screen_wait(budget_form(self.draft)):
                self._change(lambda draft: draft.follow(advice.suggestions))
                if advice.shortfall:
                    self.workbench.refuse(advice.shortfall)
                elif advice.suggestions:
                    marked, size = len(advice.suggestions), count(advice.tokens_after)
                    self.workbench.say(
                        _("Marks: {n}, which leave {size} tokens. Enter reviews them; u undoes.", n=marked, size=size)
                    )
                else:
                    self.workbench.say(_("The context is within that budget already."))

    @work(group="dialog")
    async def action_bulk(self) -> None:
        from dsh_workbench.screens.curation.forms import bulk_form

        with self.explaining():
            if marked := await self.app.push_screen_wait(bulk_form(self.draft, self.search.query_text)):
                self.save_draft()
                self.refresh_view()
                self.workbench.say(_("Messages marked: {n}. u undoes.", n=marked))

    def action_sort(self) -> None:
        self.turns.toggle_by_size()
        self.refresh_view()

    @work(group="dialog")
    async def action_pictures(self) -> None:
        from dsh_workbench.screens.curation.usage import PicturesScreen

        if self.desk.draft and (turn := await self.app.push_screen_wait(PicturesScreen(self.desk))):
            self.turns.go_to_turn(turn)
            self.refresh_view()

    @work(group="dialog")
    async def action_redact(self) -> None:
        from dsh_workbench.engines.actions.redaction import ORIGINAL_KEEPS_IT, redact_to_branch
        from dsh_workbench.screens.curation.forms import redact_form

        with self.explaining():
            if text := await self.app.push_screen_wait(redact_form()):
                branch, removed = await self.write(partial(redact_to_branch, self.desk.bench, self.desk.log, text))
                self.workbench.say(f"{_('This is the branch; removed: {n}.', n=removed)} {tell(ORIGINAL_KEEPS_IT)}")
                self.workbench.open(branch.log)

    @work(group="dialog")
    async def action_export(self) -> None:
        from dsh_workbench.screens.curation.forms import export_form

        with self.explaining():
            if path := await self.app.push_screen_wait(export_form(self.draft, self.turns.dialogue_only)):
                self.workbench.say(_("Exported to {path}.", path=str(path)))

    def action_doctor(self) -> None:
        from dsh_workbench.screens.sessions.doctor import DoctorScreen

        self.app.push_screen(DoctorScreen([self.desk.log]))
