"""The key bindings by id, and the user's overrides from `settings.yaml`."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from importlib import import_module
from itertools import groupby
from pkgutil import walk_packages
from typing import Any, ClassVar

from textual.binding import Binding
from textual.keys import Keys, key_to_character

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase

_MODIFIERS = re.compile(r"((?:(?:ctrl|shift|alt)\+)*)(.+)", re.IGNORECASE)
_KEY_NAMES = {key.value for key in Keys}


class Rebindable:
    """Collects each subclass's bindings by id. Users' settings refer to these ids, so never change one."""

    declared: ClassVar[dict[str, Binding]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        Rebindable.declared |= {str(binding.id): binding for binding in vars(cls).get("BINDINGS", ())}
        super().__init_subclass__(**options)


def all_bindings() -> dict[str, Binding]:
    import_module("dsh_workbench.app")
    screens = import_module("dsh_workbench.screens")
    for module in walk_packages(screens.__path__, f"{screens.__name__}."):
        import_module(module.name)
    return dict(sorted(Rebindable.declared.items(), key=_group_of))


def checked_keymap(typed: Mapping[str, str]) -> tuple[dict[str, str], list[Refusal]]:
    """The valid overrides, and a refusal for each invalid one."""
    known = all_bindings() if typed else {}
    keymap, problems = {}, []
    for written, keys in typed.items():
        try:
            name = _checked_name(written, known)
            keymap[name] = ",".join(_checked_key(key.strip(), name) for key in re.split("(?<=[^,]),", keys.strip()))
        except Refusal as refusal:
            problems.append(refusal)
    return keymap, problems


def _checked_name(written: str, known: Mapping[str, Binding]) -> str:
    name = written.strip().lower().replace("_", "-")
    if name in known:
        return name
    nearest = get_close_matches(name, known, 1, cutoff=0)[0]
    cause = phrase("settings.yaml gives keys to “{name}”, which is no action.", name=written)
    raise Refusal(Code.INVALID_SETTINGS, cause, phrase("Is it {name}? `dsh-workbench keys` lists them.", name=nearest))


def _checked_key(key: str, name: str) -> str:
    parts = _MODIFIERS.fullmatch(key)
    if parts and len(key) == 1:
        return "comma" if key == "," else key
    if parts and (len(parts[2]) == 1 or parts[2].lower() in _KEY_NAMES):
        return key.lower()
    cause = phrase("“{key}”, which settings.yaml gives to {name}, is no key.", key=key, name=name)
    raise Refusal(Code.INVALID_SETTINGS, cause, phrase("Write it like d, D, ctrl+d, f7, space or escape."))


def reference() -> Iterator[str]:
    """Markdown tables of every binding."""
    for group, bindings in groupby(all_bindings().items(), _group_of):
        yield from ("", f"## {group}", "", "| Keys | Name | Action |", "|---|---|---|")
        for name, binding in bindings:
            keys = " ".join(f"`{_as_typed(key)}`" for key in binding.key.split(","))
            yield f"| {keys} | `{name}` | {binding.tooltip or binding.description.capitalize()} |"


def _group_of(item: tuple[str, Binding]) -> str:
    name, _binding = item
    return name.partition(".")[0]


def _as_typed(key: str) -> str:
    sign = key_to_character(key)
    return sign if sign and sign.isprintable() and sign != " " else key
