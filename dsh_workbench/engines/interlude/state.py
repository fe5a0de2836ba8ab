"""dsh-hds-interlude's state file. Keys that we do not know survive at every level, and absent ones stay absent."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainSerializer

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.base.models import PluginModel

Instant = Annotated[int, BeforeValidator(lambda value: round(value) if isinstance(value, float) else value)]
Number = Annotated[float, PlainSerializer(lambda value: int(value) if value % 1 == 0 else value)]
"""Keeps a whole number whole, as JavaScript writes it."""
SCOPES = ("general", "event", "promise", "relationship", "world")
LAYERS = ("character", "perspective", "relationship", "world")
INTENT_KINDS = ("reminder", "followup", "reply", "contact", "promise")
BLOCK_KINDS = ("fixed", "routine", "flexible", "open")
LOADS, PRIVACIES = ("free", "occupied", "overloaded"), ("private", "shared", "public")
DEVICE_ACCESS = ("available", "limited", "unavailable")


class Stored(PluginModel, extra="allow", allow_inf_nan=False):
    """Unlike other `PluginModel` models, these are changed in place."""

    def as_json(self) -> Json:
        return self.model_dump(by_alias=True, exclude_unset=True)

    def forget(self, *names: str) -> None:
        """Leaves these fields out of the file, rather than writing them as null."""
        for name in names:
            setattr(self, name, None)
            self.model_fields_set.discard(name)


class Fact(Stored):
    id: str
    scope: str = "general"
    content: str
    status: str = "active"
    importance: Number = 0.5
    confidence: Number = 0.5
    created_at: Instant | None = None
    updated_at: Instant | None = None
    last_seen_at: Instant | None = None


class Overlay(Stored):
    id: str = ""
    layer: str
    content: str
    evidence: int = 1
    applied_at: Instant | None = None


class Intent(Stored):
    """A to-do."""

    id: str
    kind: str = "followup"
    summary: str
    due_at: Instant
    created_at: Instant | None = None
    status: str = "pending"
    attempts: int | None = None
    delivering_at: Instant | None = None
    delivered_at: Instant | None = None
    recovered_at: Instant | None = None
    failed_at: Instant | None = None
    settled_at: Instant | None = None
    failure: str | None = None
    expired_reason: str | None = None
    skipped_reason: str | None = None
    pending_text: str | None = None
    pending_remaining: list[str] | None = None
    bundled: list[Json] | None = None
    bundled_into: str | None = None
    auto: str | None = None
    source_phrase: str | None = None


class Offset(Stored):
    direction: str
    description: str = ""
    intensity: Number = 1
    generated_at: str | None = None


class Shift(Stored):
    turn: int = 0
    phase: str = "user-message"
    alter: Number = 0
    alter_value: Number = 0
    timestamp: str | None = None


class Alter(Stored):
    """The mood."""

    alter_value: Number = 0
    alter_weight: Number = 0
    last_trigger_direction: int = 0
    emotional_offset: Offset | None = None
    history: list[Shift] = []
    last_updated_at: str | None = None
    last_analysis_attempt_at: str | None = None


class AgencyWindow(Stored):
    activity_load: str = "free"
    privacy: str = "private"
    device_access: str = "available"
    basis: str = ""
    source_entry_ids: list[Any] = []
    valid_until: str | None = None
    updated_at: str | None = None
    next_opportunity_at: str | None = None


class ScheduleBlock(Stored):
    id: str
    start: str
    end: str
    label: str
    kind: str
    location: str | None = None
    tentative: bool | None = None


class Regime(Stored):
    id: str
    label: str
    first_day: str = Field(alias="from")
    last_day: str | None = Field(default=None, alias="to")
    weekly: dict[str, list[ScheduleBlock]]


class DayException(Stored):
    date: str
    mode: Literal["patch", "replace"]
    reason: str = ""
    remove_block_ids: list[str] = []
    blocks: list[ScheduleBlock] = []


class Preplan(Stored):
    """The schedule."""

    story_id: str = ""
    revision: int = 0
    timezone: str = ""
    valid_from: str | None = None
    valid_through: str | None = None
    last_reviewed_local_date: str | None = None
    review_reason: str = ""
    created_at: str | None = None
    updated_at: str | None = None
    regimes: list[Regime] = []
    exceptions: list[DayException] = []
    materialized_days: list[Json] = []


class State(Stored):
    version: Literal[1]
    session_id: str = ""
    last_seen_seq: int = 0
    turns: int = 0
    last_user_at: Instant | None = None
    previous_user_at: Instant | None = None
    last_assistant_at: Instant | None = None
    last_injected_at: Instant | None = None
    continuity: str = ""
    continuity_updated_at: Instant | None = None
    seq: int = 0
    facts: list[Fact] = []
    overlay: list[Overlay] = []
    intents: list[Intent] = []
    agency_window: AgencyWindow | None = None
    roleplay: bool = False
    canon_injected: bool = False
    reached_out: int = 0
    reached_out_day: str = ""
    last_auto_advance_at: Instant | None = None
    last_auto_message_at: Instant | None = None
    alter: Alter = Alter()
    preplan: Preplan | None = None
    advance_mode: str | None = None
    last_advance_delivery: Json | None = None
    commitment_fingerprints: list[Json] | None = None

    def new_id(self, prefix: str) -> str:
        taken = {item.id for items in (self.facts, self.overlay, self.intents) for item in items}
        self.seq += 1
        while f"{prefix}{self.seq}" in taken:  # the counter may have been edited by hand
            self.seq += 1
        return f"{prefix}{self.seq}"
