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
    """One of a source's positions."""

    source: str
    position: str = "content"


HISTORY, INPUT = Place("history"), Place("input")


class Anchor(NamedTuple):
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
    """If set, the block is no text but pulls in the content of these."""
    anchor: Anchor | None = None
    """Where it goes if no slot takes it."""
    source: str | None = None
    """Whose position it has, if not its rule's."""


def positions_of(strategy: Strategy) -> dict[Place, Position]:
    return {Place(p.source_id, p.position_id): p for p in (strategy.layout and strategy.layout.positions) or ()}


class Build:
    """One assembly in progress."""

    def __init__(self, strategy: Strategy, inputs: AssemblyInput) -> None:
        self.strategy, self.inputs = strategy, inputs
        self.diagnostics: list[Diagnostic] = []
        self.notes: dict[str, Sequence[Any]] = {}
        """By a source's kind, what it records about its choices."""
        self._shared: dict[object, Any] = {}
        self.inlined: set[Place] = set()
        """Content that another block has taken into its own text."""
        self.positions = positions_of(strategy)
        self._silenced = {r.kind for r in strategy.rules} - {r.kind for r in strategy.rules if r.enabled}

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
        return place.source not in self._silenced and (place not in self.positions or self.positions[place].enabled)

    def is_listed(self, place: Place) -> bool:
        """Whether the user has placed it."""
        return place in self.positions and self.positions[place].placement == "list"

    def warn(self, code: StrEnum, message: Phrase, rule: Rule | None = None, is_fallback: bool = False) -> None:
        """A layout can ask that each fallback be an error."""
        layout = self.strategy.layout
        self.note(
            Diagnostic(
                code, message, rule.id if rule else None, is_fallback and bool(layout and layout.fallback == "error")
            )
        )

    def fail(self, code: StrEnum, message: Phrase, rule: Rule | None = None) -> None:
        self.note(Diagnostic(code, message, rule.id if rule else None, is_error=True))

    def note(self, diagnostic: Diagnostic) -> None:
        if diagnostic not in self.diagnostics:
            self.diagnostics.append(diagnostic)
