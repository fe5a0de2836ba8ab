"""The library of Tavern resources, and which of them this session has."""

import asyncio
from collections import Counter
from functools import partial

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from dsh_workbench.engines.actions import tavern
from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base.paths import typed_path
from dsh_workbench.engines.tavern.attached import Attached, attached_to, set_attached
from dsh_workbench.engines.tavern.library import ResourceLibrary, id_of
from dsh_workbench.engines.tavern.resources import Resource
from dsh_workbench.screens.common.bridge_dialog import manage_bridge
from dsh_workbench.screens.common.form import Field, FormScreen
from dsh_workbench.screens.common.session_screen import SessionScreen
from dsh_workbench.screens.registry import TAB_KEYS
from dsh_workbench.screens.strategies import tavern_text
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import Cell, LineList


class TavernScreen(SessionScreen[None]):
    ABOUT = (
        "SillyTavern presets, character cards, personas and world books. A session has one preset, card and persona, "
        "and any number of books. Attaching gives it its own copy, which the strategy's Tavern rules read."
    )
    AUTO_FOCUS = "LineList"
    BACK_TO = "assembly"
    BINDINGS = [
        *TAB_KEYS,
        Binding(
            "space,enter",
            "toggle_attached",
            "attach",
            id="tavern.attach",
            key_display="␣",
            tooltip="Attach to this session, or detach",
        ),
        Binding("i", "import", "import", id="tavern.import", tooltip="Import a JSON file, or a card as PNG"),
        Binding("n", "persona", "new persona", id="tavern.new-persona", tooltip="Write a persona"),
        Binding("c", "story", "story", id="tavern.story", tooltip="Fill in the interlude story from this card"),
        Binding("r", "greeting", "greeting", id="tavern.greeting", tooltip="Use the attached card's next greeting"),
        Binding(
            "x,delete",
            "remove",
            "delete",
            id="tavern.delete",
            tooltip="Delete from the shelf; sessions keep their copies",
        ),
        Binding("escape,q,t", "back", "back", id="tavern.back", tooltip="Back"),
    ]

    def __init__(self, open_session: OpenSession) -> None:
        super().__init__(open_session)
        self._library, self._attached = ResourceLibrary(open_session.env), Attached()
        self._labels: dict[int, str] = {}
        self.listing: LineList[Resource] = LineList(self._cells)

    def compose(self) -> ComposeResult:
        yield from (self.title_bar, Container(self.listing, self.pane, classes="split"), KeyBar())

    def on_mount(self) -> None:
        self._read_library()

    @work(exclusive=True, group="library")
    async def _read_library(self, wanted: Resource | None = None) -> None:
        resources, problems = await asyncio.to_thread(self._library.read)
        for problem in problems:
            self.app.refuse(problem)
        with self.showing_refusals():
            self._attached = attached_to(self.session)
        rows = tavern.listed(resources, self._attached)
        names = Counter(resource.name for resource in rows)
        self._labels = {id(resource): id_of(resource) for resource in rows if names[resource.name] > 1}
        self.listing.set_rows(rows, rows.index(wanted) if wanted in rows else None)

    def refresh_view(self) -> None:
        self.show_title()
        self.listing.set_title(self.heading)
        self.listing.placeholder = _("Press i to import a SillyTavern preset, character card, persona or world book.")
        self._read_current()

    def _cells(self, resource: Resource) -> list[Cell]:
        return tavern_text.resource_cells(
            resource, resource in self._attached.resources, self._labels.get(id(resource), "")
        )

    @on(LineList.Moved)
    def _read_current(self) -> None:
        resource = self.listing.current
        greeting = self._attached.greeting if resource == self._attached.card else 0
        self.pane.set_title(resource.name if resource else _("Details"))
        self.pane.show(
            self.listing.cursor, partial(tavern_text.resource_details, resource, greeting) if resource else list
        )

    @on(LineList.Activated)
    @work(group="dialog")
    async def action_toggle_attached(self) -> None:
        session, strategy_draft = self.session, self.open_session.strategy_draft
        with self.showing_refusals():
            resource = self.listing.current
            if resource is None:
                return
            if resource in self._attached.resources:
                await self.write(partial(tavern.detach, self.open_session.env, session, resource))
                self._read_library(resource)
                return
            was_in_force = strategy_draft.is_in_force and not strategy_draft.is_unsaved
            news = await self.write(partial(tavern.attach, self.open_session.env, session, resource))
            self.app.inform(localise(news))
            strategy_draft.reload_applied(session)
            self._read_library(resource)
            if was_in_force and not strategy_draft.is_in_force:
                strategy_draft.open_applied()
                await manage_bridge(self, only_if_needed=True)

    @work(group="dialog")
    async def action_import(self) -> None:
        field = Field("path", _("File"), hint=_("such as {example}", example="~/Downloads/card.png"))
        form = FormScreen(_("Import"), [field], lambda path: self._library.import_files([typed_path(path)]))
        if imported := await self.app.push_screen_wait(form):
            self._read_library(imported[0])

    @work(group="dialog")
    async def action_persona(self) -> None:
        fields = [Field("name", _("Name")), Field("description", _("Description"), multiline=True)]
        form = FormScreen(_("Who you are in the story"), fields, self._library.add_persona)
        if persona := await self.app.push_screen_wait(form):
            self._read_library(persona)

    @work(group="dialog")
    async def action_story(self) -> None:
        with self.showing_refusals():
            card = tavern.require_card(self.listing.current)
            question = _("The card replaces the story's name, profile, speech, setting and starting point.")
            if await self.confirm(card.name, question, _("Yes, fill it in")):
                await self.write(partial(tavern.fill_story, self.open_session.env, self.session, card))
                self.action_tab("interlude")

    def action_greeting(self) -> None:
        with self.showing_refusals():
            card = tavern.require_card(self._attached.card)
            attached = self._attached.with_next_greeting()
            set_attached(self.session, attached)
            self.app.inform(
                _(
                    "Greeting {n} of {total}. Only an advanced strategy sends it.",
                    n=attached.greeting + 1,
                    total=len(card.greetings),
                )
            )
            self._read_library(card)

    @work(group="dialog")
    async def action_remove(self) -> None:
        with self.showing_refusals():
            if resource := self.listing.current:
                question = _("It leaves the shelf. Sessions keep their copies.")
                if await self.confirm(resource.name, question, _("Yes, delete it")):
                    self._library.remove(resource)
                    self._read_library()
