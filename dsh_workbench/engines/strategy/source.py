"""The description of a source, ours or another package's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dsh_workbench.engines.base.errors import Phrase
from dsh_workbench.engines.strategy.blocks import Block, Build
from dsh_workbench.engines.strategy.format import Rule

Resolver = Callable[[Rule, Build], Sequence[Block]]


@dataclass(frozen=True)
class Source:
    name: Phrase
    holds: Phrase
    comes_from: Phrase
    blocks: Resolver | None = None
    """None for DSH's own messages, and for a switch."""
    parse: Resolver | None = None
    """Used instead for a rule in text mode. Such rules can appear many times."""
    positions: Sequence[str] = ("content",)
    sections: tuple[str, ...] = ()
    """What a switch removes from the runtime context when it is off."""
    is_text: bool = False
    """Whether it has no content but its rule's text."""
