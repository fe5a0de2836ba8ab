"""What a log's rows say about where its session came from."""

from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from dsh_workbench.engines.base.jsontext import Json


class ForkPoint(NamedTuple):
    """The last row that the parent of a fork is known to have written itself."""

    seq: int
    time: int
    is_seed_end: bool = False
    """Whether the parent was itself a fork in which nothing was said. The row can then be dated before the parent."""


class Origin(msgspec.Struct, frozen=True):
    seed_end: int = -1
    """In a fork, the row after those that DSH copied."""
    seed_end_time: int = 0
    fork_points: tuple[ForkPoint, ...] = ()
    """One for each fork in its ancestry, oldest first."""
    last_delivered_as: str | None = None
    """The session id in the latest upload receipt (`delivery-accepted`) that the log inherited."""
    branch_record: int = -1
    left_behind: tuple[str, ...] = ()
    """In a branch of ours, the row types and unknown names that it could not take from its parent."""

    def forked_after(self, seq: int, time: int, last_words: tuple[int, int] | None) -> "Origin":
        last_spoken = ForkPoint(*(last_words or (-1, 0)))
        last_seed_end = ForkPoint(self.seed_end, self.seed_end_time, is_seed_end=True)
        point = max(last_spoken, last_seed_end)
        points = (*self.fork_points, point) if point.seq >= 0 else self.fork_points
        return replace(self, seed_end=seq, seed_end_time=time, fork_points=points)

    def delivered_as(self, session_id: Any, own_id: str) -> "Origin":
        is_inherited = isinstance(session_id, str) and session_id != own_id
        return replace(self, last_delivered_as=session_id) if is_inherited else self

    def branched(self, seq: int, record: Json) -> "Origin":
        return replace(self, branch_record=seq, left_behind=tuple(map(str, record.get("leftBehind", ()))))
