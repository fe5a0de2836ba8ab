"""Turns a session's resources into blocks. One stage serves all the rules of one assembly."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from dsh_workbench.engines.base.errors import phrase
from dsh_workbench.engines.messages.describe import is_dialogue
from dsh_workbench.engines.strategy.blocks import HISTORY, INPUT, Anchor, Block, Build, Place
from dsh_workbench.engines.strategy.diagnostics import DiagnosticCode
from dsh_workbench.engines.strategy.format import Rule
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


class TavernBlocks:
    def __init__(self, build: Build) -> None:
        inputs = build.inputs
        self._build, self._attached = build, attached_to(inputs.session)
        self._card = self._attached.card or Card("")
        self._conversation = conversation = [*inputs.history, *inputs.entering]
        values = {
            **inputs.variables,
            **self._attached.names,
            **dict.fromkeys(("charifnotgroup", "group"), self._attached.names["char"]),
            "newline": "\n",
            "weekday": f"{datetime.fromtimestamp(inputs.now / 1000):%A}",
            "lastmessage": next((n.text for n in reversed(conversation) if is_dialogue(n) and n.content), ""),
            "lastusermessage": next((n.text for n in reversed(conversation) if n.is_prompt and n.content), ""),
            "lastcharmessage": next((n.text for n in reversed(conversation) if n.role == "assistant" and n.text), ""),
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

    def _preset(self) -> Iterator[Block]:
        prompts = self._attached.preset.prompts if self._attached.preset else ()
        for prompt in (prompt for prompt in prompts if prompt.enabled):
            name = prompt.identifier.lower()
            position = "depth" if prompt.depth is not None else name if name in _OVERRIDES else "body"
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
            yield Block("depth_prompt", self._plain(note.content), note.role, note.depth, position="depth_prompt")
        if (greetings := self._card.greetings) and not self._build.strategy.is_standard:
            text = self._plain(greetings[self._attached.greeting % len(greetings)])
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
                depth, anchor = entry.depth if entry.position == "depth" else None, _LORE_ANCHORS.get(entry.position)
                text = self._plain(entry.content)
                yield Block(
                    str(number), text, entry.role, depth, entry.order, entry.position, entry.title, anchor=anchor
                )

    def _field(self, place: Place) -> Block:
        return Block(place.position, self._plain(self._text_of(place), place), position=place.position)

    def _plain(self, text: str, own: Place | None = None) -> str:
        """In a card's or book's own text, a field's macro quotes it without taking it from its place."""
        return self._macros.render(
            text, lambda name: "" if _FIELD_MACROS.get(name) == own is not None else self._quote(name)
        )

    def _quote(self, name: str) -> str | None:
        return self._text_of(_FIELD_MACROS[name]) if name in _FIELD_MACROS else "" if name == "original" else None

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
        """Text and slots in turn."""

        def field(name: str) -> str | None:
            return self._claim(_FIELD_MACROS[name]) if name in _FIELD_MACROS else None

        for index, part in enumerate(_SLOT.split(text)):
            block = replace(like, id=f"{like.id}.{index}") if index else like
            yield (
                replace(block, slot=_TEXT_SLOTS[part.lower()])
                if index % 2
                else replace(block, text=self._macros.render(part, field))
            )

    def _template(self, text: str) -> str:
        if "<%" not in text:
            return text
        from dsh_workbench.engines.tavern import ejs

        entries = (entry for book in self._attached.all_books for entry in book.entries if "getwi" in text)
        prompts = self._attached.preset.prompts if self._attached.preset and "getpreset" in text else ()
        data = {
            "variables": self._macros.variables,
            "lore": {entry.title: entry.content for entry in entries},
            "prompts": {name: prompt.content for prompt in prompts for name in (prompt.identifier, prompt.name)},
            "character": self._card.description,
        }
        return ejs.render(text, data)
