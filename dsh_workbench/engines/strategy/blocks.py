"""What a source returns, and what it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

from dsh_workbench.engines.base.errors import Phrase
from dsh_workbench.engines.strategy.assembly_input import AssemblyInput
from dsh_workbench.engines.strategy.diagnostics import Diagnostic
from dsh_workbench.engines.strategy.format import Position, Rule, Strategy

Shared = TypeVar("Shared")


class Place(NamedTuple):
    """A named part of a source's content, such as the character card's description."""

    source: str
    position: str = "content"


HISTORY, INPUT = Place("history"), Place("input")


class Anchor(NamedTuple):
    """A point just before or just after a place."""

    place: Place
    side: str


@dataclass(frozen=True)
class Block:
    """A text that a source adds. Its rule's role and depth override its own."""

    id: str
    text: str
    role: str | None = None
    depth: int | None = None
    order: float = 100
    position: str = "content"
    title: str = ""
    slot: tuple[Place, ...] = ()
    """If set, the block is a slot: it has no text, and the content of these places goes where it stands."""
    anchor: Anchor | None = None
    """Where the block goes if no slot takes it."""
    source: str | None = None
    """The source that `position` belongs to, if that is not the source of the block's rule."""


def positions_of(strategy: Strategy) -> dict[Place, Position]:
    positions = strategy.layout.positions if strategy.layout else None
    return {Place(position.source_id, position.position_id): position for position in positions or ()}


class Build:
    """One assembly in progress."""

    def __init__(self, strategy: Strategy, inputs: AssemblyInput) -> None:
        self.strategy, self.inputs = strategy, inputs
        self.diagnostics: list[Diagnostic] = []
        self.notes: dict[str, Sequence[Any]] = {}
        """What each source records about its choices, by the source's kind."""
        self._shared: dict[object, Any] = {}
        self.inlined: set[Place] = set()
        """Content that another block has taken into its own text."""
        self.positions = positions_of(strategy)
        enabled_kinds = {rule.kind for rule in strategy.rules if rule.enabled}
        self._disabled_kinds = {rule.kind for rule in strategy.rules} - enabled_kinds

    @property
    def scene(self) -> AssemblyInput:
        """`inputs`, under the name that other packages' sources know."""
        return self.inputs

    def shared(self, make: Callable[["Build"], Shared]) -> Shared:
        """What `make` returns, made once for all the rules of this assembly."""
        if make not in self._shared:
            self._shared[make] = make(self)
        result: Shared = self._shared[make]
        return result

    def is_on(self, place: Place) -> bool:
        if place.source in self._disabled_kinds:
            return False
        return place not in self.positions or self.positions[place].enabled

    def is_listed(self, place: Place) -> bool:
        """Whether the user has moved `place` by hand, in the layout's list of positions."""
        return place in self.positions and self.positions[place].placement == "list"

    def warn(self, code: StrEnum, message: Phrase, rule: Rule | None = None, is_fallback: bool = False) -> None:
        """`is_fallback` says that content could not go where it should. A layout can make that an error."""
        layout = self.strategy.layout
        is_error = is_fallback and layout is not None and layout.fallback == "error"
        self.note(Diagnostic(code, message, rule.id if rule else None, is_error))

    def fail(self, code: StrEnum, message: Phrase, rule: Rule | None = None) -> None:
        self.note(Diagnostic(code, message, rule.id if rule else None, is_error=True))

    def note(self, diagnostic: Diagnostic) -> None:
        if diagnostic not in self.diagnostics:
            self.diagnostics.append(diagnostic)
