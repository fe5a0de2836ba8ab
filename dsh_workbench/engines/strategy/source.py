"""A source: one kind of content that a rule can place. It is built in, or comes from another package."""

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
    """Makes a rule's blocks. None for DSH's own messages, and for a source that only switches `sections` off."""
    parse: Resolver | None = None
    """Used instead of `blocks` for a rule in text mode. A strategy can have many such rules of one kind."""
    positions: Sequence[str] = ("content",)
    sections: tuple[str, ...] = ()
    """The sections that leave DSH's runtime context when this source's rule is off."""
    is_text: bool = False
    """Whether the source's only content is its rule's text."""
