"""The next request under a strategy, beside the last one that was sent."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Literal, NamedTuple

from dsh_workbench.engines.assembly.assembler import Assembly, is_trial_input
from dsh_workbench.engines.assembly.next_request import RequestBuilder
from dsh_workbench.engines.assembly.placed import Placed
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.tokens import TokenCache, tool_definition_tokens
from dsh_workbench.engines.messages.wire import sent_nodes
from dsh_workbench.engines.strategy.format import Strategy


@dataclass(frozen=True)
class Preview:
    assembly: Assembly
    messages: Sequence[Placed]
    """The messages that reach the model, and the trial input even if it is empty."""
    tokens: int
    cache_lost_at: int | None
    """The first message that differs from the last request. None if that request is a prefix of this one."""


class Previewer:
    def __init__(self) -> None:
        self.tokens = TokenCache()
        self.last_request: Sequence[ContextMessage] = ()
        self._builder = RequestBuilder()

    def preview(self, strategy: Strategy, session: Session, now: int, trial_input: str = "") -> Preview:
        assembly = self._builder.build(session, now, strategy=strategy, trial_input=trial_input).assembly
        assert assembly
        sent = set(map(id, sent_nodes(assembly.nodes, session.config)))
        messages = [item for item in assembly.placed if id(item.node) in sent or is_trial_input(item.node)]
        self.tokens.use(session.config.rates)
        tokens = sum(self.tokens.of(item.node) for item in messages) + tool_definition_tokens(session.config)
        pairs = enumerate(zip(self.last_request, messages, strict=False))
        differences = (
            index for index, (old, new) in pairs if (old.role, old.content) != (new.node.role, new.node.content)
        )
        return Preview(assembly, messages, tokens, next(differences, None))


class Difference(NamedTuple):
    kind: Literal["same", "removed", "added", "changed"]
    old: Sequence[ContextMessage]
    new: Sequence[ContextMessage]


def compare(old: Sequence[ContextMessage], new: Sequence[ContextMessage]) -> list[Difference]:
    """Pairs messages by id; system messages by their order, as merging renames them."""
    differences: list[Difference] = []
    same: list[ContextMessage] = []
    old_done = new_done = 0
    pairs = _pairs(_identities(old), _identities(new))
    for old_at, new_at in [*pairs, (len(old), len(new))]:  # the last pair, past both ends, closes the last run
        is_same = old_at < len(old) and _says_the_same(old[old_at], new[new_at])
        has_gap = (old_at, new_at) != (old_done, new_done)
        if has_gap or not is_same:
            differences.append(Difference("same", same, ()))
            differences.append(Difference("removed", old[old_done:old_at], ()))
            differences.append(Difference("added", (), new[new_done:new_at]))
            same = []
        if is_same:
            same.append(old[old_at])
        else:
            differences.append(Difference("changed", old[old_at : old_at + 1], new[new_at : new_at + 1]))
        old_done, new_done = old_at + 1, new_at + 1
    return [difference for difference in differences if difference.old or difference.new]


def _says_the_same(old: ContextMessage, new: ContextMessage) -> bool:
    return (old.role, old.content) == (new.role, new.content)


def _identities(nodes: Sequence[ContextMessage]) -> list[str | int]:
    systems = count()
    return [next(systems) if node.role == "system" else node.message["id"] for node in nodes]


def _pairs(old: list[str | int], new: list[str | int]) -> list[tuple[int, int]]:
    """The index pairs of a longest common subsequence. difflib takes quadratic time on a filtered history."""
    index_of = {identity: index for index, identity in enumerate(old)}
    ends: list[int] = []  # by length, the lowest index in `old` at which a common run ends
    candidates = []
    for new_at, identity in enumerate(new):
        old_at = index_of.pop(identity, None)
        if old_at is not None:
            length = bisect_left(ends, old_at)
            ends[length : length + 1] = [old_at]
            candidates.append((length, old_at, new_at))
    pairs: list[tuple[int, int]] = []
    for length, old_at, new_at in reversed(candidates):
        if length == len(ends) - len(pairs) - 1:
            pairs.append((old_at, new_at))
    return pairs[::-1]
