"""SillyTavern's `{{macros}}`."""

import re
from collections.abc import Callable, Mapping

from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.strategy.diagnostics import DiagnosticCode

MAX_OUTPUT = 4 << 20
_NESTING = 5
_BRACES = re.compile(r"(\{\{(?!\{)|\}\})")
_DOUBLED = re.compile(r"([{}])(?=\1)")
_OLD_NAMES = re.compile(r"<(?:(USER)|BOT|CHAR)>")
_CALL = re.compile(r"\s*(//|\w+)\s*(?:::?)?(.*)", re.DOTALL)
_DICE = re.compile(r"(\d{0,3})d(\d{1,9})([+-]\d{1,9})?|(\d{1,9})")

Lookup = Callable[[str], str | None]


class Macros:
    """Expands the macros of one assembly. Variables last as long as this object."""

    def __init__(self, values: Mapping[str, str], chance: Callable[[], float]) -> None:
        self._values, self._chance = values, chance
        self._produced = 0
        self.variables: dict[str, str] = {}
        self.unknown: dict[str, None] = {}

    def render(self, text: str, fields: Lookup = lambda _name: None) -> str:
        """Expands left to right, inner macros first. Of the results, only those of `fields` are expanded again."""
        if "{{" not in text and "<" not in text:
            return text.strip()
        return _DOUBLED.sub(r"\1 ", self._expand(text, fields, ())).strip()

    def _expand(self, text: str, fields: Lookup, inside: tuple[str, ...]) -> str:
        stack: list[list[str]] = [[]]
        for part in _BRACES.split(_OLD_NAMES.sub(lambda old: "{{user}}" if old[1] else "{{char}}", text)):
            if part == "{{" and len(stack) <= _NESTING:
                stack.append([])
            elif part == "}}" and len(stack) > 1:
                value = self._value("".join(stack.pop()), fields, inside)
                self._produced += len(value) + 1
                if self._produced > MAX_OUTPUT:
                    raise Refusal(
                        DiagnosticCode.ASSEMBLY_TOO_LARGE, phrase("Its macros produce more than 4 MiB of text.")
                    )
                stack[-1].append(value)
            else:
                stack[-1].append(part)
        return "{{".join("".join(level) for level in stack)

    def _value(self, macro: str, fields: Lookup, inside: tuple[str, ...]) -> str:
        call = _CALL.fullmatch(macro)
        if not call:
            return "{{" + macro + "}}"
        name, rest = call[1].lower().replace("globalvar", "var"), call[2]
        variable, _colons, value = rest.partition("::")
        if name in self._values:
            return self._values[name]
        if (field := fields(name)) is not None:
            return "" if name in inside else self._expand(field, fields, (*inside, name))
        if name == "getvar":
            return self.variables.get(variable.strip(), "")
        if name in ("random", "pick"):
            options = rest.split("::" if "::" in rest else ",")
            return options[int(self._chance() * len(options))].strip()
        if name == "roll" and (total := self._roll(rest)) is not None:
            return str(total)
        if name in ("setvar", "addvar"):
            earlier = self.variables.get(variable.strip(), "") if name == "addvar" else ""
            self.variables[variable.strip()] = _added(earlier, value)
        elif name not in ("//", "trim", "noop"):
            self.unknown[macro[:30] if name == "roll" else name[:40]] = None
        return ""

    def _roll(self, formula: str) -> int | None:
        """The total of such as `2d6+1`, or of `6` for one die. None for anything else, or for over 100 dice."""
        dice = _DICE.fullmatch(formula.lower().replace(" ", ""))
        if not dice:
            return None
        count = int(dice[1] or 1)
        sides = int(dice[2] or dice[4])
        bonus = int(dice[3] or 0)
        if count > 100:
            return None
        return sum(int(self._chance() * sides) + 1 for _ in range(count)) + bonus


def _added(earlier: str, value: str) -> str:
    """The sum of two whole numbers, or else the two texts joined."""
    is_sum = all(re.fullmatch(r"-?\d{1,15}", text.strip()) for text in (earlier, value))
    return str(int(earlier) + int(value)) if is_sum else earlier + value
