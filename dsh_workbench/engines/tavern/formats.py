"""SillyTavern's own JSON, in each version that people still have."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, get_args

import pydantic
from pydantic import AliasChoices, BeforeValidator, Field

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.tavern.resources import (
    LORE_POSITIONS,
    Book,
    Card,
    Entry,
    Logic,
    Persona,
    Preset,
    Prompt,
    Resource,
    Role,
)

MAX_ENTRIES = 20_000
_DEFAULT_ORDER = "100001"
_DECORATORS = re.compile(r"(?:@@+\w+.*\n)*")
_CARD_FIELDS = {"first_mes", "mes_example", "personality", "char_persona", "char_greeting"}


def _role(value: Any) -> Any:
    named = dict(zip("012", get_args(Role), strict=True)) | {"model": "assistant", "": "system"}
    word = str(value).strip().lower().removesuffix(".0")
    return named.get(word, word)


def _keys(value: Any) -> Any:
    keys = value.replace("，", ",").split(",") if isinstance(value, str) else value
    if not isinstance(keys, list):
        return keys
    stripped = (str(key).strip() for key in keys if key is not None)
    return [key for key in stripped if key]


def _position(value: Any) -> Any:
    return {"before_char": 0, "after_char": 1}.get(str(value), value)


def _as_list(value: Any) -> Any:
    return list(value.values()) if isinstance(value, dict) else value


def _decorated(content: str) -> Json:
    """A V3 entry can begin with lines such as `@@depth 2`, which are settings and no part of its text."""
    text = _DECORATORS.sub("", content, 1)
    given = dict(re.findall(r"^@@(\w+) *(\S*)", content[: len(content) - len(text)], re.MULTILINE))
    fields: Json = {"content": text}
    if "depth" in given:
        fields["position"] = LORE_POSITIONS.index("depth")
        fields["depth"] = given["depth"]
    if "role" in given:
        fields["role"] = given["role"]
    if "activate" in given:
        fields["constant"] = True
    elif "dont_activate" in given:
        fields["disable"] = True
    return fields


def _is_for_replies(triggers: list[str]) -> bool:
    """Other triggers, such as impersonating the user, never occur in DSH."""
    return not triggers or "normal" in triggers


def _either(default: Any, *names: str, **limits: Any) -> Any:
    """A field that a file can give under any of `names`."""
    return Field(default, validation_alias=AliasChoices(*names), **limits)


AnyRole = Annotated[Role, BeforeValidator(_role)]
Keys = Annotated[tuple[str, ...], BeforeValidator(_keys)]
Depth = Annotated[int, Field(ge=0, le=10_000)]


class _Lenient(pydantic.BaseModel, coerce_numbers_to_str=True, allow_inf_nan=False):
    """Editors write null, or an empty text, for a field that is not set."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {key: item for key, item in value.items() if item not in (None, "")}


class _Entry(_Lenient):
    """A world book's entry, or a card's, which keeps SillyTavern's own fields under `extensions`."""

    title: str = _either("", "comment", "name")
    content: str = ""
    keys: Keys = _either((), "key", "keys")
    secondary_keys: Keys = _either((), "keysecondary", "secondary_keys")
    selective: bool = True
    logic: int = _either(0, "selectiveLogic", ge=0, le=3)
    enabled: bool = True
    disable: bool = False
    constant: bool = False
    case_sensitive: bool = _either(False, "caseSensitive", "case_sensitive")
    whole_words: bool = _either(False, "matchWholeWords", "match_whole_words")
    scan_depth: Depth | None = _either(None, "scanDepth", "scan_depth")
    probability: float = 100
    uses_probability: bool = _either(True, "useProbability")
    position: Annotated[int, BeforeValidator(_position)] = Field(0, ge=0, lt=len(LORE_POSITIONS))
    depth: Depth = 4
    role: AnyRole = "system"
    order: float = _either(100, "order", "insertion_order")
    triggers: list[str] = []

    @pydantic.model_validator(mode="before")
    @classmethod
    def _with_extensions(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        extensions = value["extensions"] if isinstance(value.get("extensions"), dict) else {}
        own = {key: item for key, item in extensions.items() if item not in (None, "")}
        return value | own | _decorated(str(value.get("content") or ""))

    def stored(self, scan_depth: int) -> Entry:
        return Entry(
            title=self.title or " ".join(f"{', '.join(self.keys)[:40]} · {self.content[:30]}".split()).strip(" ·"),
            content=self.content,
            keys=self.keys,
            secondary_keys=self.secondary_keys if self.selective else (),
            logic=get_args(Logic)[self.logic],
            enabled=self.enabled and not self.disable and _is_for_replies(self.triggers),
            is_constant=self.constant,
            is_case_sensitive=self.case_sensitive,
            wants_whole_words=self.whole_words,
            scan_depth=scan_depth if self.scan_depth is None else self.scan_depth,
            percent=self.probability if self.uses_probability else 100,
            position=LORE_POSITIONS[self.position],
            depth=self.depth,
            role=self.role,
            order=self.order,
        )


class _Book(_Lenient):
    name: str = ""
    entries: Annotated[list[_Entry], BeforeValidator(_as_list)] = Field([], max_length=MAX_ENTRIES)
    scan_depth: Depth = 2
    recursive_scanning: bool = False

    def stored(self, name: str) -> Book:
        entries = tuple(entry.stored(self.scan_depth) for entry in self.entries)
        return Book(self.name or name, entries, self.recursive_scanning)


class _DepthPrompt(_Lenient):
    prompt: str = ""
    depth: Depth = 4
    role: AnyRole = "system"


class _Extensions(_Lenient):
    depth_prompt: _DepthPrompt = _DepthPrompt()


class _Card(_Lenient):
    name: str = _either("", "name", "char_name")
    nickname: str = ""
    description: str = _either("", "description", "char_persona")
    personality: str = ""
    scenario: str = _either("", "scenario", "world_scenario")
    examples: str = _either("", "mes_example", "example_dialogue")
    system: str = _either("", "system_prompt")
    phi: str = _either("", "post_history_instructions")
    greeting: str = _either("", "first_mes", "char_greeting")
    alternate_greetings: list[str] = []
    extensions: _Extensions = _Extensions()
    character_book: _Book | None = None

    def stored(self, file_name: str) -> Card:
        name = " ".join(self.name.split()) or file_name
        note = self.extensions.depth_prompt
        return Card(
            name,
            **self.model_dump(
                include={"nickname", "description", "personality", "scenario", "examples", "system", "phi"}
            ),
            greetings=tuple(filter(None, (self.greeting, *self.alternate_greetings))),
            depth_prompt=Prompt("depth_prompt", "", note.role, note.prompt, depth=note.depth) if note.prompt else None,
            book=self.character_book.stored(name) if self.character_book else None,
        )


class _Prompt(_Lenient):
    identifier: str
    name: str = ""
    role: AnyRole = "system"
    content: str = ""
    enabled: bool = True
    marker: bool = False
    forbid_overrides: bool = False
    position: int = _either(0, "injection_position", "injectionPosition")
    depth: Depth = _either(4, "injection_depth", "injectionDepth")
    order: int = _either(100, "injection_order", "injectionOrder")
    injection_trigger: list[str] = []

    def stored(self, enabled: bool) -> Prompt:
        enabled &= _is_for_replies(self.injection_trigger)
        depth = self.depth if self.position == 1 else None
        fields = self.model_dump(include={"identifier", "name", "role", "content", "order"})
        return Prompt(
            **fields, enabled=enabled, is_marker=self.marker, forbids_overrides=self.forbid_overrides, depth=depth
        )


class _Place(_Lenient):
    identifier: str = ""
    enabled: bool = True


class _Order(_Lenient):
    character_id: str = ""
    order: list[_Place] = []


def _orders(value: Any) -> Any:
    """A preset has a list of orders, but an exported prompt list has one order's items directly."""
    is_bare = isinstance(value, list) and any(isinstance(item, dict) and "identifier" in item for item in value)
    return [{"order": value}] if is_bare else value


class _Preset(_Lenient):
    prompts: list[_Prompt] = Field(max_length=MAX_ENTRIES)
    prompt_order: Annotated[list[_Order], BeforeValidator(_orders)] = []

    def stored(self, name: str) -> Preset:
        prompts = {prompt.identifier: prompt for prompt in self.prompts}

        def fit(order: _Order) -> tuple[bool, int]:
            return order.character_id == _DEFAULT_ORDER, sum(place.identifier in prompts for place in order.order)

        places = max(self.prompt_order, key=fit, default=_Order()).order or self.prompts
        enabled = {place.identifier: place.enabled for place in places if place.identifier in prompts}
        return Preset(name, tuple(prompts[identifier].stored(is_on) for identifier, is_on in enabled.items()))


class _Persona(_Lenient):
    name: str = ""
    description: str = ""


class _Personas(_Lenient):
    """SillyTavern's backup of all personas, keyed by avatar."""

    personas: dict[str, str]
    persona_descriptions: dict[str, _Persona] = {}


def resources_in(document: Json, name: str) -> Iterator[Resource]:
    """The resources in a file's JSON, if it has any. `name` is given to a resource that has no name of its own."""
    inner = document["data"] if isinstance(document.get("data"), dict) else document
    if "prompts" in inner:
        yield _Preset.model_validate(inner).stored(name)
    elif "entries" in inner:
        yield _Book.model_validate(inner).stored(name)
    elif str(document.get("spec")).startswith("chara_card") or inner.keys() & _CARD_FIELDS:
        yield _Card.model_validate(inner).stored(name)
    elif "personas" in document:
        backup = _Personas.model_validate(document)
        for avatar, own_name in backup.personas.items():
            yield Persona(own_name, backup.persona_descriptions.get(avatar, _Persona()).description)
    elif {"name", "description"} <= document.keys() <= {"name", "description", "avatar", "title"}:
        persona = _Persona.model_validate(document)
        yield Persona(persona.name or name, persona.description)
