"""The mood ("alter"): small shifts add up until they tip it. Positive is more serious."""

from dsh_workbench.engines.interlude.clock import HOUR, MINUTE, from_iso, to_iso
from dsh_workbench.engines.interlude.config import AlterSettings
from dsh_workbench.engines.interlude.state import Alter, Offset, Shift, State

MAX_SHIFT = 5
_COOLDOWN = 5 * MINUTE
_HISTORY = 50


def threshold(alter: Alter, settings: AlterSettings, now: int) -> float:
    """Lower while the conversation is dense."""
    recent = sum(now - (from_iso(shift.timestamp) or 0) <= HOUR for shift in alter.history)
    return settings.base_threshold * max(0.5, 1 - settings.density_factor * min(recent / 10, 1))


def shown_offset(alter: Alter, settings: AlterSettings) -> Offset | None:
    return alter.emotional_offset if settings.enabled and alter.alter_weight >= settings.min_weight else None


def shift(state: State, settings: AlterSettings, now: int, amount: int, note: str = "") -> bool:
    """Adds `amount` to the running total. Returns whether that tipped the mood."""
    amount = max(-MAX_SHIFT, min(amount, MAX_SHIFT))
    if not amount:
        return False
    alter = state.alter = state.alter.model_copy()
    alter.alter_value = max(-1000, min(alter.alter_value + amount, 1000))
    alter.last_updated_at = to_iso(now)
    turn = alter.history[-1].turn + 1 if alter.history else 1
    entry = Shift(turn=turn, phase="user-message", alter=amount, alter_value=alter.alter_value, timestamp=to_iso(now))
    alter.history = [*alter.history, entry][-_HISTORY:]
    if alter.emotional_offset:
        rate = settings.same_direction_boost if amount * alter.last_trigger_direction > 0 else -settings.opposite_decay
        alter.alter_weight = round(max(0, min(alter.alter_weight + abs(amount) * rate, 1)), 6)
        if alter.alter_weight < settings.min_weight:
            alter.emotional_offset, alter.alter_weight = None, 0
    limit = threshold(alter, settings, now)
    if abs(alter.alter_value) < limit or now - (from_iso(alter.last_analysis_attempt_at) or 0) < _COOLDOWN:
        return False
    intensity = min(abs(alter.alter_value) / max(1, limit), settings.max_intensity)
    set_offset(state, now, "serious" if alter.alter_value > 0 else "relaxed", intensity, note)
    state.alter.alter_value, state.alter.last_analysis_attempt_at = 0, to_iso(now)
    return True


def set_offset(state: State, now: int, direction: str | None, intensity: float, description: str) -> None:
    """Sets the mood that the model is told of. Without a direction, clears it."""
    alter = state.alter = state.alter.model_copy()
    alter.emotional_offset, alter.alter_weight, alter.last_updated_at = None, 0, to_iso(now)
    if direction:
        fields = {"direction": direction, "description": description[:800], "generated_at": to_iso(now)}
        alter.emotional_offset = Offset.validated(**fields, intensity=intensity)
        alter.alter_weight = 1
        alter.last_trigger_direction = 1 if direction == "serious" else -1
