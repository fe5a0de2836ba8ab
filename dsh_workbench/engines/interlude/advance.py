"""Auto-advance: the story moves on by itself, and now and then the character says something."""

from dsh_workbench.engines.interlude.clock import MINUTE, local, to_iso
from dsh_workbench.engines.interlude.config import Config
from dsh_workbench.engines.interlude.schedule import fnv1a, next_anchor
from dsh_workbench.engines.interlude.state import State


def draw_for(state: State) -> float:
    """A random number from 0 to 1, fixed until the next advance: a new one at every scan would favour short waits."""
    return fnv1a(f"{state.last_auto_advance_at}|{state.session_id}") / 2**32


def advance_cause(state: State, config: Config, now: int, draw: float) -> str | None:
    """`interval`, `anchor` or `rest` if an advance is due."""
    runtime = config.runtime
    advanced_at, spoke_at = state.last_auto_advance_at or 0, state.last_assistant_at or 0
    if not runtime.auto_advance_enabled:
        return None
    if rest := config.rest_window_at(local(now, config.zone)):
        wait = rest.min_interval_minutes + draw * (rest.max_interval_minutes - rest.min_interval_minutes)
        return "rest" if now - max(advanced_at, state.last_user_at or 0) >= wait * MINUTE else None
    interval = runtime.auto_advance_interval_minutes * MINUTE
    jitter = (draw - 0.5) * runtime.auto_advance_jitter_minutes * MINUTE
    if now - advanced_at >= interval and now - spoke_at >= interval + jitter:
        return "interval"
    anchor = next_anchor(state.preplan, config, max(advanced_at, spoke_at))
    return "anchor" if config.schedule_preplan.anchor_auto_advance and anchor and anchor <= now else None


def reason_for_silence(state: State, config: Config, now: int) -> str | None:
    if not (config.im.auto_message and config.im.deliver_auto_advance):
        return "auto-message-disabled"
    if now - (state.last_auto_message_at or 0) < config.im.message_interval_minutes * MINUTE:
        return "message-interval"
    return "daily-quota" if state.reached_out >= config.proactive.max_per_day else None


def begin_advance(state: State, config: Config, now: int) -> str | None:
    """Returns why the character may not speak in this advance, or None if it may."""
    reason = reason_for_silence(state, config, now)
    state.last_auto_advance_at = now
    state.advance_mode = "story-only" if reason else "speak"
    state.last_advance_delivery = {"at": to_iso(now), "mode": state.advance_mode, "reason": reason or ""}
    return reason


def finish_advance(state: State, now: int, sent: int, reason: str = "") -> None:
    state.advance_mode = None
    earlier = state.last_advance_delivery or {}
    outcome = {"mode": "speak" if sent else "story-only", "reason": earlier.get("reason") or reason, "sentCount": sent}
    state.last_advance_delivery = {"at": to_iso(now), **outcome}
    if sent:
        state.last_auto_message_at = now
        state.reached_out += 1
