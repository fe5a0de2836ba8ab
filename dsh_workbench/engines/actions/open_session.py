"""One session open for work: the log as last read, and the draft on top of it."""

from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import TYPE_CHECKING

from dsh_workbench.engines.base import forking
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase
from dsh_workbench.engines.curation.draft import Draft, Marks
from dsh_workbench.engines.curation.draft_store import DraftStore
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import FORMAT, Log
from dsh_workbench.engines.dsh.lock import is_held
from dsh_workbench.engines.dsh.presence import is_bridged
from dsh_workbench.engines.dsh.workspaces import archived_ids
from dsh_workbench.engines.log.branch_notes import branch_notes, is_new_branch
from dsh_workbench.engines.log.follower import Follower
from dsh_workbench.engines.log.frames import Progress, change_stamp
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.log.unknown import names_to_report, unknown_note
from dsh_workbench.engines.plans.projection import read_as_sent
from dsh_workbench.engines.plans.queue import Job, Queue

if TYPE_CHECKING:
    from dsh_workbench.engines.assembly.strategy_draft import StrategyDraft

Signature = tuple[object, ...] | None
"""Changes whenever the log or its queue does. It starts with the log's size."""
_HEAD_START = range(1 << 20, 24 << 20)
"""The sizes, in bytes, of the logs that `start_reading` reads on another core. At 50 MB, it saves 140 ms."""


class OpenSession:
    """`read` and `save` are slow and may run on any thread. Call everything else from one thread."""

    def __init__(self, env: Environment, log: Log) -> None:
        self.env, self.log = env, log
        self.draft: Draft | None = None
        self.problem: Refusal | None = None
        """Why the log could not be read the last time."""
        self.held = is_held(log)
        self.bridged = self.held and is_bridged(log)
        self.is_archived = False
        self.queued: list[Job] = []
        """Jobs that are not in the log yet, stale ones included."""
        self._strategy_draft: StrategyDraft | None = None
        self._follower: Follower | None = None
        self._head_start: tuple[Signature, Callable[[], Outline | None]] | None = None
        self._reading = Lock()
        self._store = DraftStore(env, log)
        self._read_at: Signature = None
        self._seen: Signature = None
        self._saved: object = None

    @property
    def session(self) -> Session | None:
        return self.draft.outline.session if self.draft else None

    @property
    def remarks(self) -> list[Phrase]:
        """Notes on the session that are worth knowing, though nothing is wrong."""
        session = self.session
        if not session:
            return []
        remarks = list(branch_notes(session)) if is_new_branch(session) else []
        if unknown := unknown_note(names_to_report(session.unknown)):
            remarks.append(unknown)
        return remarks

    @property
    def strategy_draft(self) -> "StrategyDraft":
        if self._strategy_draft is None:
            # 140 ms to import, mostly pydantic, which the first rows on screen must not wait for.
            from dsh_workbench.engines.assembly.strategy_draft import StrategyDraft

            if not self.session:
                raise self.problem or Refusal(Code.LOADING, phrase("The session is still being read."))
            self._strategy_draft = StrategyDraft(self.env, self.session)
        return self._strategy_draft

    def start_reading(self) -> None:
        """Starts reading on another core while the app is imported. A very large log is read later, with progress."""
        signature = self._signature()
        if forking.is_available() and not self.held and signature and signature[0] in _HEAD_START:
            self._head_start = signature, forking.start_in_child(lambda: _outline_to_show(read_as_sent(self.log)))

    def read(self, progress: Progress | None = None) -> Outline:
        with self._reading:
            self._read_at = self._signature()
            self.is_archived = self.log.id in archived_ids(self.log.home)
            started, self._head_start = self._head_start, None
            if started:
                signature, wait_for_outline = started
                outline = wait_for_outline()
                if outline and signature == self._read_at:
                    return outline
            is_growing = self.held and self.log.named_format == FORMAT  # while DSH holds a log, rows are only added
            if not is_growing:
                self._follower = None
            elif not self._follower:
                self._follower = Follower(self.log)
            return _outline_to_show(read_as_sent(self.log, progress, self._follower))

    def adopt(self, outline: Outline) -> list[Phrase | Refusal]:
        """Moves the draft onto a fresh reading. Returns what the user should hear about that."""
        self.problem = None
        with suppress(Refusal):  # reading the session has reported it
            self.queued = [job for job in Queue(self.log).jobs() if job.plan.id not in outline.session.history.plan_ids]
        if self.draft:
            self.draft = self._store.carry_over(self.draft, outline)
            return []
        self.draft, troubles = self._store.load(outline)
        self._saved = self._state()
        notes: list[Phrase | Refusal] = [*troubles]
        return [phrase("Your draft is back as you left it."), *notes] if any(self.draft.changes()) else notes

    def forget_reading(self) -> None:
        """Call instead of `adopt` to discard a reading, so that `poll` asks for another."""
        self._read_at = None

    def poll(self) -> bool:
        """Whether the log has changed and then rested since the last poll, so that it is worth reading again."""
        self.held = is_held(self.log)
        self.bridged = self.held and is_bridged(self.log)
        previous, self._seen = self._seen, self._signature()
        has_rested = self._seen == previous
        return has_rested and self._seen != self._read_at

    def save(self) -> None:
        if self._strategy_draft:
            self._strategy_draft.save_draft()
        if self.draft and (state := self._state()) != self._saved:
            self._store.save(self.draft)
            self._saved = state

    def clear_draft(self) -> None:
        """Call once the draft has been applied or queued."""
        if self.draft:
            lost = self.draft.lost
            self.draft = Draft(self.draft.outline, Marks(recent_turns=self.draft.marks.recent_turns))
            self.draft.lost = lost
            self.save()

    def _state(self) -> object:
        return self.draft and (self.draft.marks, self.draft.summaries.copy(), len(self.draft.lost))

    def _signature(self) -> Signature:
        try:
            stamp = change_stamp(self.log)
        except OSError:
            return None
        queued = sorted(Queue(self.log).folder.glob("[0-9]*"))
        return *stamp, queued, bool(queued) and self.bridged


def _outline_to_show(session: Session) -> Outline:
    outline = Outline(session)
    _ = outline.breakdown  # counted here, so that the screen's thread need not
    return outline
