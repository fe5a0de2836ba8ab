"""What the character knows: facts ranked by score, the overlay on its Canon, and the recap."""

from math import exp
from typing import NamedTuple

from dsh_workbench.engines.interlude.clock import DAY
from dsh_workbench.engines.interlude.state import Fact, Overlay, State

_MAX_FACTS = 200


class Score(NamedTuple):
    importance: float
    confidence: float
    recency: float
    promise: float

    @property
    def total(self) -> float:
        return sum(self)


def score(fact: Fact, now: int) -> Score:
    days = max(now - (fact.last_seen_at or fact.updated_at or fact.created_at or 0), 0) / DAY
    return Score(
        importance=0.5 * fact.importance,
        confidence=0.35 * fact.confidence,
        recency=0.15 * exp(-days / 30),
        promise=0.2 if fact.scope == "promise" else 0.0,
    )


def ranked(state: State, now: int) -> list[Fact]:
    """The active facts, best first."""
    active = [fact for fact in state.facts if fact.status == "active"]
    return sorted(active, key=lambda fact: (-score(fact, now).total, -(fact.updated_at or 0)))


def add_fact(state: State, now: int, content: str, scope: str, importance: float, confidence: float = 0.5) -> Fact:
    """A fact that is already known is refreshed instead."""
    content = content.strip()[:4000]
    if known := next((fact for fact in state.facts if fact.status == "active" and fact.content == content), None):
        known.importance, known.updated_at, known.last_seen_at = max(known.importance, importance), now, now
        return known
    stamps = {"created_at": now, "updated_at": now, "last_seen_at": now}
    figures = {"importance": importance, "confidence": confidence}
    fact = Fact.validated(id=state.new_id("f"), scope=scope, content=content, status="active", **figures, **stamps)
    if len(state.facts) >= _MAX_FACTS:  # the oldest closed fact makes room, or else the oldest of all
        state.facts.remove(next((old for old in state.facts if old.status != "active"), state.facts[0]))
    state.facts = [*state.facts, fact]
    return fact


def set_overlay(state: State, now: int, layer: str, content: str) -> None:
    """Each layer has at most one entry; an empty text removes it."""
    entry = next((entry for entry in state.overlay if entry.layer == layer), None)
    state.overlay = [other for other in state.overlay if other is not entry]
    if content.strip():
        entry = entry or Overlay(id=state.new_id("o"), layer=layer, content="", evidence=0)
        entry.content, entry.evidence, entry.applied_at = content.strip()[:1000], entry.evidence + 1, now
        state.overlay.append(entry)


def set_continuity(state: State, now: int, text: str) -> None:
    state.continuity, state.continuity_updated_at = text.strip(), now
