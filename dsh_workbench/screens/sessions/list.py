"""The sessions of a DSH home."""

import time
from dataclasses import dataclass
from pathlib import PureWindowsPath

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message
from textual.reactive import var
from textual.widgets import Input, Label, Static

from dsh_workbench.engines.base.errors import phrase
from dsh_workbench.engines.base.terminal_text import visible
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.dsh.lock import held_logs
from dsh_workbench.engines.dsh.workspaces import archived_ids
from dsh_workbench.engines.log.catalog import Catalog, Entry, as_tree, newest_first, rescued_logs
from dsh_workbench.engines.log.unknown import unknown_note
from dsh_workbench.screens.common.base import WorkbenchScreen, stop_if_cancelled
from dsh_workbench.screens.registry import make_screen
from dsh_workbench.ui.format import age, count, size
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.themes import MUTED
from dsh_workbench.widgets.bars import KeyBar, TitleBar
from dsh_workbench.widgets.line_list import Cell, LineList

_REDRAW_SECONDS = 0.25
_STATES = {
    "free": (phrase("free"), "muted"),
    "held": (phrase("held"), "summarise"),
    "archived": (phrase("archived"), "muted"),
    "damaged": (phrase("damaged"), "drop"),
    "rescued": (phrase("rescued"), "keep"),
    "newer": (phrase("newer"), "summarise"),
    "unreadable": (phrase("unreadable"), "drop"),
}


@dataclass
class Scanned(Message):
    entries: list[Entry]
    held: set[Log]
    archived: set[str]


class FilterInput(Input):
    BINDINGS = [Binding("enter", "screen.open", "open", tooltip="Open the session")]

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":  # a binding runs later, after any keys that arrived with this one
            event.stop()
            self.post_message(self.Submitted(self, self.value))

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return character != "?" and super().check_consume_key(key, character)


class SessionsScreen(WorkbenchScreen[None]):
    ABOUT = (
        "The sessions of your DSH home, newest first. Type to filter, and open one to see its context.\n\n"
        "**held** means that DSH has the session open, **archived** that DSH's browser hides it, and **newer** "
        "that only a later dsh-workbench can read it."
    )
    AUTO_FOCUS = "Input"
    DEFAULT_CSS = """
    SessionsScreen {
        LineList { height: 1fr; }
        #details { height: 3; padding: 0 1; color: $text-muted; }
    }
    """
    BINDINGS = [
        Binding("enter", "open", "open", id="sessions.open", tooltip="Open the session"),
        Binding(
            "down,ctrl+n",
            "list('move', 1)",
            "choose",
            id="sessions.choose",
            key_display="↑↓",
            tooltip="Choose a session",
        ),
        Binding("up", "list('move', -1)", "up", id="sessions.up", show=False),
        Binding("pagedown", "list('page', 1)", "page down", id="sessions.page-down", show=False),
        Binding("pageup", "list('page', -1)", "page up", id="sessions.page-up", show=False),
        Binding("slash", "app.focus('filter')", "filter", id="sessions.filter", tooltip="Back to the filter"),
        Binding("escape", "clear", "clear", id="sessions.clear", show=False, tooltip="Clear the filter"),
        Binding(
            "ctrl+f",
            "search",
            "search",
            id="sessions.search",
            priority=True,
            tooltip="Search the messages of every session",
        ),
        Binding("f5", "doctor(False)", "doctor", id="sessions.doctor", tooltip="Examine this session, and repair it"),
        Binding(
            "f6", "doctor(True)", "doctor all", id="sessions.doctor-all", tooltip="Examine every session of the home"
        ),
        Binding(
            "f4",
            "library",
            "strategies",
            id="sessions.strategies",
            tooltip="Open the strategy library, to start a session with one",
        ),
        Binding(
            "f2", "app.switch_language", "中文", id="sessions.language", tooltip="Switch language: English / 简体中文"
        ),
        Binding("ctrl+q", "app.quit", "quit", id="sessions.quit", priority=True, tooltip="Quit; drafts are kept"),
        Binding("question_mark", "app.help", "help", id="sessions.help", priority=True),
    ]

    filter_text = var("", init=False)

    def __init__(self) -> None:
        super().__init__()
        self._entries: list[Entry] | None = None
        self._held: set[Log] = set()
        self._has_unreadable = False
        self._rescued: set[Log] = set()
        self._archived: set[str] = set()
        self._catalog: Catalog | None = None
        self.listing: LineList[tuple[Entry, int]] = LineList(self._cells, self._heading)

    def compose(self) -> ComposeResult:
        yield TitleBar()
        with Horizontal(classes="prompt"):
            yield Label("›")
            yield FilterInput(id="filter", compact=True)
        yield self.listing
        yield Static(id="details")
        yield KeyBar()

    def on_mount(self) -> None:
        self.poll()

    def poll(self) -> None:
        if not any(worker.node is self for worker in self.workers):
            self._scan()

    def refresh_view(self) -> None:
        home, query = str(self.app.env.home.root), self.filter_text
        self.query_one(Input).placeholder = _("Type to filter by title, workspace, model or id")
        entries = self._entries or []
        self._has_unreadable = any(entry.facts.could_not_open for entry in entries)
        unread = sum(self._needs_reading(entry, self._held) for entry in entries)
        progress = Content.styled(_("Reading {n} more…", n=unread) if unread else "", MUTED)
        self.query_one(TitleBar).show("dsh-workbench", [_("demo") if self.app.env.root else home], progress)
        if self._entries is None:
            self.listing.placeholder = _("Reading…")
        elif entries:
            self.listing.placeholder = _("No session matches. Escape clears the filter.")
        else:
            self.listing.placeholder = _(
                "Your DSH sessions will be listed here, but {home} has none.\n\nQuit with ctrl+q, then start with "
                "--home DIR for another home, or with --demo to try sample sessions.",
                home=home,
            )
        rows = as_tree(entries, query)
        current = self.listing.current if self.listing.cursor else None  # a cursor at the top stays at the top
        same = (index for index, (entry, _depth) in enumerate(rows) if current and entry.log == current[0].log)
        self.listing.set_rows(rows, next(same, 0))
        self.listing.set_title(f"{self.heading} · {len(rows)}")

    @on(Input.Changed)
    def _filter(self, event: Input.Changed) -> None:
        self.filter_text = event.value

    def watch_filter_text(self) -> None:
        self.refresh_view()
        self.listing.move_to(0)

    @on(LineList.Moved)
    def _show_details(self) -> None:
        details = Content()
        if row := self.listing.current:
            entry = row[0]
            facts = [entry.log.id, entry.facts.cwd, _("format {n}", n=entry.log.named_format)]
            if entry.log.in_database:
                facts.append("SQLite")
            remark = entry.problem or unknown_note(entry.facts.unknown)
            second_line = f"\n{localise(remark) if remark else ''}", "$text-error" if entry.problem else ""
            details = Content.assemble(visible(" · ".join(filter(None, facts))), second_line)
        self.query_one("#details", Static).update(details, layout=False)

    @on(Input.Submitted)
    @on(LineList.Activated)
    def action_open(self) -> None:
        if row := self.listing.current:
            self.app.open(row[0].log)

    async def action_list(self, action: str, amount: int) -> None:
        await self.listing.run_action(f"{action}({amount})")

    def action_search(self) -> None:
        titles = {entry.log: entry.facts.title or entry.log.id for entry in self._entries or ()}
        self.app.push_screen(make_screen("search", titles, self.filter_text))

    def action_doctor(self, everything: bool) -> None:
        logs = []
        if everything:
            logs = [entry.log for entry in self._entries or ()]
        elif row := self.listing.current:
            logs = [row[0].log]
        self.app.push_screen(make_screen("doctor", logs))

    def action_library(self) -> None:
        self.app.switch_screen(make_screen("strategies"))

    def action_clear(self) -> None:
        self.query_one(Input).clear()
        self.query_one(Input).focus()

    @work(thread=True)
    def _scan(self) -> None:
        catalog = self._catalog = self._catalog or Catalog(self.app.env)
        entries = catalog.list_from_headers()
        held = held_logs(entry.log for entry in entries)
        archived, shown_at = archived_ids(self.app.env.home), 0.0
        try:
            for index, entry in enumerate(entries):
                if self._needs_reading(entry, held):
                    if time.monotonic() > shown_at + _REDRAW_SECONDS:
                        self.post_message(Scanned(newest_first(entries), held, archived))
                        shown_at = time.monotonic()
                    entries[index] = catalog.read(entry, stop_if_cancelled)
            self.post_message(Scanned(newest_first(entries), held, archived))
        finally:
            catalog.save()

    def on_scanned(self, scanned: Scanned) -> None:
        self._entries, self._held, self._archived = scanned.entries, scanned.held, scanned.archived
        self._rescued = rescued_logs(scanned.entries)
        self.refresh_view()

    @staticmethod
    def _needs_reading(entry: Entry, held: set[Log]) -> bool:
        """A log that DSH is writing is read once, not at every poll."""
        return not entry.is_read and not (entry.log in held and entry.facts.tokens is not None)

    def _heading(self) -> list[Cell]:
        names = _("Title"), _("Workspace"), _("Updated"), _("Size"), _("Tokens"), _("Model"), _("State")
        return self._columns(*((name, "muted") for name in names))

    def _cells(self, row: tuple[Entry, int]) -> list[Cell]:
        entry, depth = row
        facts = entry.facts
        title = facts.title or entry.log.id
        if depth:
            title = f"{'  ' * (depth - 1)}└ {title}"
        if entry.problem:
            title += f" — {localise(entry.problem)}"
        state = entry.state(entry.log in self._held, entry.log in self._rescued, entry.log.id in self._archived)
        name, style = _STATES[state]
        title_style = "" if depth else "strong"
        return self._columns(
            (title, "muted" if state == "archived" else title_style),
            (PureWindowsPath(facts.cwd or "").name, ""),  # it splits on both kinds of slash
            (age(entry.updated, self.app.env.now()), "muted"),
            (size(entry.size), "muted"),
            ("" if facts.tokens is None else count(facts.tokens), ""),
            (facts.model if self._is_wide else facts.model.removeprefix("deepseek-"), "muted"),
            (localise(name), style),
        )

    @property
    def _is_wide(self) -> bool:
        return self.has_class("-wide")

    def _columns(self, *values: tuple[str, str]) -> list[Cell]:
        state = 10 if self._has_unreadable else 8
        widths = (0, 20, 11, 8, 7, 18, state) if self._is_wide else (0, 9, 10, 8, None, 8, state)
        cells = []
        for (text, style), width, right in zip(values, widths, (0, 0, 1, 1, 1, 0, 0), strict=True):
            if width is not None:
                cells += [Cell(text, style, width, bool(right)), Cell("  " if self._is_wide else " ")]
        return cells[:-1]
