"""The form behind each row of the interlude screen."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from dsh_workbench.engines.base.models import in_plain_words
from dsh_workbench.engines.dsh.environment import Environment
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
from dsh_workbench.screens.common.form import Field, FormScreen, switch
from dsh_workbench.screens.interlude.settings import settings_fields
from dsh_workbench.screens.interlude.terms import word
from dsh_workbench.ui.i18n import _

_CHOICES = {
    "language": ("auto", "zh", "en"),
    "im.sayFallback": ("strict", "loose"),
    "schedulePreplan.variationLevel": ("stable", "contextual", "granular"),
}


def choice(name: str, label: str, value: str, values: Iterable[str]) -> Field:
    """A choice among `values`. The stored value is offered too, even if it is not one of them."""
    return Field(name, label, value, [(word(option), option) for option in dict.fromkeys([*values, value])])


class Forms:
    def __init__(self, env: Environment, session: Session, character: Character, clock: int) -> None:
        self._env, self._session, self._character, self._clock = env, session, character, clock

    def of_section(self, section: str, item: object) -> FormScreen[bool] | None:
        """The form that edits `item`, or adds one if it is None. A simulated to-do is edited as it is stored."""
        if isinstance(item, Intent):
            item = next((todo for todo in self._character.state.intents if todo.id == item.id), item)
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
        self, title: str, fields: Sequence[Field], change: Callable[..., object], *arguments: Any, about: str = ""
    ) -> FormScreen[bool]:
        def accept(**typed: Any) -> bool:
            labels = {field.name: field.label for field in fields}
            with in_plain_words(labels), store.changing(self._env, self._session) as character:
                change(character, self._env.now(), *arguments, **typed)
            return True

        return FormScreen(title, fields, accept, about)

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
            Field("due", _("When"), self._time(todo.due_at) or "+1h", hint="18:30, +90m, tomorrow 8:00, 09-21 18:30"),
            choice("kind", _("Kind"), todo.kind, INTENT_KINDS),
            choice("status", _("Status"), todo.status, ("pending", "delivered", "expired")),
        ]
        moved = _("Times count from the moved clock, {time}.", time=self._time(self._clock))
        about = moved if self._clock > self._env.now() else ""
        return self.on_state(_("To-do"), fields, corrections.put_todo, todo.id, self._clock, about=about)

    def _overlay(self, old: Overlay | None) -> FormScreen[bool]:
        free = [layer for layer in LAYERS if all(entry.layer != layer for entry in self._character.state.overlay)]
        if not old and not free:  # each layer holds one entry, so there is no room for another
            old = self._character.state.overlay[0]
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
        window = agency.assumed_window(self._character.state, self._env.now())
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
        longest = f"{self._character.config.agency.max_window_minutes:g}"
        about = _("A situation lasts at most {n} minutes; then the character counts as free.", n=longest)
        return self.on_state(_("Agency"), fields, corrections.put_agency, about=about)

    def _story(self) -> FormScreen[bool]:
        labels = {
            "story.character.name": _("Name"),
            "timeZone": _("Time zone"),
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
        return self._config_form(_("Story"), [Field(path, label) for path, label in labels.items()])

    def _settings(self) -> FormScreen[bool]:
        return self._config_form(_("Settings"), settings_fields())

    def _config_form(self, title: str, fields: Sequence[Field]) -> FormScreen[bool]:
        def filled(field: Field) -> Field:
            path = field.name
            value = corrections.setting_at(self._character.config, path)
            if path in _CHOICES:
                field = replace(field, options=choice(path, "", value, _CHOICES[path]).options)
            elif isinstance(value, bool):
                field = replace(field, options=switch(path, "", value).options)
            return replace(field, value=value, multiline=path.startswith("story.") and not path.endswith("name"))

        def accept(**typed: Any) -> bool:
            with in_plain_words({field.name: field.label for field in fields}):
                corrections.put_settings(self._env, self._session, typed)
            return True

        return FormScreen(title, [filled(field) for field in fields], accept)
