"""What a log holds that we do not know. We read past it, keep its bytes, and name it to the user."""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase
from dsh_workbench.engines.dsh.releases import is_plugin_name
from dsh_workbench.engines.messages.events import OURS

_MOST_LISTED = 6
_NAME_LENGTH = 60


class Unknown(NamedTuple):
    part: Literal["row", "ignorable-row", "envelope", "header", "source", "fixed-source", "block"]
    """A `fixed-source` is that of a system prompt, reply or tool result, for which DSH has allowed only one kind."""
    name: str


def unknown_row(kind: str, is_ignorable: bool) -> Unknown | None:
    """For a type that is not DSH's. None for the records that we read: our own, and dsh-curate's."""
    if is_ignorable and kind.startswith((f"{OURS}/", "plugin:dsh-curate/")):
        return None
    return Unknown("ignorable-row" if is_ignorable else "row", kind)


def listed(names: Iterable[str]) -> str:
    short = sorted({name[:_NAME_LENGTH] for name in names})
    text = ", ".join(short[:_MOST_LISTED])
    more = len(short) - _MOST_LISTED
    return f"{text} (+{more})" if more > 0 else text


def names_to_report(unknowns: Iterable[Unknown]) -> list[str]:
    """The names to tell the user. Plugins write rows of their own all the time, so theirs are left out."""
    return sorted({name for _part, name in unknowns if not is_plugin_name(name)})


def unknown_note(names: Collection[str]) -> Phrase | None:
    return phrase("Unknown to this workbench, and kept as it is: {names}.", names=listed(names)) if names else None


def sure_refusal(unknowns: Iterable[Unknown]) -> Refusal | None:
    """No release of DSH knows a plugin's row, so each refuses one that is not ignorable. We read past it even so."""
    if names := [name for part, name in unknowns if part == "row" and is_plugin_name(name)]:
        cause = phrase(
            "DSH refuses this session: a plugin's rows are not marked ignorable ({names}).", names=listed(names)
        )
        return Refusal(
            Code.DAMAGED, cause, phrase("The doctor can repair it: F5 in the app, or `dsh-workbench doctor`.")
        )
    return None


def cannot_follow(seq: int, kind: str) -> Refusal:
    cause = phrase("Row {seq} ({type}) changes the context in a way that we do not know.", seq=seq, type=kind[:200])
    return Refusal(Code.NEW_FORMAT, cause, phrase("Upgrade dsh-workbench."))
