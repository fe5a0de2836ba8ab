"""The form behind each row of the interlude screen."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from dsh_workbench.engines.interlude import agency, corrections, memory, store
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.interlude.clock import from_iso, local
from dsh_workbench.engines.interlude.state import (
    DEVICE_ACCESS,
    INTENT_KINDS,
    LAYERS,
    LOADS,
    PRIVACIES,
    SCOPES,
    Fact,
    Intent,
    Overlay,
)
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.workbench import Workbench
from dsh_workbench.i18n import _
from dsh_workbench.screens.form import Field, FormScreen, switch
from dsh_workbench.widgets.interlude_terms import word

_CHOICES = {
    "language": ("auto", "zh", "en"),
    "im.sayFallback": ("strict", "loose"),
    "schedulePreplan.variationLevel": ("stable", "contextual", "granular"),
}


def choice(name: str, label: str, value: str, values: Iterable[str]) -> Field:
    """A stored value that we do not know stays on offer."""
    return Field(name, label, value, [(word(option), option) for option in dict.fromkeys([*values, value])])


class Forms:
    def __init__(self, bench: Workbench, session: Session, character: Character) -> None:
        self._bench, self._session, self._character = bench, session, character

    def of_section(self, section: str, item: object) -> FormScreen[bool] | None:
        """For `item`, or for a new one."""
        match section:
            case "facts":
                return self._fact(item if isinstance(item, Fact) else None)
            case "todos":
                return self._todo(item if isinstance(item, Intent) else None)
            case "overlay":
                return self._overlay(item if isinstance(item, Overlay) else None)
        others = {
            "story": self._story,
            "settings": self._settings,
            "mood": self._mood,
            "agency": self._agency,
            "continuity": self._continuity,
        }
        return others[section]() if section in others else None

    def on_state(
        self, title: str, fields: Sequence[Field], change: Callable[..., object], *arguments: Any
    ) -> FormScreen[bool]:
        def accept(**typed: Any) -> bool:
            with store.changing(self._bench, self._session) as character:
                change(character, self._bench.now(), *arguments, **typed)
            return True

        return FormScreen(title, fields, accept)

    def _time(self, instant: int | None) -> str:
        return f"{local(instant, self._character.config.zone):%Y-%m-%d %H:%M}" if instant else ""

    def _fact(self, old: Fact | None) -> FormScreen[bool]:
        fact = old or Fact(id="", content="")
        fields = [
            Field("content", _("Fact"), fact.content),
            choice("scope", _("Scope"), fact.scope, SCOPES),
            Field("importance", _("Importance, 0 to 1"), fact.importance),
            Field("confidence", _("Confidence, 0 to 1"), fact.confidence),
            choice("status", _("Status"), fact.status, ("active", "resolved")),
        ]
        return self.on_state(_("Fact"), fields, corrections.put_fact, fact.id)

    def _todo(self, old: Intent | None) -> FormScreen[bool]:
        todo = old or Intent(id="", summary="", due_at=0, kind="reminder")
        fields = [
            Field("summary", _("What"), todo.summary),
            Field("due", _("When"), self._time(todo.due_at) or "+1h", hint="18:30, +90m, 2026-09-21 18:30"),
            choice("kind", _("Kind"), todo.kind, INTENT_KINDS),
            choice("status", _("Status"), todo.status, ("pending", "delivered", "expired")),
        ]
        return self.on_state(_("To-do"), fields, corrections.put_todo, todo.id)

    def _overlay(self, old: Overlay | None) -> FormScreen[bool]:
        free = [layer for layer in LAYERS if all(entry.layer != layer for entry in self._character.state.overlay)]
        old = old or (None if free else self._character.state.overlay[0])
        layers = [old.layer] if old else free
        fields = [
            Field("content", _("Now true"), old and old.content, multiline=True),
            choice("layer", _("Layer"), layers[0], layers),
        ]
        return self.on_state(_("Overlay"), fields, corrections.put_overlay)

    def _continuity(self) -> FormScreen[bool]:
        fields = [Field("text", _("So far"), self._character.state.continuity, multiline=True)]
        return self.on_state(
            _("Continuity"), fields, lambda character, now, text: memory.set_continuity(character.state, now, text)
        )

    def _mood(self) -> FormScreen[bool]:
        alter = self._character.state.alter
        offset = alter.emotional_offset
        directions = [(_("none"), None), *((word(direction), direction) for direction in ("serious", "relaxed"))]
        fields = [
            Field("total", _("Running total"), f"{alter.alter_value:g}"),
            Field("direction", _("Turned"), offset and offset.direction, directions),
            Field("intensity", _("Intensity, 0 to 3"), round(offset.intensity, 2) if offset else 1),
            Field("description", _("In words"), offset and offset.description),
        ]
        return self.on_state(_("Mood"), fields, corrections.put_mood)

    def _agency(self) -> FormScreen[bool]:
        window = agency.assumed_window(self._character.state, self._bench.now())
        fields = [
            choice("activity_load", _("Activity"), window.activity_load, LOADS),
            choice("privacy", _("Privacy"), window.privacy, PRIVACIES),
            choice("device_access", _("Phone"), window.device_access, DEVICE_ACCESS),
            Field("basis", _("Because"), window.basis),
            Field(
                "next_opportunity",
                _("Free again at"),
                self._time(from_iso(window.next_opportunity_at)),
                hint="18:30, +90m",
            ),
        ]
        return self.on_state(_("Agency"), fields, corrections.put_agency)

    def _story(self) -> FormScreen[bool]:
        labels = {
            "story.character.name": _("Name"),
            "story.character.profile": _("Who they are"),
            "story.character.speech": _("How they speak"),
            "story.perspective": _("How they see things"),
            "story.world.setting": _("World"),
            "story.world.location": _("Location"),
            "story.world.supportingCast": _("Supporting cast"),
            "story.counterpart.profile": _("Who you are"),
            "story.counterpart.initial": _("How you two stand"),
            "story.plot.startingPoint": _("Starting point"),
            "story.plot.style": _("Style"),
            "story.plot.boundaries": _("Boundaries"),
        }
        return self._config_form(_("Story"), labels)

    def _settings(self) -> FormScreen[bool]:
        labels = {
            "enabled": _("Run the character"),
            "timeZone": _("Time zone"),
            "language": _("Language of its prompts"),
            "im.sayFallback": _("Speech"),
            corrections.REST: _("Rest"),
            "gapNoticeMinutes": _("Mention gaps from, minutes"),
            "alwaysReportTime": _("Always tell the time"),
            "runtime.memoryLimit": _("Facts to inject"),
            "proactive.enabled": _("Wake for to-dos"),
            "proactive.maxPerDay": _("Contacts a day"),
            "proactive.graceMinutes": _("Grace, minutes"),
            "proactive.duringSleep": _("Follow-ups during rest"),
            "proactive.duringSleepPromises": _("Promises during rest"),
            "proactive.wakeIdleSessions": _("Wake a closed session"),
            "proactive.commitmentBackstop": _("Notice unlisted promises"),
            "agency.minimumProactiveIntervalMinutes": _("Between contacts, minutes"),
            "runtime.autoAdvanceEnabled": _("Advance the story"),
            "runtime.autoAdvanceIntervalMinutes": _("Advance every, minutes"),
            "schedulePreplan.anchorAutoAdvance": _("Advance at fixed blocks"),
            "im.autoMessage": _("Speak in an advance"),
            "im.messageIntervalMinutes": _("Speak at most every, minutes"),
            "schedulePreplan.variationLevel": _("Schedule"),
            "alterSystem.enabled": _("Track the mood"),
            "alterSystem.baseThreshold": _("Mood threshold"),
            "im.chunking.maxChars": _("Characters a message"),
            "im.chunking.maxMessages": _("Messages a turn"),
        }
        return self._config_form(_("Settings"), labels)

    def _config_form(self, title: str, labels: dict[str, str]) -> FormScreen[bool]:
        def field(path: str, label: str) -> Field:
            value = corrections.setting_at(self._character.config, path)
            if path in _CHOICES:
                return choice(path, label, value, _CHOICES[path])
            is_prose = path.startswith("story.") and not path.endswith("name")
            return (
                switch(path, label, value) if isinstance(value, bool) else Field(path, label, value, multiline=is_prose)
            )

        def accept(**typed: Any) -> bool:
            corrections.put_settings(self._bench, self._session, typed)
            return True

        return FormScreen(title, [field(path, label) for path, label in labels.items()], accept)
