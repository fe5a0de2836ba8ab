"""Work that waits on a session that DSH holds. One file a job, so writers never collide."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dsh_workbench.engines.base.errors import Phrase, Refusal, StoredPhrase, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import load_record, remove, save_record
from dsh_workbench.engines.dsh.home import Home, Log, decode_name, encode_name
from dsh_workbench.engines.log.parentage import forked_at, parent_of
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.placeholders import is_mask_stub
from dsh_workbench.engines.plans.changes import Operation, Plan
from dsh_workbench.engines.plans.resolve import replacement_id


class Job(msgspec.Struct, frozen=True):
    time: int
    plan: Plan
    """An undo has an id and no operations."""
    undoes: int | None = None
    problem: StoredPhrase | None = None
    """Why it can never be written. It stays listed until the user dismisses it."""

    @property
    def effects(self) -> Counter[str]:
        return Counter(["undo"] if self.undoes is not None else (op.action for op in self.plan.operations))

    @property
    def is_appendable(self) -> bool:
        """Whether the bridge can write it between two steps."""
        return self.undoes is None and all(operation.action != "filter" for operation in self.plan.operations)

    @property
    def failure(self) -> Phrase | None:
        return Phrase(*self.problem) if self.problem else None


class Queue:
    """A job that failed ends in `.failed`, so that the plugin, which looks only at names, passes over it."""

    def __init__(self, log: Log) -> None:
        self.folder = log.home.shared / "queue" / encode_name(log.id)
        self._is_ours = log.in_home

    def jobs(self) -> list[Job]:
        return self._load("[0-9]*")

    def waiting(self) -> list[Job]:
        """In the order in which they take effect. No undo is queued behind a plan that needs what it undoes."""
        return sorted(self._load("*.json"), key=lambda job: job.undoes is None)

    def put(self, job: Job) -> None:
        save_record(self._path(job), job)

    def remove(self, job: Job) -> None:
        with refusing_os_errors("write-failed", self.folder, phrase("Check the folder's permissions.")):
            remove(self._path(job))

    def report(self, failures: Iterable[tuple[Job, Refusal]]) -> None:
        for job, refusal in failures:
            self.put(replace(job, problem=refusal.cause.stored()))
            self.remove(job)

    def _load(self, pattern: str) -> list[Job]:
        paths = sorted(self.folder.glob(pattern)) if self._is_ours else []
        return [job for path in paths if (job := load_record(path, Job))]

    def _path(self, job: Job) -> Path:
        return self.folder / f"{job.time:015}-{encode_name(job.plan.id)}.{'failed' if job.problem else 'json'}"


def queued_session_ids(home: Home) -> list[str]:
    return sorted({decode_name(path.parent.name) for path in home.shared.glob("queue/*/*.json")})


def inherit_jobs(fork: Session) -> None:
    """DSH seeds a fork from its parent's log, which lacks what is still queued. Acts until its first request."""
    created = fork.header["createdAt"]
    if not fork.header.get("isSeeded") or any(sent.time > created for sent in fork.requests.sent()[-1:]):
        return
    if (parent := parent_of(fork)) and parent in queued_session_ids(fork.log.home):
        left_at = forked_at(fork)
        for job in Queue(fork.log.home.find(parent)).waiting():
            if job.time <= left_at:
                Queue(fork.log).put(job)


def what_remains(plan: Plan, context: Sequence[ContextMessage]) -> Plan:
    """A queued plan with today's seqs, less whatever an interrupted append has already written."""
    by_id = {node.message["id"]: node for node in context}
    operations = []
    for operation in plan.operations:
        if operation.ids:
            first, last = (by_id.get(message_id) for message_id in operation.ids)
            if _result_of(operation, plan, by_id):
                continue
            if not (first and last):
                seq = operation.last if first else operation.first
                raise Refusal("stale", phrase("Message {seq} is not in the context.", seq=seq))
            operation = replace(operation, first=first.seq, last=last.seq)
        operations.append(operation)
    return Plan(plan.id, tuple(operations))


def already_written(plan: Plan, session: Session) -> list[tuple[Operation, ContextMessage]]:
    """What an interrupted append left in the log, where no plan's record has claimed it yet."""
    by_id = {node.message["id"]: node for node in session.context}
    return [
        (operation, node)
        for operation in plan.operations
        if (node := _result_of(operation, plan, by_id))
        and (change := session.history.owner(node.seq))
        and not change.plan_id
    ]


def _result_of(operation: Operation, plan: Plan, by_id: Mapping[str, ContextMessage]) -> ContextMessage | None:
    if not operation.ids:
        return None
    first = by_id.get(operation.ids[0])
    return first if first and _is_done(operation, first) else by_id.get(replacement_id(plan, operation.ids[0]))


def _is_done(operation: Operation, node: ContextMessage) -> bool:
    if operation.action == "mask":
        return is_mask_stub(node.text)
    texts = [block.get("text") for block in node.content]
    return (
        operation.action == "edit" and operation.block is not None and texts[operation.block :][:1] == [operation.text]
    )
