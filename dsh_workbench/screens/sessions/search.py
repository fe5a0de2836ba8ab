"""Searches every session, and jumps to a match."""

from dataclasses import dataclass, field

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal
from textual.content import Content
from textual.message import Message
from textual.widgets import Input, Label

from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log.search import Found, Hit, search_logs
from dsh_workbench.engines.messages.describe import one_line
from dsh_workbench.screens.common.base import SplitScreen, stop_if_cancelled
from dsh_workbench.ui import passages
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import Cell, LineList


@dataclass
class Searched(Message):
    query: str
    found: Found


@dataclass
class Results:
    query: str = ""
    rows: list[tuple[Found, Hit]] = field(default_factory=list)
    searched: int = 0
    cursor: int = 0


class SearchScreen(SplitScreen[None]):
    ABOUT = "Finds a text, in any letter case, in every message of every session, those compacted away included."
    AUTO_FOCUS = "Input"
    BINDINGS = [
        Binding("enter", "open", "open", id="search.open", tooltip="Open the session at this message"),
        Binding("slash", "app.focus('query')", "search", id="search.search", tooltip="Search for something else"),
        Binding("escape", "back", "back", id="search.back", tooltip="Back"),
    ]

    def __init__(self, titles: dict[Log, str], query: str = "") -> None:
        super().__init__()
        self._titles, self._results = titles, Results()
        self._input = Input(query, id="query", compact=True)
        self.listing: LineList[tuple[Found, Hit]] = LineList(self._cells)

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield Horizontal(Label("/"), self._input, classes="prompt")
        yield Container(self.listing, self.pane, classes="split")
        yield KeyBar()

    def on_mount(self) -> None:
        last = self.app.last_search
        if last and self._input.value in ("", last.query):
            self._input.value = last.query
            if last.searched == len(self._titles) and all(found.log in self._titles for found, _hit in last.rows):
                self._results = last
                self.call_after_refresh(self.listing.move_to, last.cursor)  # once it has a height to scroll by
                self.refresh_view()
                focused = self.listing if last.rows else self._input
                self.call_after_refresh(focused.focus)
            else:  # that search did not finish, or the set of sessions has changed
                self._start(last.query)

    def refresh_view(self) -> None:
        progress = (
            _("{n} of {total} searched", n=self._results.searched, total=len(self._titles))
            if self._results.query
            else ""
        )
        self.title_bar.show(self.heading, right=Content(progress))
        self._input.placeholder = _("Type a text, then press Enter")
        self.listing.set_title(_("Matches · {n}", n=len(self._results.rows)))
        is_done = self._results.searched == len(self._titles)
        if self._results.query:
            self.listing.placeholder = _("no match") if is_done else _("Reading…")
        else:
            self.listing.placeholder = _("Matches from every session will be listed here.")
        self.listing.set_rows(self._results.rows)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip():
            self._start(event.value)

    def _start(self, query: str) -> None:
        self._results = self.app.last_search = Results(query)
        self.listing.focus()
        self.refresh_view()
        self._search(query)

    @work(thread=True, exclusive=True)
    def _search(self, query: str) -> None:
        for found in search_logs(list(self._titles), query, progress=stop_if_cancelled):
            stop_if_cancelled()
            self.post_message(Searched(query, found))

    def on_searched(self, searched: Searched) -> None:
        if searched.query == self._results.query:
            self._results.searched += 1
            self._results.rows += [(searched.found, hit) for hit in searched.found.hits]
            self.refresh_view()

    def _cells(self, row: tuple[Found, Hit]) -> list[Cell]:
        found, hit = row
        return [
            Cell(self._titles[found.log], "strong", max(18, self.listing.size.width // 3)),
            Cell(f" #{hit.seq}", "muted", 8),
            Cell(one_line(hit.text, 200), "", 0),
        ]

    @on(LineList.Moved)
    def _read_current(self) -> None:
        row = self.listing.current
        if not row:
            self.pane.show(None, list)
            return
        found, hit = row
        self._results.cursor = self.listing.cursor
        self.pane.set_title(f"{self._titles[found.log]} · {hit.role}")
        remark = passages.plain(localise(found.remark), "summarise") if found.remark else []
        self.pane.show((found.log, hit.seq), lambda: [*remark, *passages.plain(hit.excerpt)], self._results.query)

    @on(LineList.Activated)
    def action_open(self) -> None:
        if row := self.listing.current:
            self.app.open(row[0].log, [row[1].seq])

    def action_back(self) -> None:
        if self._input.has_focus or not self.leave_pane():
            self.dismiss()
