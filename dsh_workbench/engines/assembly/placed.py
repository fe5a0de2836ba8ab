"""A message in an assembled request, with the rules that put it there."""

from typing import NamedTuple

from dsh_workbench.engines.log.context import Node
from dsh_workbench.engines.log.events import OURS, text_block

ADDED = -1
"""The seq of a message that is in no row of the log."""


class Placed(NamedTuple):
    node: Node
    rules: tuple[str, ...]

    @property
    def is_added(self) -> bool:
        return self.node.seq == ADDED


def added_message(name: str, role: str, text: str, route: tuple[str, str] = ("", "")) -> Node:
    sources = {
        "system": {"kind": "system-prompt"},
        "assistant": {"kind": "model", "provider": route[0], "model": route[1]},
    }
    source = sources.get(role, {"kind": OURS})
    return Node(ADDED, 0, {"id": f"workbench:{name}", "role": role, "source": source, "content": [text_block(text)]})


def clear_of_exchange(placed: list[Placed], index: int) -> int:
    """The first point from `index` on that does not lie between a call and one of its results."""
    for later in range(index, len(placed)):
        role = placed[later].node.role
        if role == "assistant":
            break
        if role == "tool":
            index = later + 1
    return index
