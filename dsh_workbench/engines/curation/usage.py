"""A session's requests turn by turn, by the provider's own counts."""

from bisect import bisect_left
from itertools import groupby
from typing import NamedTuple

from dsh_workbench.engines.log.session import Session


class TurnCost(NamedTuple):
    turn: int
    requests: int
    size: int
    """Of its last request."""
    sent: int
    cached: int
    follows_compaction: bool


def turn_costs(session: Session) -> list[TurnCost]:
    usages = session.timeline.usages
    seqs = [usage.seq for usage in usages]
    compactions = (
        c.seq for c in session.history.changes if not c.undone and c.effects.keys() & {"summarise", "drop", "mask"}
    )
    compacted = {usages[index].turn for seq in compactions if (index := bisect_left(seqs, seq)) < len(usages)}
    costs = []
    for turn, group in groupby(usages, key=lambda usage: usage.turn):
        own = list(group)
        sent, cached = sum(usage.total for usage in own), sum(usage.cached for usage in own)
        costs.append(TurnCost(turn, len(own), own[-1].total, sent, cached, turn in compacted))
    return costs
