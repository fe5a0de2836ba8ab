"""A message in an assembled request, with the rules that put it there."""

import msgspec

from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.events import OURS
from dsh_workbench.engines.messages.types import MessageSource, new_message, text_block

ADDED = -1
"""The seq of a message that is in no row of the log."""


class Placed(msgspec.Struct, frozen=True, gc=False):  # thousands are made at each key
    node: ContextMessage
    rules: tuple[str, ...]

    @property
    def is_added(self) -> bool:
        return self.node.seq == ADDED


def added_message(name: str, role: str, text: str, route: tuple[str, str] = ("", "")) -> ContextMessage:
    message_id = f"workbench:{name}"
    if role == "system":
        message = new_message(message_id, "system", {"kind": "system-prompt"}, [text_block(text)])
    elif role == "assistant":
        source: MessageSource = {"kind": "model", "provider": route[0], "model": route[1]}
        message = new_message(message_id, "assistant", source, [text_block(text)])
    else:
        message = new_message(message_id, "user", {"kind": OURS}, [text_block(text)])
    return ContextMessage(ADDED, 0, message)


def clear_points(placed: list[Placed]) -> list[int]:
    """For each index, the first from there on where a message can go without parting a call from its results."""
    points = list(range(len(placed) + 1))
    past_results = 0
    for index in reversed(range(len(placed))):
        role = placed[index].node.role
        if role == "assistant":
            past_results = 0
        elif role == "tool":
            past_results = past_results or index + 1
        points[index] = past_results or index
    return points


def with_insertions(placed: list[Placed], insertions: list[tuple[int, Placed]]) -> list[Placed]:
    """Inserts each message before its index in `placed`. Messages with the same index keep their order."""
    result: list[Placed] = []
    done = 0
    for point, item in sorted(insertions, key=lambda insertion: insertion[0]):
        result += (*placed[done:point], item)
        done = point
    return result + placed[done:]
