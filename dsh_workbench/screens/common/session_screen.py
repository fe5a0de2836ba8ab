"""What the screens of one open session have in common."""

from dataclasses import dataclass

from textual import work
from textual.binding import Binding
from textual.content import Content
from textual.message import Message

from dsh_workbench.engines.actions.open_session import Desk
from dsh_workbench.engines.base.errors import Refusal, say
from dsh_workbench.engines.curation.draft import Draft
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.screens.common.base import WIDE, Result, SplitScreen, stop_if_cancelled
from dsh_workbench.ui.i18n import _, tell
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


def session_title(desk: Desk, place: str, is_wide: bool) -> tuple[str, list[str], Content]:
    """For the title bar. `place` is a tab, or the name of a screen that is none."""
    session = desk.session
    if desk.problem and desk.problem.code == "new-format":
        state = _("newer"), "$text-warning"
    elif desk.problem:
        state = _("unreadable") if desk.problem.code == "unreadable" else _("damaged"), "$text-error"
    elif session and session.problems and not desk.held:
        state = _("damaged"), "$text-error"
    elif desk.is_archived:
        state = _("archived"), "$text-warning"
    elif desk.held:
        state = (_("live in DSH"), "$text-success") if desk.bridged else (_("held by DSH"), "$text-warning")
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
    return (session and session.title) or desk.log.id, [session.setup.model] if session else [], right


class DeskScreen(SplitScreen[Result]):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self.meter = Meter()

    @property
    def draft(self) -> Draft:
        if self.desk.draft is None:
            raise self.desk.problem or Refusal("loading", say("The session is still being read."))
        return self.desk.draft

    @property
    def is_reading(self) -> bool:
        return any(worker.group == "read" and worker.node is self for worker in self.workers)

    def show_title(self, place: str) -> None:
        self.title_bar.show(*session_title(self.desk, place, self.app.size.width >= WIDE))

    def poll(self) -> None:
        was = self.desk.held, self.desk.bridged
        if self.desk.poll() and not self.is_reading and not self.is_writing:
            self.read_log()
        if (self.desk.held, self.desk.bridged) != was:
            self.refresh_view()

    @work(thread=True, exclusive=True, group="read")
    def read_log(self) -> None:
        def progress(share: float) -> None:
            stop_if_cancelled()
            self.post_message(ReadProgressed(share))

        try:
            outline = self.desk.read(progress)
            stop_if_cancelled()
            self.post_message(LogRead(outline))
        except Refusal as refusal:
            self.post_message(LogRead(refusal))

    def on_read_progressed(self, message: ReadProgressed) -> None:
        self.meter.show_progress(message.share)

    def on_log_read(self, message: LogRead) -> None:
        self.meter.show_progress(None)
        if isinstance(message.result, Refusal):
            self.desk.problem = message.result
        elif self.is_active or self.desk.draft is None:
            for note in self.desk.adopt(message.result):
                self.workbench.refuse(note) if isinstance(note, Refusal) else self.workbench.say(tell(note))
        else:  # a screen above is working on the draft as it is
            self.desk.forget_reading()
        self.redraw()

    @work(thread=True, group="save")
    def save_draft(self) -> None:
        with self.explaining():
            self.desk.save()

    def on_unmount(self) -> None:
        if self.is_reading:
            self.desk.forget_reading()
        with self.explaining():
            self.desk.save()

    def action_tab(self, tab: str) -> None:
        with self.explaining():
            self.workbench.show_tab(self.desk, tab)

    def action_changes(self) -> None:
        from dsh_workbench.screens.curation.changes import ChangesScreen

        self.app.push_screen(ChangesScreen(self.desk))
