"""The next request under a strategy, beside the last one that was sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from dsh_workbench.engines.assembly.assembler import Assembler, Assembly, is_trial_input
from dsh_workbench.engines.assembly.placed import Placed
from dsh_workbench.engines.assembly.scene import Scene
from dsh_workbench.engines.assembly.strategy import Strategy
from dsh_workbench.engines.log.context import Node
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.log.wire import sent_nodes
from dsh_workbench.engines.tokens import TokenCache, tool_definition_tokens


@dataclass(frozen=True)
class Preview:
    assembly: Assembly
    messages: Sequence[Placed]
    """Those that reach the model, and the place of the input."""
    tokens: int
    cache_lost_at: int | None
    """The first message that differs from the last request. None if that request is a prefix of this one."""


class Previewer:
    def __init__(self) -> None:
        self.tokens = TokenCache()
        self.last_request: Sequence[Node] = ()
        self._assembler = Assembler()

    def preview(self, strategy: Strategy, session: Session, now: int, trial_input: str = "") -> Preview:
        assembly = self._assembler.assemble(strategy, Scene.of_next_turn(session, now, trial_input))
        sent = set(map(id, sent_nodes(assembly.nodes, session.setup)))
        messages = [item for item in assembly.placed if id(item.node) in sent or is_trial_input(item.node)]
        tokens = sum(self.tokens.of(item.node) for item in messages) + tool_definition_tokens(session.setup)
        pairs = enumerate(zip(self.last_request, messages, strict=False))
        differences = (
            index for index, (old, new) in pairs if (old.role, old.content) != (new.node.role, new.node.content)
        )
        return Preview(assembly, messages, tokens, next(differences, None))


class Difference(NamedTuple):
    kind: Literal["same", "removed", "added", "changed"]
    old: Sequence[Node]
    new: Sequence[Node]


def compare(old: Sequence[Node], new: Sequence[Node]) -> list[Difference]:
    """Pairs messages by id; the system prompt by its role, as merging renames it."""

    def identities(nodes: Sequence[Node]) -> list[str]:
        return ["system" if node.role == "system" else node.message["id"] for node in nodes]

    differences: list[Difference] = []
    for tag, a, b, c, d in SequenceMatcher(None, identities(old), identities(new), autojunk=False).get_opcodes():
        if tag != "equal":
            differences += [Difference("removed", old[a:b], ()), Difference("added", (), new[c:d])]
            continue
        for before, after in zip(old[a:b], new[c:d], strict=True):
            if (before.role, before.content) != (after.role, after.content):
                differences.append(Difference("changed", [before], [after]))
            elif differences and differences[-1].kind == "same" and isinstance(run := differences[-1].old, list):
                run.append(before)
            else:
                differences.append(Difference("same", [before], ()))
    return [difference for difference in differences if difference.old or difference.new]
