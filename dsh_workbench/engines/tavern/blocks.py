"""Turns a session's resources into blocks. One `TavernBlocks` serves all the rules of one assembly."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from dsh_workbench.engines.base.errors import phrase
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import is_dialogue
from dsh_workbench.engines.strategy.blocks import HISTORY, INPUT, Anchor, Block, Build, Place
from dsh_workbench.engines.strategy.diagnostics import DiagnosticCode
from dsh_workbench.engines.strategy.format import Rule
from dsh_workbench.engines.tavern import ejs
from dsh_workbench.engines.tavern.attached import attached_to
from dsh_workbench.engines.tavern.lore import Verdict, activate
from dsh_workbench.engines.tavern.macros import Macros
from dsh_workbench.engines.tavern.resources import Card, Prompt

_PERSONA = Place("persona", "persona")
_DESCRIPTION, _PERSONALITY, _SCENARIO, _EXAMPLES, _SYSTEM, _PHI = (
    Place("character", name) for name in ("description", "personality", "scenario", "examples", "system", "phi")
)


def _lore(*names: str) -> tuple[Place, ...]:
    return tuple(Place("worldbook", name) for name in names)


_TEXT_SLOTS = {
    "chathistory": (HISTORY, INPUT),
    "history": (HISTORY,),
    "input": (INPUT,),
    "worldinfobefore": _lore("before"),
    "worldinfoafter": _lore("after"),
    "worldinfo": _lore("before", "after"),
}
_MARKERS = {
    **_TEXT_SLOTS,
    "chardescription": (_DESCRIPTION,),
    "charpersonality": (_PERSONALITY,),
    "scenario": (_SCENARIO,),
    "dialogueexamples": (*_lore("before_example_messages"), _EXAMPLES, *_lore("after_example_messages")),
    **dict.fromkeys(("personadescription", "userdescription", "userpersona"), (_PERSONA,)),
}
_NOTE_MARKERS = ("authornote", "authorsnote")
_SLOT = re.compile(rf"\{{\{{\s*({'|'.join(_TEXT_SLOTS)})\s*\}}\}}", re.IGNORECASE)
_FIELD_MACROS = {
    **dict.fromkeys(("description", "chardescription"), _DESCRIPTION),
    **dict.fromkeys(("personality", "charpersonality"), _PERSONALITY),
    "scenario": _SCENARIO,
    "mesexamples": _EXAMPLES,
    "persona": _PERSONA,
}
_OVERRIDES = {"main": _SYSTEM, "jailbreak": _PHI}
_LORE_ANCHORS = {
    "before": Anchor(_DESCRIPTION, "before"),
    "after": Anchor(_SCENARIO, "after"),
    "before_example_messages": Anchor(_EXAMPLES, "before"),
    "after_example_messages": Anchor(_EXAMPLES, "after"),
}


def _position_of(prompt: Prompt) -> str:
    if prompt.depth is not None:
        return "depth"
    name = prompt.identifier.lower()
    return name if name in _OVERRIDES else "body"


class TavernBlocks:
    def __init__(self, build: Build) -> None:
        inputs = build.inputs
        self._build, self._attached = build, attached_to(inputs.session)
        self._card = self._attached.card or Card("")
        self._conversation = [*inputs.history, *inputs.entering]
        values = {
            **inputs.variables,
            **self._attached.names,
            **dict.fromkeys(("charifnotgroup", "group"), self._attached.names["char"]),
            "newline": "\n",
            "weekday": f"{datetime.fromtimestamp(inputs.now / 1000):%A}",
            "lastmessage": self._last_text(lambda node: is_dialogue(node) and node.content),
            "lastusermessage": self._last_text(lambda node: node.is_prompt and node.content),
            "lastcharmessage": self._last_text(lambda node: node.role == "assistant" and node.text),
        }
        self._macros = Macros(values, inputs.chance)

    def blocks(self, rule: Rule) -> list[Block]:
        own = {
            "preset": self._preset,
            "persona": self._persona,
            "character": self._character,
            "worldbook": self._worldbook,
            "phi": self._phi,
        }
        blocks = list(own[rule.kind]()) if rule.kind in own and rule.input_mode is None else []
        if any("<%" in block.text for block in blocks):
            message = phrase("A resource holds EJS tags, which are sent as text: only a Tavern text rule runs them.")
            self._build.warn(DiagnosticCode.UNSUPPORTED_MACRO, message, rule)
        if rule.kind in ("phi", "tavern.text", "custom") or rule.input_mode:
            blocks += self._split(self._template(rule.text), Block("text", ""))
        if unknown := self._macros.unknown:
            self._build.warn(
                DiagnosticCode.UNSUPPORTED_MACRO,
                phrase("Unknown macros yield nothing: {names}.", names=", ".join(unknown)),
                rule,
            )
            unknown.clear()
        return blocks

    def _last_text(self, is_wanted: Callable[[ContextMessage], object]) -> str:
        return next((node.text for node in reversed(self._conversation) if is_wanted(node)), "")

    def _preset(self) -> Iterator[Block]:
        prompts = self._attached.preset.prompts if self._attached.preset else ()
        for prompt in prompts:
            if not prompt.enabled:
                continue
            name = prompt.identifier.lower()
            position = _position_of(prompt)
            block = Block(prompt.identifier, "", prompt.role, prompt.depth, prompt.order, position, prompt.name)
            if name in _NOTE_MARKERS:
                yield replace(block, slot=_lore("before_author_note"))
                yield from self._split(prompt.content, block)
                yield replace(block, slot=_lore("after_author_note"))
            elif name in _MARKERS and (prompt.is_marker or not prompt.content):
                yield replace(block, slot=_MARKERS[name])
            elif prompt.is_marker:
                self._build.warn(
                    DiagnosticCode.UNSUPPORTED_MARKER,
                    phrase("The preset's marker {name} is unknown.", name=prompt.identifier),
                )
            elif self._build.is_on(Place("preset", position)):
                yield from self._split(self._overridden(prompt), block)

    def _overridden(self, prompt: Prompt) -> str:
        """The prompt's text, or the card's text that replaces it."""
        place = _OVERRIDES.get(prompt.identifier)
        own = self._claim(place) if place else ""
        if not own.strip() or prompt.forbids_overrides:
            return prompt.content
        return re.sub(r"\{\{original\}\}", lambda _macro: prompt.content, own, flags=re.IGNORECASE)

    def _persona(self) -> Iterator[Block]:
        yield self._field(_PERSONA)

    def _character(self) -> Iterator[Block]:
        yield from map(self._field, (_SYSTEM, _DESCRIPTION, _PERSONALITY, _SCENARIO, _EXAMPLES))
        if note := self._card.depth_prompt:
            yield Block("depth_prompt", self._expanded(note.content), note.role, note.depth, position="depth_prompt")
        greetings = self._card.greetings
        if greetings and not self._build.strategy.is_standard:
            text = self._expanded(greetings[self._attached.greeting % len(greetings)])
            yield Block("greeting", text, "assistant", position="greeting", anchor=Anchor(HISTORY, "before"))

    def _phi(self) -> Iterator[Block]:
        yield replace(self._field(_PHI), source="character")

    def _worldbook(self) -> Iterator[Block]:
        verdicts = activate(self._attached, self._conversation, self._build.inputs.chance)
        self._build.notes["worldbook"] = verdicts
        for number, (entry, is_in, _reason) in enumerate(verdicts):
            if is_in and entry.position == "outlet":
                verdicts[number] = Verdict(entry, False, phrase("it goes to an outlet"))
                self._build.warn(
                    DiagnosticCode.WORLD_BOOK_OUTLET_SKIPPED, phrase("Entries that go to an outlet are left out.")
                )
            elif is_in:
                depth = entry.depth if entry.position == "depth" else None
                anchor = _LORE_ANCHORS.get(entry.position)
                text = self._expanded(entry.content)
                yield Block(
                    str(number), text, entry.role, depth, entry.order, entry.position, entry.title, anchor=anchor
                )

    def _field(self, place: Place) -> Block:
        return Block(place.position, self._expanded(self._text_of(place), place), position=place.position)

    def _expanded(self, text: str, own: Place | None = None) -> str:
        """Expands the macros in a card's or a book's text. `own` is the field that the text is, if it is one.

        Here a field's macro only quotes that field, which also stays in its place.
        """
        return self._macros.render(text, lambda name: self._quote(name, own))

    def _quote(self, name: str, own: Place | None) -> str | None:
        if name == "original":
            return ""
        if name not in _FIELD_MACROS:
            return None
        place = _FIELD_MACROS[name]
        return "" if place == own else self._text_of(place)

    def _text_of(self, place: Place) -> str:
        if not self._build.is_on(place):
            return ""
        if place == _PERSONA:
            return self._attached.persona.description if self._attached.persona else ""
        return str(getattr(self._card, place.position)).replace("<START>", "[Example]")

    def _claim(self, place: Place) -> str:
        """The field's text, which is then emitted nowhere else; nothing if the user has placed it."""
        if self._build.is_listed(place):
            return ""
        self._build.inlined.add(place)
        return self._text_of(place)

    def _split(self, text: str, like: Block) -> Iterator[Block]:
        """Cuts `text` at its slot macros, into blocks of text and slots that are otherwise copies of `like`."""

        def field(name: str) -> str | None:
            return self._claim(_FIELD_MACROS[name]) if name in _FIELD_MACROS else None

        for index, part in enumerate(_SLOT.split(text)):
            block = replace(like, id=f"{like.id}.{index}") if index else like
            is_slot = index % 2 == 1
            if is_slot:
                yield replace(block, slot=_TEXT_SLOTS[part.lower()])
            else:
                yield replace(block, text=self._macros.render(part, field))

    def _template(self, text: str) -> str:
        if "<%" not in text:
            return text
        # Books and prompts can be large, so a template gets them only if it names their function.
        books = self._attached.all_books if "getwi" in text else []
        prompts = self._attached.preset.prompts if self._attached.preset and "getpreset" in text else ()
        data = {
            "variables": self._macros.variables,
            "lore": {entry.title: entry.content for book in books for entry in book.entries},
            "prompts": {name: prompt.content for prompt in prompts for name in (prompt.identifier, prompt.name)},
            "character": self._card.description,
        }
        return ejs.render(text, data)
