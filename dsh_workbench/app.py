"""The app: routes between screens, and holds what they all share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from textual import work
from textual.binding import Binding
from textual.command import CommandPalette
from textual.events import Key
from textual.message import Message
from textual.notifications import SeverityLevel
from textual.screen import Screen

from dsh_workbench.engines.base.errors import Phrase, Refusal
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.dsh.preferences import load_preferences, remember
from dsh_workbench.engines.dsh.workspaces import list_noted_sessions
from dsh_workbench.screens.common.base import WIDE, WorkbenchScreen
from dsh_workbench.screens.common.help import HelpScreen
from dsh_workbench.screens.common.palette import KeyCommands
from dsh_workbench.screens.registry import entry_named, make_screen
from dsh_workbench.ui import i18n
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.key_pacer import PacedApp
from dsh_workbench.ui.keymap import Rebindable, checked_keymap
from dsh_workbench.ui.themes import DARK, LIGHT

if TYPE_CHECKING:
    from dsh_workbench.engines.actions.open_session import OpenSession
    from dsh_workbench.screens.sessions.search import Results

POLL_SECONDS = 1


@dataclass
class Notice(Message):
    text: str
    severity: SeverityLevel


class WorkbenchApp(Rebindable, PacedApp):
    TITLE = "dsh-workbench"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False  # `action_palette` opens it, translated
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]
    last_search: "Results | None" = None
    """Kept on the app, because opening a match closes the search screen."""
    BINDINGS = [
        Binding("question_mark,f1", "help", "help", id="app.help", tooltip="Show every key"),
        Binding("ctrl+p", "palette", "commands", id="app.commands", show=False, tooltip="Find a command by name"),
        Binding(
            "f2",
            "switch_language",
            "language",
            id="app.language",
            show=False,
            tooltip="Switch language: English / 简体中文",
        ),
        Binding(
            "f3",
            "switch_theme",
            "theme",
            id="app.theme",
            show=False,
            tooltip="Switch between the light and dark themes",
        ),
        Binding("ctrl+q", "quit", "quit", id="app.quit", show=False, tooltip="Quit; drafts are kept"),
    ]

    def __init__(self, env: Environment, first: "Log | OpenSession | None" = None) -> None:
        super().__init__()
        self.env = env
        self._first = first
        self._notice: Notice | None = None
        self._reported: list[Phrase] = []
        preferences = load_preferences(env)
        i18n.set_language(preferences.language or i18n.language_of_locale())
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = preferences.theme if preferences.theme in self.available_themes else DARK.name
        self.animation_level = "none"

    def on_mount(self) -> None:
        self.push_screen(self._screen_for(self._first))
        self.set_interval(POLL_SECONDS, self._poll)
        self._poll()
        if self.env.settings_file.exists():
            self._load_keys()

    @work(thread=True)
    def _load_keys(self) -> None:
        from dsh_workbench.engines.dsh.settings import load_settings  # 95 ms, mostly pydantic

        try:
            keymap, problems = checked_keymap(load_settings(self.env).keys)
        except Refusal as refusal:
            keymap, problems = {}, [refusal]
        self.call_later(self.set_keymap, keymap)
        for problem in problems[:1]:
            self.refuse(problem)

    def open(self, log: Log | None, seqs: Sequence[int] = ()) -> None:
        """Shows the session at the messages `seqs`, or the session list if `log` is None."""
        while len(self.screen_stack) > 2:
            self.pop_screen()
        self.switch_screen(self._screen_for(log, seqs))

    def show_tab(self, open_session: "OpenSession", tab: str) -> None:
        """Replaces the current screen with another screen of the same session."""
        if entry_named(tab).uses_strategy:
            strategy_draft = open_session.strategy_draft  # refuses until the session has been read
            if open_session.session:
                strategy_draft.reload_applied(open_session.session)
        self.switch_screen(make_screen(tab, open_session))

    def inform(self, text: str) -> None:
        self.post_message(Notice(text, "information"))

    def refuse(self, refusal: Refusal) -> None:
        self.post_message(Notice(localise(refusal), "warning"))

    def on_unmount(self) -> None:
        if any(self.env.home.shared.unlisted.glob("*.json")):
            list_noted_sessions(self.env.home)  # in case a running DSH has overwritten our entry since

    def on_notice(self, notice: Notice) -> None:
        """Shows one notice at a time, as several would cover a small screen. A longer text stays longer."""
        self._notice = notice
        self.clear_notifications()
        self.notify(notice.text, markup=False, severity=notice.severity, timeout=3 + len(notice.text) / 25)

    def before_key(self, key: Key) -> None:
        """Any key dismisses an information notice. Only Escape dismisses a warning."""
        if self._notice and (self._notice.severity == "information" or key.key == "escape"):
            self._notice = None
            self.clear_notifications()

    def action_help(self) -> None:
        if isinstance(self.screen, WorkbenchScreen):
            self.push_screen(HelpScreen(self.screen))

    def action_palette(self) -> None:
        self.push_screen(CommandPalette([KeyCommands], placeholder=_("Find a command…")))

    def action_help_quit(self) -> None:
        self.inform(_("Press ctrl+q to quit."))

    def action_switch_language(self) -> None:
        i18n.set_language(next(language for language in i18n.LANGUAGES if language != i18n.current_language()))
        self._remember(language=i18n.current_language())
        self._redraw()

    def action_switch_theme(self) -> None:
        theme = LIGHT if self.current_theme.dark else DARK
        self.theme = theme.name
        self._remember(theme=theme.name)

    def _fatal_error(self) -> None:
        """Textual's own report prints every local variable, and one of them could be an API key."""
        from rich.traceback import Traceback  # 13 ms

        self.panic(Traceback())

    def _screen_for(self, log: "Log | OpenSession | None", seqs: Sequence[int] = ()) -> Screen[Any]:
        if log is None:
            return make_screen("sessions")
        from dsh_workbench.engines.actions.open_session import OpenSession  # 15 ms that the list does not need

        open_session = log if isinstance(log, OpenSession) else OpenSession(self.env, log)
        return make_screen("curate", open_session, seqs)

    def _remember(self, **choices: Any) -> None:
        try:
            remember(self.env, **choices)
        except Refusal as refusal:
            self.refuse(refusal)

    def _redraw(self) -> None:
        if isinstance(self.screen, WorkbenchScreen):
            self.screen.redraw()

    def _poll(self) -> None:
        if isinstance(self.screen, WorkbenchScreen) and self.screen.is_mounted:
            self.screen.poll()
        if self.env.home.shared.ids_with_waiting_jobs() and not any(w.group == "queue" for w in self.workers):
            self._write_queued()

    @work(thread=True, group="queue")
    def _write_queued(self) -> None:
        from dsh_workbench.engines.actions.flush import flush_queues  # 18 ms

        for flushed in flush_queues(self.env):
            if flushed.refusal is None:
                self.inform(
                    _("DSH has let go of {session}, and the queued change is written.", session=flushed.session_id)
                )
            elif flushed.refusal.cause not in self._reported:
                self._reported.append(flushed.refusal.cause)
                self.refuse(flushed.refusal)
