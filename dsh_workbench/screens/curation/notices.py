"""The lines above the turn list, which say what is unusual about the session."""

from collections.abc import Iterable, Iterator

from textual.content import Content
from textual.reactive import var
from textual.widgets import Static

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.passages import wrapped


class Notices(Static):
    """Wrapped lines of text. Hidden while there are none."""

    DEFAULT_CSS = "Notices { display: none; }"

    text = var("", init=False)

    def show(self, notices: Iterable[str]) -> None:
        text = "\n".join(notices)
        self.text = wrapped(text, self.app.size.width - 2, self.app.console) if text else ""

    def watch_text(self, text: str) -> None:
        self.update(Content(text))
        self.display = bool(text)


def warnings_about(open_session: OpenSession) -> Iterator[str]:
    draft = open_session.draft
    if draft is None:
        return
    session = draft.outline.session
    if open_session.problem:
        yield localise(open_session.problem)
    for problem in session.problems:
        is_expected = (
            open_session.held and problem in session.write_blockers
        )  # while DSH writes, the last frame may be short
        if not is_expected:
            yield localise(problem)
    if not session.is_current_format:
        yield _("Format {n} is read-only here: your changes will go to a branch.", n=session.format)
    if open_session.log.in_database and not open_session.bridged:
        yield _("In DSH's SQLite database: changes go to a branch, or through a live bridge.")
    yield from _queue_warnings(open_session)
    if draft.lost:
        yield _("Marks that no longer apply: {n}. Press L to see them.", n=len(draft.lost))


def _queue_warnings(open_session: OpenSession) -> Iterator[str]:
    stale = sum(job.failure is not None for job in open_session.queued)
    waiting = len(open_session.queued) - stale
    if stale:
        yield _("Queued changes that went stale and were not applied: {n}. U says why.", n=stale)
    if waiting and (open_session.bridged or open_session.log.in_database):
        yield _("Changes queued, and shown here: {n}. U lists them.", n=waiting)
    elif waiting:
        yield _("Changes queued until DSH exits, and not shown here: {n}. U lists them.", n=waiting)
