"""What the screens of one open session have in common."""

from dataclasses import dataclass

from textual import work
from textual.binding import Binding
from textual.content import Content
from textual.message import Message

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.curation.draft import Draft
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.screens.common.base import WIDE, Result, SplitScreen, stop_if_cancelled
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.themes import MUTED
from dsh_workbench.widgets.bars import link
from dsh_workbench.widgets.meter import Meter


@dataclass
class LogRead(Message):
    result: Outline | Refusal


@dataclass
class ReadProgressed(Message):
    share: float


TABS = [
    Binding("1", "tab('curate')", "curate", id="tabs.curate", show=False, tooltip="Go to Curate"),
    Binding("2", "tab('strategies')", "strategies", id="tabs.strategies", show=False, tooltip="Go to Strategies"),
    Binding("3", "tab('assembly')", "assembly", id="tabs.assembly", show=False, tooltip="Go to Assembly"),
    Binding("4", "tab('history')", "history", id="tabs.history", show=False, tooltip="Go to History"),
    Binding("5", "tab('interlude')", "interlude", id="tabs.interlude", show=False, tooltip="Go to Interlude"),
]


def session_title(open_session: OpenSession, place: str, is_wide: bool) -> tuple[str, list[str], Content]:
    """For the title bar. `place` is a tab, or the name of a screen that is none."""
    session = open_session.session
    if open_session.problem and open_session.problem.code == Code.NEW_FORMAT:
        state = _("newer"), "$text-warning"
    elif open_session.problem:
        state = _("unreadable") if open_session.problem.code == Code.UNREADABLE else _("damaged"), "$text-error"
    elif session and session.problems and not open_session.held:
        state = _("damaged"), "$text-error"
    elif open_session.is_archived:
        state = _("archived"), "$text-warning"
    elif open_session.held:
        state = (_("live in DSH"), "$text-success") if open_session.bridged else (_("held by DSH"), "$text-warning")
    else:
        state = _("free"), MUTED
    names = {
        "curate": _("Curate"),
        "strategies": _("Strategies"),
        "assembly": _("Assembly"),
        "history": _("History"),
        "interlude": _("Interlude"),
    }
    current = "bold $text-primary reverse"
    tabs = [
        link(
            Content.styled(
                f" {number} {name} " if is_wide or tab == place or len(name) < 3 else f" {number} {name[0]} ",
                current if tab == place else MUTED,
            ),
            f"screen.tab({tab!r})",
        )
        for number, (tab, name) in enumerate(names.items(), 1)
    ]
    right = Content.assemble(state, "  ", *(tabs if place in names else [(f" {place} ", current)]))
    return (session and session.title) or open_session.log.id, [session.config.model] if session else [], right


class SessionScreen(SplitScreen[Result]):
    def __init__(self, open_session: OpenSession) -> None:
        super().__init__()
        self.open_session = open_session
        self.meter = Meter()

    @property
    def draft(self) -> Draft:
        if self.open_session.draft is None:
            raise self.open_session.problem or Refusal(Code.LOADING, phrase("The session is still being read."))
        return self.open_session.draft

    @property
    def is_reading(self) -> bool:
        return any(worker.group == "read" and worker.node is self for worker in self.workers)

    def show_title(self, place: str) -> None:
        self.title_bar.show(*session_title(self.open_session, place, self.app.size.width >= WIDE))

    def poll(self) -> None:
        was = self.open_session.held, self.open_session.bridged
        if self.open_session.poll() and not self.is_reading and not self.is_writing:
            self.read_log()
        if (self.open_session.held, self.open_session.bridged) != was:
            self.refresh_view()

    @work(thread=True, exclusive=True, group="read")
    def read_log(self) -> None:
        def progress(share: float) -> None:
            stop_if_cancelled()
            self.post_message(ReadProgressed(share))

        try:
            outline = self.open_session.read(progress)
            stop_if_cancelled()
            self.post_message(LogRead(outline))
        except Refusal as refusal:
            self.post_message(LogRead(refusal))

    def on_read_progressed(self, message: ReadProgressed) -> None:
        self.meter.show_progress(message.share)

    def on_log_read(self, message: LogRead) -> None:
        self.meter.show_progress(None)
        if isinstance(message.result, Refusal):
            self.open_session.problem = message.result
        elif self.is_active or self.open_session.draft is None:
            for note in self.open_session.adopt(message.result):
                self.app.refuse(note) if isinstance(note, Refusal) else self.app.inform(localise(note))
        else:  # a screen above is working on the draft as it is
            self.open_session.forget_reading()
        self.redraw()

    @work(thread=True, group="save")
    def save_draft(self) -> None:
        with self.showing_refusals():
            self.open_session.save()

    def on_unmount(self) -> None:
        if self.is_reading:
            self.open_session.forget_reading()
        with self.showing_refusals():
            self.open_session.save()

    def action_tab(self, tab: str) -> None:
        with self.showing_refusals():
            self.app.show_tab(self.open_session, tab)

    def action_changes(self) -> None:
        from dsh_workbench.screens.curation.changes import ChangesScreen

        self.app.push_screen(ChangesScreen(self.open_session))
