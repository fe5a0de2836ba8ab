"""A user's corrections to a character, from typed values that are checked first."""

import re
from functools import reduce
from typing import Annotated, Any, TypeVar

from pydantic import Field, StringConstraints

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.files import save_record
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.base.models import PluginModel
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.interlude import agency, dsh_hds_interlude, memory, mood, store, todos
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.interlude.clock import MINUTE, clock_text, parse_moment, typed_minute
from dsh_workbench.engines.interlude.config import Config, RestWindow, Share
from dsh_workbench.engines.interlude.replanning import materialise
from dsh_workbench.engines.interlude.state import Fact, Intent
from dsh_workbench.engines.log.session import Session

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
REST = "runtime.restWindows"
Item = TypeVar("Item", Fact, Intent)


class _TypedFact(PluginModel):
    content: Text
    scope: str
    importance: Share
    confidence: Share
    status: str = "active"


class _TypedTodo(PluginModel):
    summary: Text
    due: str
    kind: str
    status: str = "pending"


class _TypedMood(PluginModel):
    total: float = Field(ge=-1000, le=1000)
    direction: str | None
    intensity: float = Field(ge=0, le=3)
    description: str = Field(max_length=800)


def put_fact(character: Character, now: int, fact_id: str | None, **typed: Any) -> None:
    values, state = _TypedFact.validated(**typed), character.state
    if fact_id:
        fact = _find(state.facts, fact_id)
    else:
        fact = memory.add_fact(state, now, values.content, values.scope, values.importance)
    for name, value in (*values, ("updated_at", now)):
        setattr(fact, name, value)


def put_todo(character: Character, now: int, todo_id: str | None, clock: int = 0, **typed: Any) -> None:
    """A relative time counts from `clock`, if that has been moved ahead."""
    values, state = _TypedTodo.validated(**typed), character.state
    due_at = parse_moment(values.due, character.config.zone, max(now, clock))
    if values.status == "pending" and now - due_at > todos.LIFETIME:
        raise Refusal(Code.INVALID, phrase("That is over six hours ago, so it would expire at once."))
    if todo_id:
        intent = _find(state.intents, todo_id)
    else:
        intent = todos.add_todo(state, now, values.summary, due_at, values.kind)
    if values.status == "pending" and intent.status != "pending":
        intent.forget("attempts", "failure", "delivered_at", "skipped_reason", "expired_reason")
    intent.summary, intent.due_at, intent.kind, intent.status = values.summary, due_at, values.kind, values.status


def put_overlay(character: Character, now: int, layer: str, content: str) -> None:
    if len(content) > 1000:
        raise Refusal(Code.INVALID, phrase("An overlay holds at most 1,000 characters."))
    memory.set_overlay(character.state, now, layer, content)


def put_mood(character: Character, now: int, **typed: Any) -> None:
    values, state = _TypedMood.validated(**typed), character.state
    old = state.alter.emotional_offset
    wanted = (values.direction, values.intensity, values.description)
    if not old or (old.direction, round(old.intensity, 2), old.description) != wanted:
        mood.set_offset(state, now, values.direction, values.intensity, values.description)
    state.alter = state.alter.model_copy(update={"alter_value": values.total})


def put_agency(character: Character, now: int, next_opportunity: str, **situation: str) -> None:
    opportunity_at = parse_moment(next_opportunity, character.config.zone, now) if next_opportunity.strip() else None
    longest = character.config.agency.max_window_minutes
    if opportunity_at and opportunity_at > now + longest * MINUTE:
        cause = phrase("A situation lasts at most {n} minutes; then the character counts as free.", n=f"{longest:g}")
        raise Refusal(Code.INVALID, cause, phrase("Give an earlier time, or raise that limit in Settings."))
    agency.set_window(character.state, character.config.agency, now, opportunity_at, **situation)


def remove(character: Character, item_id: str) -> None:
    state = character.state
    state.facts = [fact for fact in state.facts if fact.id != item_id]
    state.intents = [intent for intent in state.intents if intent.id != item_id]


def setting_at(config: Config, path: str) -> Any:
    """`path` is dotted, in the plugin's spelling. Rest windows read as `23:00-07:00, 13:00-14:00`."""
    if path == REST:
        return ", ".join(f"{window.start}-{window.end}" for window in config.runtime.rest_windows if window.enabled)
    value = reduce(dict.__getitem__, path.split("."), config.as_json())
    return int(value) if isinstance(value, float) and value.is_integer() else value


def put_settings(env: Environment, session: Session, typed: dict[str, Any]) -> None:
    """Stores only the changed values for this session, so the rest keep following dsh-hds-interlude's configuration."""
    home = session.log.home
    with store.locked(home, session.id):
        own = (store.own_settings(home, session.id) or store.OwnSettings()).config
        before = store.checked_config(home, own)
        for path, value in typed.items():
            if str(value) != str(setting_at(before, path)):
                stored = _rest_windows(value, before) if path == REST else value
                own = dsh_hds_interlude.merged(own, _nested(path, stored))
        after = store.checked_config(home, own)
        save_record(home.shared.session(session.id).interlude_settings, store.OwnSettings(own))
    if after.time_zone != before.time_zone:  # a schedule counts only in its own zone
        with store.changing(env, session) as character:
            if character.state.preplan:
                materialise(character.state.preplan, after, env.now())


def _nested(path: str, value: Any) -> Any:
    """`a.b` and 1 give `{"a": {"b": 1}}`."""
    for key in reversed(path.split(".")):
        value = {key: value}
    return value


def _rest_windows(text: str, config: Config) -> list[Json]:
    model = next(iter(config.runtime.rest_windows), RestWindow())
    windows = []
    for part in filter(str.strip, re.split("[,，、;；]", text)):
        first, _, last = re.sub("[–—~～〜到至]|to", "-", part).partition("-")
        start, end = typed_minute(first), typed_minute(last)
        if start is None or end is None or start == end:
            raise Refusal(Code.INVALID, phrase("“{text}” is not a span such as 23:00-07:00.", text=part.strip()[:40]))
        windows.append(model.changed(enabled=True, start=clock_text(start), end=clock_text(end)).as_json())
    return windows


def _find(items: list[Item], item_id: str) -> Item:
    for item in items:
        if item.id == item_id:
            return item
    raise Refusal(Code.STALE, phrase("It has been removed meanwhile."))
