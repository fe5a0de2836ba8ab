"""What another package needs to add a source or a text parser. docs/tavern.md has an example."""

from dsh_workbench.engines.base.errors import phrase
from dsh_workbench.engines.strategy.blocks import Block, Build
from dsh_workbench.engines.strategy.format import Rule
from dsh_workbench.engines.strategy.source import Source

say = phrase

__all__ = ["Block", "Build", "Rule", "Source", "say"]
