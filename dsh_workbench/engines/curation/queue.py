"""Plans that wait for DSH to let go of their session. One file each, so writers never collide."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dsh_workbench.engines.curation.apply import apply_plan
from dsh_workbench.engines.curation.plan import Plan
from dsh_workbench.engines.log.home import Log, decode_name, encode_name
from dsh_workbench.engines.log.lock import is_held
from dsh_workbench.engines.refusal import Phrase, Refusal, StoredPhrase
from dsh_workbench.engines.storage import load_record, save_record
from dsh_workbench.engines.workbench import Workbench

_PASSING_TROUBLE = ("busy", "write-failed", "backup-failed", "damaged", "unreadable")


class Job(msgspec.Struct, frozen=True):
    time: int
    plan: Plan
    problem: StoredPhrase | None = None
    """Why it can never be written. It stays listed until the user dismisses it."""

    @property
    def failure(self) -> Phrase | None:
        return Phrase(*self.problem) if self.problem else None


class Queue:
    def __init__(self, log: Log) -> None:
        self.folder = log.home.shared / "queue" / encode_name(log.id)

    def jobs(self) -> list[Job]:
        return [job for path in sorted(self.folder.glob("*.json")) if (job := load_record(path, Job))]

    def put(self, job: Job) -> None:
        save_record(self._path(job), job)

    def remove(self, job: Job) -> None:
        self._path(job).unlink(missing_ok=True)

    def _path(self, job: Job) -> Path:
        return self.folder / f"{job.time:015}-{encode_name(job.plan.id)}.json"


@dataclass(frozen=True)
class Flushed:
    session_id: str
    refusal: Refusal | None


def flush_queues(bench: Workbench) -> Iterator[Flushed]:
    """Writes what waits for any session that is now free."""
    for name in sorted({path.parent.name for path in bench.home.shared.glob("queue/*/*.json")}):
        session_id = decode_name(name)
        try:
            yield from _flush(bench, bench.home.find(session_id))
        except Refusal as refusal:
            if refusal.code not in ("busy", "not-found"):
                yield Flushed(session_id, refusal)


def _flush(bench: Workbench, log: Log) -> Iterator[Flushed]:
    queue = Queue(log)
    for job in [] if is_held(log) else [job for job in queue.jobs() if not job.problem]:
        try:
            apply_plan(bench, log, job.plan)
        except Refusal as refusal:
            if refusal.code in _PASSING_TROUBLE:
                raise
            queue.put(msgspec.structs.replace(job, problem=refusal.cause.stored()))
            yield Flushed(log.id, refusal)
        else:
            queue.remove(job)
            yield Flushed(log.id, None)
