"""Work that waits on a session that DSH holds. One file a job, so writers never collide."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Phrase, Refusal, StoredPhrase, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import load_record, remove, save_record
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.dsh.names import encode_name
from dsh_workbench.engines.log.parentage import forked_at, parent_of
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.placeholders import is_mask_stub
from dsh_workbench.engines.messages.types import text_of
from dsh_workbench.engines.plans.changes import Change, Edit, Mask
from dsh_workbench.engines.plans.plan import Plan
from dsh_workbench.engines.plans.stored import StoredPlan


class Job(msgspec.Struct, frozen=True):
    time: int
    plan: Plan
    """An undo has an id and no changes."""
    undoes: int | None = None
    problem: StoredPhrase | None = None
    """Why the job can never be written. It stays listed until the user dismisses it."""

    @property
    def effects(self) -> Counter[str]:
        if self.undoes is not None:
            return Counter(["undo"])
        return Counter(change.effect for change in self.plan.changes)

    @property
    def bridge_can_write(self) -> bool:
        return self.undoes is None and all(change.bridge_can_write for change in self.plan.changes)

    @property
    def failure(self) -> Phrase | None:
        return Phrase(*self.problem) if self.problem else None


class _StoredJob(msgspec.Struct, frozen=True):
    time: int
    plan: StoredPlan
    undoes: int | None = None
    problem: StoredPhrase | None = None


class Queue:
    """A failed job's file ends in `.failed`, so that the bridge, which looks only at names, passes over it."""

    def __init__(self, log: Log) -> None:
        self.folder = log.home.shared.queue(log.id)
        self._is_ours = log.in_home

    def jobs(self) -> list[Job]:
        return self._load("[0-9]*")

    def waiting(self) -> list[Job]:
        """Undos take effect first. That is safe, as an undo is refused if a queued plan needs its target."""
        return sorted(self._load("*.json"), key=lambda job: job.undoes is None)

    def put(self, job: Job) -> None:
        save_record(self._path(job), _StoredJob(job.time, StoredPlan.of(job.plan), job.undoes, job.problem))

    def remove(self, job: Job) -> None:
        with refusing_os_errors(Code.WRITE_FAILED, self.folder, phrase("Check the folder's permissions.")):
            remove(self._path(job))

    def report(self, failures: Iterable[tuple[Job, Refusal]]) -> None:
        for job, refusal in failures:
            self.put(replace(job, problem=refusal.cause.stored()))
            self.remove(job)

    def _load(self, pattern: str) -> list[Job]:
        paths = sorted(self.folder.glob(pattern)) if self._is_ours else []
        stored = filter(None, (load_record(path, _StoredJob) for path in paths))
        return [Job(job.time, job.plan.loaded(), job.undoes, job.problem) for job in stored]

    def _path(self, job: Job) -> Path:
        return self.folder / f"{job.time:015}-{encode_name(job.plan.id)}.{'failed' if job.problem else 'json'}"


def inherit_jobs(fork: Session) -> None:
    """Copies the parent's queue to a fork that has made no request yet. The log that DSH copied lacks those jobs."""
    created = fork.header["createdAt"]
    if not fork.header.get("isSeeded") or any(sent.time > created for sent in fork.requests.sent()[-1:]):
        return
    parent = parent_of(fork)
    if parent and parent in fork.log.home.shared.ids_with_waiting_jobs():
        left_at = forked_at(fork)
        for job in Queue(fork.log.home.find(parent)).waiting():
            if job.time <= left_at:
                Queue(fork.log).put(job)


def what_remains(plan: Plan, context: Sequence[ContextMessage]) -> Plan:
    """A queued plan with its messages' current seqs, less whatever an interrupted append has already written."""
    by_id = {node.message["id"]: node for node in context}
    changes = []
    for change in plan.changes:
        if change.ids:
            first, last = (by_id.get(message_id) for message_id in change.ids)
            if _result_of(change, plan, by_id):
                continue
            if not (first and last):
                seq = change.last if first else change.first
                raise Refusal(Code.STALE, phrase("Message {seq} is not in the context.", seq=seq))
            change = change.moved_to(first.seq, last.seq)
        changes.append(change)
    return Plan(plan.id, tuple(changes))


def already_written(plan: Plan, session: Session) -> list[tuple[Change, ContextMessage]]:
    """What an interrupted append left in the log, where no plan's record has claimed it yet."""
    by_id = {node.message["id"]: node for node in session.context}
    written = []
    for change in plan.changes:
        node = _result_of(change, plan, by_id)
        owner = node and session.history.owner(node.seq)
        if node and owner and not owner.plan_id:
            written.append((change, node))
    return written


def _result_of(change: Change, plan: Plan, by_id: Mapping[str, ContextMessage]) -> ContextMessage | None:
    if not change.ids:
        return None
    first = by_id.get(change.ids[0])
    if first and _is_done(change, first):
        return first
    return by_id.get(plan.replacement_id(change.ids[0]))


def _is_done(change: Change, node: ContextMessage) -> bool:
    if isinstance(change, Edit) and change.block is not None and change.block < len(node.content):
        return text_of(node.content[change.block]) == change.text
    return isinstance(change, Mask) and is_mask_stub(node.text)
