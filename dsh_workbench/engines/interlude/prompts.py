"""The texts that tell the model who it is and where things stand."""

import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from dsh_workbench.engines.interlude import memory, mood, schedule, todos
from dsh_workbench.engines.interlude.clock import MINUTE, duration_parts, local, phase
from dsh_workbench.engines.interlude.config import Config
from dsh_workbench.engines.interlude.state import Intent, State

_DUE_SHOWN, _PLANS_SHOWN = 5, 6


@cache
def _wording() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("wording.toml").read_text("utf-8"))


class Prompts:
    def __init__(self, config: Config, language: str) -> None:
        self._config = config
        self.words: dict[str, Any] = _wording()[language]

    def canon(self) -> str:
        """Empty while no story is written."""
        story, words = self._config.story, self.words
        parts = {
            **dict(story.character),
            "perspective": story.perspective,
            **dict(story.world),
            "counterpart": story.counterpart.profile,
            "initial": story.counterpart.initial,
            **dict(story.plot),
        }
        if not any(text.strip() for text in parts.values()):
            return ""
        parts |= {"name": parts["name"] or words["unnamed"], "style": parts["style"] or words["default_style"]}
        sections = [f"## {words['story'][name]}\n{text.strip()}" for name, text in parts.items() if text.strip()]
        return "\n\n".join([words["canon"], *sections])

    def rules(self) -> str:
        config = self._config
        systems = {
            "mood": config.alter_system.enabled,
            "agency": config.agency.enabled,
            "schedule": config.schedule_preplan.enabled,
        }
        system_rules = [self.words[f"rules_{name}"] for name, is_on in systems.items() if is_on]
        return "\n".join([self.words["rules"], *system_rules])

    def block(self, state: State, now: int, user_spoke_at: int | None) -> str:
        """The interlude block, or nothing if it would give only the time.

        `user_spoke_at` is the time of the user's last message before this turn.
        """
        parts = list(self._news(state, now, user_spoke_at))
        has_schedule = state.preplan is not None and state.preplan.timezone == self._config.time_zone
        return self.wrap(self._time(now), *parts) if parts or has_schedule or self._config.always_report_time else ""

    def todo_wake_up(self, intents: Sequence[Intent], now: int) -> str:
        return self.wrap(
            self._time(now), self.words["wake_todo"], *self._due(intents, now), self.words["wake_todo_end"]
        )

    def advance_wake_up(self, now: int, may_speak: bool) -> str:
        return self.wrap(self._time(now), self.words["wake_speak" if may_speak else "wake_silent"])

    def wrap(self, *lines: str) -> str:
        return "\n".join([self.words["open"], *lines, self.words["close"]])

    def duration(self, milliseconds: float) -> str:
        parts = []
        for count, unit in duration_parts(milliseconds):
            forms = self.words["one" if count == 1 else "many"]
            parts.append(forms[unit].format(n=count))
        return str(self.words["separator"].join(parts))

    def _time(self, now: int) -> str:
        moment, words = local(now, self._config.zone), self.words
        names = {"weekday": words["weekdays"][moment.weekday()], "phase": words["phases"][phase(moment)]}
        text: str = words["now"].format(date=moment.date(), time=f"{moment:%H:%M}", **names)
        return text + words["separator"] + words["resting"] if self._config.rest_window_at(moment) else text

    def _due(self, intents: Sequence[Intent], now: int) -> list[str]:
        line = self.words["due_item"]
        return [
            line.format(id=intent.id, summary=intent.summary, duration=self.duration(now - intent.due_at))
            for intent in intents
        ]

    def _news(self, state: State, now: int, user_spoke_at: int | None) -> Iterator[str]:
        config, words = self._config, self.words
        for key, spoke_at in (("user_gap", user_spoke_at), ("own_gap", state.last_assistant_at)):
            if spoke_at and now - spoke_at >= max(config.gap_notice_minutes, 1) * MINUTE:
                yield words[key].format(duration=self.duration(now - spoke_at))
        if due := todos.overdue(state, now)[:_DUE_SHOWN]:
            yield from (words["due"], *self._due(due, now))
        if offset := mood.shown_offset(state.alter, config.alter_system):
            direction = words["serious" if offset.direction == "serious" else "relaxed"]
            line = words["mood"].format(direction=direction, intensity=offset.intensity, description=offset.description)
            yield line.strip()
        if plans := schedule.projection(state.preplan, config, now)[:_PLANS_SHOWN]:
            yield words["schedule"]
            for block, _start, _end, is_undisclosed in plans:
                if is_undisclosed:
                    what = words["veiled"]
                elif block.location:
                    what = f"{block.label} @ {block.location}"
                else:
                    what = block.label
                yield f"- {block.start}–{block.end} {what}"
        if state.preplan and config.schedule_preplan.enabled and schedule.is_review_due(state.preplan, config, now):
            yield words["review"]
        if state.continuity.strip():
            yield words["continuity"].format(text=state.continuity.strip())
        if facts := memory.ranked(state, now)[: config.runtime.memory_limit]:
            yield from (words["facts"], *(f"- {fact.id}: {fact.content}" for fact in facts))
        if state.overlay:
            yield from (words["overlay"], *(f"- {entry.layer}: {entry.content}" for entry in state.overlay))
