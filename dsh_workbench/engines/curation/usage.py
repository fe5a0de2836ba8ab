"""A session's requests turn by turn, by the provider's own counts."""

from bisect import bisect_left
from itertools import groupby
from typing import NamedTuple

from dsh_workbench.engines.log.session import Session


class TurnCost(NamedTuple):
    turn: int
    requests: int
    size: int
    """The tokens of the turn's last request."""
    sent: int
    cached: int
    follows_compaction: bool


def turn_costs(session: Session) -> list[TurnCost]:
    usages = session.timeline.usages
    seqs = [usage.seq for usage in usages]
    compacted = set()
    for applied in session.history.plans:
        if not applied.undone and applied.effects.keys() & {"summarise", "drop", "mask"}:
            next_request = bisect_left(seqs, applied.seq)
            if next_request < len(usages):
                compacted.add(usages[next_request].turn)
    costs = []
    for turn, group in groupby(usages, key=lambda usage: usage.turn):
        own = list(group)
        sent = sum(usage.total for usage in own)
        cached = sum(usage.cached for usage in own)
        costs.append(TurnCost(turn, len(own), own[-1].total, sent, cached, turn in compacted))
    return costs
