"""When things happened in a session, as far as anyone asks."""

from bisect import bisect_left
from typing import NamedTuple


class TurnEnd(NamedTuple):
    seq: int
    time: int
    turn: int
    reason: str

    @property
    def is_completed(self) -> bool:
        return self.reason == "completed"


class Timeline:
    def __init__(self) -> None:
        self.last_prompts: tuple[tuple[int, int], ...] = ()
        """The seq and time of a person's last two messages."""
        self.last_reply: tuple[int, int] | None = None
        self.turn_ends: list[TurnEnd] = []
        """Without the empty turns that curation writes."""

    def copy(self) -> "Timeline":
        twin = Timeline()
        twin.last_prompts, twin.last_reply, twin.turn_ends = self.last_prompts, self.last_reply, self.turn_ends[:]
        return twin

    def turns_since(self, seq: int) -> list[TurnEnd]:
        return self.turn_ends[bisect_left(self.turn_ends, (seq,)) :]
