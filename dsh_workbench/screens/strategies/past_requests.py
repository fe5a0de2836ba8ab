"""Every request that a session has made, and how each differs from the preview."""

from collections.abc import Sequence

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.reactive import var

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.assembly.past import PastRequest, past_request
from dsh_workbench.engines.assembly.preview import Preview, compare
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.log.requests import Sent
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.tokens import request_tokens
from dsh_workbench.engines.messages.wire import wire_request
from dsh_workbench.screens.common.base import stop_if_cancelled
from dsh_workbench.screens.common.session_screen import SessionScreen
from dsh_workbench.screens.strategies import request_text
from dsh_workbench.ui import message_text
from dsh_workbench.ui.format import age, count
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.passages import GAP, Passage, line
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import Cell, LineList


class PastRequestsScreen(SessionScreen[None]):
    ABOUT = (
        "A request that the bridge rewrote is **exact**: it left a record in the log. Any other is **reconstructed** "
        "from the log as it stood then, and would miss what another plugin changed on the way."
    )
    AUTO_FOCUS = "LineList"
    BINDINGS = [
        Binding("d,enter", "show('diff')", "diff", id="past-requests.diff", tooltip="Compare with the preview"),
        Binding("w", "show('wire')", "JSON", id="past-requests.json", tooltip="Show the wire JSON"),
        Binding("escape,q,p", "back", "back", id="past-requests.back", tooltip="Back"),
    ]

    view = var("messages", init=False)
    """What the pane shows of the request: "messages", "diff" or "wire"."""

    def __init__(self, open_session: OpenSession, preview: Preview) -> None:
        super().__init__(open_session)
        self._previewed = [item.node for item in preview.messages if item.node.content]
        self.listing: LineList[Sent] = LineList(self._cells)
        self._loaded: tuple[Sent, PastRequest | Refusal] | None = None

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield Container(self.listing, self.pane, classes="split")
        yield KeyBar()

    def refresh_view(self) -> None:
        self.show_title()
        self.listing.set_title(self.heading)
        self.listing.placeholder = _("Each request that this session makes in DSH will be listed here.")
        self.listing.set_rows(self.session.requests.sent()[::-1])

    def _cells(self, sent: Sent) -> list[Cell]:
        place = _("Turn {turn}, step {step}", turn=sent.turn, step=sent.step) if sent.step else _("Compaction")
        return [
            Cell(place, "strong", 0),
            Cell(f" #{sent.seq}  ", "muted"),
            Cell(_("exact") if sent.is_recorded else _("reconstructed"), "keep" if sent.is_recorded else "muted", 14),
            Cell(age(sent.time, self.open_session.env.now()), "muted", 11, right=True),
        ]

    @on(LineList.Moved)
    def _read_current(self) -> None:
        sent = self.listing.current
        if not sent:
            return
        titles = {"messages": _("Request"), "diff": _("Against the preview"), "wire": _("Wire JSON of the request")}
        self.pane.set_title(titles[self.view])
        if self._loaded and self._loaded[0] == sent:
            result = self._loaded[1]
            self.pane.show((sent, self.view), lambda: self._passages(result))
        else:
            self.pane.show(None, lambda: [line((_("Reading…"), "muted"))])
            self._load(self.session, sent)

    @work(thread=True, exclusive=True, group="past")
    def _load(self, session: Session, sent: Sent) -> None:
        result: PastRequest | Refusal
        try:
            result = past_request(session, sent.seq, stop_if_cancelled)
        except Refusal as refusal:
            result = refusal
        stop_if_cancelled()
        self._loaded = sent, result
        self.call_later(self._read_current)

    def _passages(self, past: PastRequest | Refusal) -> Sequence[Passage]:
        if isinstance(past, Refusal):
            return [line((localise(past), "drop"))]
        label = (
            (_("Exact, as the bridge recorded it."), "keep")
            if past.is_exact
            else (_("Reconstructed from the log."), "summarise")
        )
        size = _(
            "{n} messages, {tokens} tokens",
            n=len(past.nodes),
            tokens=count(request_tokens(past.nodes, past.config)),
        )
        head = [line(label, (f"  {size}", "muted"), (f"  {past.strategy}", "")), GAP]
        if self.view == "wire":
            return [*head, *request_text.wire(wire_request(past.nodes, past.config))]
        if self.view == "diff":
            return [*head, *request_text.differences(compare(past.nodes, self._previewed))]
        return [*head, *message_text.conversation(past.nodes)]

    def action_show(self, view: str) -> None:
        self.view = "messages" if view == self.view else view

    def watch_view(self) -> None:
        self._read_current()
