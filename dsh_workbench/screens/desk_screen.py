"""What the screens of one open session have in common."""

from dataclasses import dataclass

from textual import work
from textual.binding import Binding
from textual.content import Content
from textual.message import Message

from dsh_workbench.engines.curation.desk import Desk
from dsh_workbench.engines.curation.draft import Draft
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.refusal import Refusal, say
from dsh_workbench.i18n import _, tell
from dsh_workbench.screens.base import Result, WorkbenchScreen, stop_if_cancelled
from dsh_workbench.widgets.bars import TitleBar
from dsh_workbench.widgets.meter import Meter
from dsh_workbench.widgets.reading_pane import ReadingPane


@dataclass
class LogRead(Message):
    result: Outline | Refusal


@dataclass
class ReadProgressed(Message):
    share: float


class DeskScreen(WorkbenchScreen[Result]):
    BINDINGS = [
        Binding("z", "zoom", "zoom", show=False, tooltip="Give the reading pane the whole screen, or take it back"),
        Binding("ctrl+f", "scroll_pane(1)", "read on", show=False, tooltip="Scroll the reading pane down"),
        Binding("ctrl+b", "scroll_pane(-1)", "read back", show=False, tooltip="Scroll the reading pane up"),
    ]

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self.title_bar, self.meter, self.pane = TitleBar(), Meter(), ReadingPane()

    @property
    def draft(self) -> Draft:
        if self.desk.draft is None:
            raise self.desk.problem or Refusal("loading", say("The session is still being read."))
        return self.desk.draft

    @property
    def is_reading(self) -> bool:
        return any(worker.group == "read" and worker.node is self for worker in self.workers)

    def show_title(self, place: str) -> None:
        session = self.desk.session
        state = (_("held by DSH"), "$text-warning") if self.desk.held else (_("free"), "$text-muted")
        if self.desk.problem:
            state = (_("damaged"), "$text-error")
        facts = [session.setup.model] if session else []
        right = Content.assemble(state, "  ", (f" {place} ", "bold $text-primary reverse"))
        self.title_bar.show((session and session.title) or self.desk.log.id, facts, right)

    def poll(self) -> None:
        was_held = self.desk.held
        if self.desk.poll() and not self.is_reading and not self.is_writing:
            self.read_log()
        if self.desk.held != was_held:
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
            if notes := self.desk.adopt(message.result):
                self.workbench.say("\n".join(map(tell, notes)))
        else:  # a screen above is working on the draft as it is
            self.desk.forget_reading()
        self.redraw()

    @work(thread=True, group="save")
    def save_draft(self) -> None:
        with self.explaining():
            self.desk.save()

    def on_unmount(self) -> None:
        with self.explaining():
            self.desk.save()

    def action_zoom(self) -> None:
        split = self.query_one(".split").toggle_class("-zoomed")
        (self.pane if split.has_class("-zoomed") else split.children[0]).focus()

    def action_scroll_pane(self, pages: int) -> None:
        self.pane.scroll_relative(y=pages * max(self.pane.size.height - 1, 1), animate=False)

    def leave_pane(self) -> bool:
        """Escape's first job. Returns whether there was anything to leave."""
        split = self.query_one(".split")
        was_in_pane = self.pane.has_focus or split.has_class("-zoomed")
        split.remove_class("-zoomed").children[0].focus()
        return was_in_pane
