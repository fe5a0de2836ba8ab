"""When things happened in a session: prompts, replies, turn ends, compactions and the provider's counts."""

from bisect import bisect_left
from copy import copy
from typing import Any, NamedTuple


class TurnEnd(NamedTuple):
    seq: int
    time: int
    turn: int
    reason: str
    error: str = ""

    @property
    def is_completed(self) -> bool:
        return self.reason == "completed"


class Usage(NamedTuple):
    """The provider's count of one request."""

    seq: int
    turn: int
    total: int
    cached: int
    revision: int
    """The timeline's `revision` at that request."""
    is_plain: bool
    """Whether the request was the context as logged, not one that a strategy or filter altered."""


class Timeline:
    def __init__(self) -> None:
        self.last_prompts: tuple[tuple[int, int], ...] = ()
        """The seq and time of a person's last two messages."""
        self.last_reply: tuple[int, int] | None = None
        self.last_typed_at: int | None = None
        """The date that DSH's sidebar shows."""
        self.todo_turn = -1
        """The turn that last wrote the to-do list. DSH clears the list when another starts."""
        self.turn_ends: list[TurnEnd] = []
        """Without the empty turns that curation writes."""
        self.usages: list[Usage] = []
        self.revision = 0
        """Counts whatever alters a request other than by adding messages: a replacement, a new header, a plan."""
        self.is_request_altered = False
        self.failed_compactions: tuple[tuple[int, str], ...] = ()
        """The seq and error of the last two that failed since one succeeded."""
        self.repaired_at = self.rates_recorded_at = -1

    @property
    def last_words(self) -> tuple[int, int] | None:
        """The seq and time of the latest prompt or reply."""
        return max(filter(None, (self.last_reply, *self.last_prompts)), default=None)

    def copy(self) -> "Timeline":
        twin = copy(self)
        twin.turn_ends, twin.usages = self.turn_ends[:], self.usages[:]
        return twin

    def add_usage(self, seq: int, turn: int, usage: Any) -> None:
        try:
            cached = usage.get("cacheReadTokens") or 0
            total = int(usage["inputTokens"] + cached + (usage.get("cacheWriteTokens") or 0))
        except (AttributeError, LookupError, TypeError, OverflowError):  # many providers give none
            total = 0
        if total > 0:
            self.usages.append(Usage(seq, turn, total, cached, self.revision, not self.is_request_altered))
        self.is_request_altered = False

    def end_turn(self, seq: int, time: int, turn: int, reason: Any) -> None:
        kind = str(reason.get("kind")) if isinstance(reason, dict) else ""
        error = _error_text({**reason, "kind": ""}) if kind == "error" else ""
        self.turn_ends.append(TurnEnd(seq, time, turn, kind, error))

    def end_compaction(self, seq: int, error: Any) -> None:
        self.failed_compactions = (*self.failed_compactions[-1:], (seq, _error_text(error))) if error else ()

    def turns_since(self, seq: int) -> list[TurnEnd]:
        return self.turn_ends[bisect_left(self.turn_ends, (seq,)) :]


def _error_text(error: Any) -> str:
    if not isinstance(error, dict):
        return str(error)
    parts = map(_error_text, error.values())
    return " ".join(part for part in parts if part)
