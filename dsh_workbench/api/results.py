"""What the API returns. The dicts are those that the commands print with `--json`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, NotRequired, TypedDict

from dsh_workbench.engines.base.errors import Refusal


class SessionInfo(TypedDict):
    id: str
    title: str
    cwd: str | None
    format: int
    model: str
    updated: int
    """Milliseconds since the epoch."""
    bytes: int
    tokens: int | None
    parent: str | None
    held: bool
    archived: bool
    unknown: list[str]
    state: Literal["free", "held", "archived", "damaged", "rescued", "newer", "unreadable"]
    problem: str | None
    rescued_as: str | None
    path: str


class BlockInfo(TypedDict):
    type: str
    text: str


class MessageInfo(TypedDict):
    seq: int
    turn: int
    role: str
    source: str
    tokens: int
    text: str
    blocks: list[BlockInfo]
    notes: list[str]
    expect: str


class Stats(TypedDict):
    session: str
    messages: int
    tokens: int
    window: int | None
    by_kind: dict[str, int]
    by_tool: dict[str, int]


class ChangeInfo(TypedDict):
    seq: int | None
    """None while it is queued."""
    time: int
    author: str
    effects: dict[str, int]
    undone: bool
    obstacle: str | None


class PlanEntry(TypedDict):
    """One change as a plan file has it, with exactly one of the first five keys."""

    drop: NotRequired[Sequence[int]]
    summarise: NotRequired[Sequence[int]]
    mask: NotRequired[int]
    strip: NotRequired[int]
    edit: NotRequired[int]
    block: NotRequired[int]
    text: NotRequired[str]
    reason: NotRequired[str]
    expect: NotRequired[str]


class Suggestion(NamedTuple):
    changes: list[PlanEntry]
    budget: int
    tokens_before: int
    tokens_after: int
    shortfall: Refusal | None
    """Why the budget cannot be met. The changes then come as close as they can."""


class Result(TypedDict):
    session: str
    """The id of the session itself, or of its new branch."""
    status: Literal["applied", "queued", "dry-run"]
    tokens_before: int
    tokens_after: int
