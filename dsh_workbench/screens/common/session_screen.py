"""What the screens of one open session have in common."""

from dataclasses import dataclass

from textual import work
from textual.message import Message

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.curation.draft import Draft
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.log.session import Session
from dsh_workbench.screens.common.base import WIDE, Result, SplitScreen, stop_if_cancelled
from dsh_workbench.screens.common.session_title import session_title
from dsh_workbench.screens.registry import entry_of, make_screen
from dsh_workbench.ui.i18n import localise
from dsh_workbench.widgets.meter import Meter


@dataclass
class LogRead(Message):
    result: Outline | Refusal


@dataclass
class ReadProgressed(Message):
    share: float


class SessionScreen(SplitScreen[Result]):
    BACK_TO = ""
    """The tab that going back shows. A screen without one is dismissed."""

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
    def session(self) -> Session:
        return self.draft.outline.session

    @property
    def is_reading(self) -> bool:
        return any(worker.group == "read" and worker.node is self for worker in self.workers)

    def show_title(self) -> None:
        self.title_bar.show(*session_title(self.open_session, entry_of(type(self)), self.app.size.width >= WIDE))

    def leave_screen(self) -> None:
        if self.BACK_TO:
            self.action_tab(self.BACK_TO)
        else:
            self.dismiss()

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
        self.meter.progress = message.share

    def on_log_read(self, message: LogRead) -> None:
        self.meter.progress = None
        if isinstance(message.result, Refusal):
            self.open_session.problem = message.result
        elif self.is_active or self.open_session.draft is None:
            for note in self.open_session.adopt(message.result):
                if isinstance(note, Refusal):
                    self.app.refuse(note)
                else:
                    self.app.inform(localise(note))
        else:  # a screen above this one is using the draft, so read the log again later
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
        self.app.push_screen(make_screen("changes", self.open_session))
