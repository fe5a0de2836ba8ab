"""What a log's rows say about where its session came from."""

from typing import Any

import msgspec
from msgspec.structs import replace

from dsh_workbench.engines.jsontext import Json


class Origin(msgspec.Struct, frozen=True):
    seed_end: int = -1
    """In a fork, the row after those that DSH copied."""
    fork_points: tuple[tuple[int, int], ...] = ()
    """The seq and time of the last prompt or reply that each fork in its ancestry copied, oldest first."""
    last_delivered_as: str | None = None
    """The session that its latest inherited upload receipt names."""
    branch_record: int = -1
    left_behind: tuple[str, ...] = ()
    """In a branch of ours, the row types and unknown names that it could not take from its parent."""

    def forked_after(self, seq: int, last_words: tuple[int, int] | None) -> "Origin":
        return replace(self, seed_end=seq, fork_points=(*self.fork_points, *filter(None, [last_words])))

    def delivered_as(self, session_id: Any, own_id: str) -> "Origin":
        is_inherited = isinstance(session_id, str) and session_id != own_id
        return replace(self, last_delivered_as=session_id) if is_inherited else self

    def branched(self, seq: int, record: Json) -> "Origin":
        return replace(self, branch_record=seq, left_behind=tuple(map(str, record.get("leftBehind", ()))))
