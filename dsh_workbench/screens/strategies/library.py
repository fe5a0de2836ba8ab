"""The strategy library, and which strategy is in force on the open session."""

from functools import partial
from pathlib import Path

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content

from dsh_workbench.engines.actions import strategies
from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.assembly.applied import Applied, set_applied
from dsh_workbench.engines.assembly.builtins import DEFAULT
from dsh_workbench.engines.assembly.library import Library, Saved
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.paths import typed_path
from dsh_workbench.engines.strategy.format import read_strategy
from dsh_workbench.screens.common.base import WIDE, SplitScreen
from dsh_workbench.screens.common.bridge_dialog import manage_bridge
from dsh_workbench.screens.common.choice import Answer, ChoiceScreen
from dsh_workbench.screens.common.form import Field, FormScreen
from dsh_workbench.screens.common.session_title import session_title
from dsh_workbench.screens.registry import TAB_KEYS, entry_of
from dsh_workbench.screens.strategies import strategy_text
from dsh_workbench.screens.strategies.strategy_text import Entry
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import LineList

_NEEDS_SESSION = ("open", "apply", "off", "tab")


class StrategiesScreen(SplitScreen[None]):
    ABOUT = (
        "A strategy says how each request is put together. **Saving** changes the library. **Applying** stores a "
        "snapshot for this session alone, which its later forks and subagents inherit; there is no global default.\n\n"
        "Built-ins are read-only: editing one saves a copy."
    )
    AUTO_FOCUS = "LineList"
    BINDINGS = [
        *TAB_KEYS,
        Binding("enter,e", "open", "edit", id="strategies.edit", tooltip="Open the strategy in Assembly"),
        Binding("a", "apply", "apply", id="strategies.apply", tooltip="Apply the strategy to this session"),
        Binding("o", "off", "turn off", id="strategies.turn-off", tooltip="Turn this session's strategy off"),
        Binding("n", "create(False)", "new", id="strategies.new", tooltip="Create a strategy"),
        Binding("c", "create(True)", "copy", id="strategies.copy", tooltip="Copy the strategy"),
        Binding("r", "rename", "rename", id="strategies.rename", tooltip="Rename the strategy"),
        Binding("x,delete", "delete", "delete", id="strategies.delete", tooltip="Delete the strategy"),
        Binding("i", "import", "import", id="strategies.import", tooltip="Import a JSON or YAML file"),
        Binding("w", "export", "export", id="strategies.export", tooltip="Export to a JSON file"),
        Binding(
            "N",
            "start_session",
            "new session",
            id="strategies.new-session",
            tooltip="Start a session with this strategy in force",
        ),
        Binding(
            "I",
            "import_plugin",
            "import all",
            id="strategies.import-all",
            show=False,
            tooltip="Import dsh-prompt-assembler's library and choices",
        ),
        Binding("B", "bridge", "bridge", id="strategies.bridge", tooltip="Install, check or remove the bridge"),
        Binding("escape,q", "back", "back", id="strategies.back", tooltip="Back"),
    ]

    def __init__(self, open_session: OpenSession | None = None) -> None:
        super().__init__()
        self.open_session = open_session
        self.library = open_session.strategy_draft.library if open_session else Library(self.app.env)
        self.listing: LineList[Entry] = LineList(lambda entry: strategy_text.cells(entry, self._applied))

    @property
    def _applied(self) -> Applied | None:
        return self.open_session.strategy_draft.applied if self.open_session else None

    @property
    def _chosen(self) -> Saved:
        entry = self.listing.current
        if isinstance(entry, Refusal):
            raise entry
        return entry or Saved("", DEFAULT)

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield Container(self.listing, self.pane, classes="split")
        yield KeyBar()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if self.open_session is None and action in _NEEDS_SESSION:
            return False
        return super().check_action(action, parameters)

    def refresh_view(self, select: Saved | None = None) -> None:
        if self.open_session and self.open_session.session:
            self.open_session.strategy_draft.reload_applied(self.open_session.session)
            self.title_bar.show(*session_title(self.open_session, entry_of(type(self)), self.app.size.width >= WIDE))
        else:
            self.title_bar.show("dsh-workbench", [self.heading])
        saved, problems = self.library.read()
        applied = self._applied
        if applied and all(entry.id != applied.library_id for entry in saved):
            saved.insert(0, Saved(applied.library_id or "", applied.strategy))
        wanted = None
        if select:
            wanted = select.id
        elif applied and not self.listing.rows:  # the cursor starts on the strategy in force
            wanted = applied.library_id
        self.listing.set_title(_("Library"))
        self.listing.border_subtitle = Content(strategy_text.in_force(applied)) if self.open_session else None
        self.listing.set_rows(
            [*saved, *problems], next((i for i, entry in enumerate(saved) if entry.id == wanted), None)
        )

    @on(LineList.Moved)
    def _read_current(self) -> None:
        if entry := self.listing.current:
            self.pane.set_title(_("Strategy"))
            self.pane.show(self.listing.cursor, partial(strategy_text.details, entry, self._applied))

    @on(LineList.Activated)
    @work(group="dialog")
    async def action_open(self) -> None:
        with self.showing_refusals():
            await self._edit(self._chosen)

    async def _edit(self, saved: Saved) -> None:
        if not self.open_session:
            raise Refusal(
                Code.NO_SESSION,
                phrase("A strategy is edited beside a session's request."),
                phrase("Open a session, or press N."),
            )
        strategy_draft = self.open_session.strategy_draft
        if strategy_draft.is_unsaved and strategy_draft.opened.id != saved.id:
            question = _("“{name}” has unsaved changes.", name=strategy_draft.strategy.name)
            answers = [Answer("s", _("Save them first")), Answer("d", _("Discard them"))]
            answer = await self.app.push_screen_wait(ChoiceScreen(_("Unsaved changes"), question, answers))
            if answer is None:
                return
            if answer == "s":
                strategy_draft.save()
        if not strategy_draft.is_unsaved or strategy_draft.opened.id != saved.id:
            strategy_draft.open(saved)
            strategy_draft.save_draft()
        self.app.show_tab(self.open_session, "assembly")

    @work(group="dialog")
    async def action_apply(self) -> None:
        with self.showing_refusals():
            if self.open_session and (session := self.open_session.session):
                saved = self._chosen
                await self.write(partial(strategies.apply_strategy, self.open_session.env, session, saved))
                if not self.open_session.strategy_draft.is_unsaved:
                    self.open_session.strategy_draft.open(saved)
                self.refresh_view(saved)
                self.app.inform(_("“{name}” is applied to this session.", name=saved.strategy.name))
                await manage_bridge(self, only_if_needed=True)

    def action_off(self) -> None:
        with self.showing_refusals():
            if self.open_session and self.open_session.session:
                set_applied(self.open_session.session, None)
                self.refresh_view()
                self.app.inform(_("No strategy is in force: DSH sends its own request."))

    @work(group="dialog")
    async def action_create(self, as_copy: bool) -> None:
        with self.showing_refusals():
            model = self._chosen.strategy if as_copy else DEFAULT.changed(backend="core")
            fields = [Field("name", _("Name"), model.name if as_copy else "")]
            form = FormScreen(_("New strategy"), fields, lambda name: self.library.add(model.changed(name=name)))
            if saved := await self.app.push_screen_wait(form):
                self.refresh_view(saved)
                if self.open_session and not as_copy:
                    await self._edit(saved)

    @work(group="dialog")
    async def action_rename(self) -> None:
        with self.showing_refusals():
            saved = self._chosen
            self.library.require_own(saved)
            fields = [Field("name", _("Name"), saved.strategy.name)]
            form = FormScreen(
                _("Rename"), fields, lambda name: self.library.save(saved, saved.strategy.changed(name=name))
            )
            if renamed := await self.app.push_screen_wait(form):
                if self.open_session:
                    self.open_session.strategy_draft.follow_rename(saved, renamed)
                self.refresh_view(renamed)

    @work(group="dialog")
    async def action_delete(self) -> None:
        with self.showing_refusals():
            saved = self._chosen
            self.library.require_own(saved)
            question = _("“{name}” leaves the library. Sessions keep their snapshots of it.", name=saved.strategy.name)
            if await self.confirm(_("Delete it?"), question, _("Yes, delete it")):
                self.library.delete(saved)
                self.refresh_view()

    @work(group="dialog")
    async def action_import(self) -> None:
        def accept(path: str) -> Saved:
            return self.library.adopt(read_strategy(typed_path(path)))

        fields = [Field("path", _("File"), hint=_("A strategy in JSON or YAML"))]
        if saved := await self.app.push_screen_wait(FormScreen(_("Import"), fields, accept)):
            self.refresh_view(saved)

    @work(group="dialog")
    async def action_import_plugin(self) -> None:
        with self.showing_refusals():
            report = await self.write(partial(strategies.import_from_plugin, self.app.env))
            self.refresh_view()
            self.app.inform("\n".join(map(localise, [report.summary, *report.skipped[:5]])))

    @work(group="dialog")
    async def action_export(self) -> None:
        with self.showing_refusals():
            strategy = self._chosen.strategy
            fields = [Field("destination", _("File"), strategies.export_name(strategy))]
            form = FormScreen(_("Export"), fields, partial(strategies.export_strategy, strategy))
            if path := await self.app.push_screen_wait(form):
                self.app.inform(_("Written to {path}.", path=str(path)))

    @work(group="dialog")
    async def action_start_session(self) -> None:
        with self.showing_refusals():
            saved = self._chosen
            session = self.open_session.session if self.open_session else None
            fields = [Field("workspace", _("Workspace"), (session and session.header.get("cwd")) or str(Path.cwd()))]
            about = _(
                "The session appears in DSH, with “{name}” in force from its first request.", name=saved.strategy.name
            )
            form = FormScreen(
                _("New session"), fields, partial(strategies.start_session, self.app.env, saved=saved), about
            )
            if started := await self.app.push_screen_wait(form):
                await manage_bridge(self, only_if_needed=True)
                self.app.inform(_("Started. A running DSH lists it after a page reload."))
                self.app.open(started.log)

    @work(group="dialog")
    async def action_bridge(self) -> None:
        with self.showing_refusals():
            await manage_bridge(self)

    def action_tab(self, tab: str) -> None:
        if self.open_session:
            self.app.show_tab(self.open_session, tab)

    def leave_screen(self) -> None:
        if self.open_session:
            self.action_tab("curate")
        else:
            self.app.open(None)
