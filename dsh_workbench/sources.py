"""What another package needs to add a source or a text parser. docs/tavern.md has an example."""

from dsh_workbench.engines.assembly.blocks import Block, Build
from dsh_workbench.engines.assembly.sources import Source
from dsh_workbench.engines.assembly.strategy import Rule
from dsh_workbench.engines.refusal import say

__all__ = ["Block", "Build", "Rule", "Source", "say"]
