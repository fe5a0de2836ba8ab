"""Fits token rates to the provider's own counts, which each reply in a log carries for its request."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.session_config import Rates
from dsh_workbench.engines.messages.tokens import fixed_tokens, request_tokens, span_tokens

_STEPS = 60
_PRIOR_CHARACTERS = 150
"""How much text of one script it takes to outweigh the rate that we start from."""
_LATIN, _WIDE = Rates(1, 0), Rates(0, 1)


def calibrate(session: Session) -> None:
    """What each step added says what each script costs; the last whole request then sets the scale."""
    timeline = session.timeline
    if timeline.usages and timeline.usages[-1].seq > timeline.rates_recorded_at:
        context = session.context
        session.config = session.config.with_rates(_fitted(list(_growth(session, context)), session.config.rates))
        session.config = session.config.with_rates(_scaled(session, context))


def _scaled(session: Session, context: Sequence[ContextMessage]) -> Rates:
    config, last = session.config, session.timeline.usages[-1]
    position = next((index for index in reversed(range(len(context))) if context[index].seq == last.seq), None)
    if position is None or not last.is_plain or last.era != session.timeline.era:
        return config.rates
    fixed = fixed_tokens(context[:position])
    scale = (last.total - fixed) / max(request_tokens(context[:position], config) - fixed, 1)
    return Rates(*(round(rate * scale, 4) for rate in config.rates)) if 0.5 <= scale <= 2.5 else config.rates


def _growth(session: Session, context: Sequence[ContextMessage]) -> Iterator[tuple[int, int, int]]:
    """Latin characters, wide ones, and their tokens, between two requests with no change in between."""
    position_of = {node.seq: position for position, node in enumerate(context)}
    start = session.config.rates
    for old, new in pairwise(session.timeline.usages[-_STEPS:]):
        if old.era == new.era and old.is_plain and new.is_plain and old.seq in position_of and new.seq in position_of:
            added = context[position_of[old.seq] : position_of[new.seq]]
            fixed = fixed_tokens(added)
            latin, wide = (span_tokens(added, rates) - fixed for rates in (_LATIN, _WIDE))
            tokens = new.total - old.total - fixed
            is_whole = all(node.effect is None and node.role != "system" for node in added)
            if is_whole and 0.4 <= tokens / max(latin * start.latin + wide * start.wide, 1) <= 5:
                yield latin, wide, tokens


def _fitted(growth: Sequence[tuple[int, int, int]], start: Rates) -> Rates:
    """Least squares, weighted down by size so that no one file decides, and pulled towards `start`."""
    ll, lw, ww = float(_PRIOR_CHARACTERS), 0.0, float(_PRIOR_CHARACTERS)
    lt, wt = ll * start.latin, ww * start.wide
    for latin, wide, tokens in growth:
        size = latin + wide or 1
        ll, lw, ww = ll + latin * latin / size, lw + latin * wide / size, ww + wide * wide / size
        lt, wt = lt + latin * tokens / size, wt + wide * tokens / size
    determinant = ll * ww - lw * lw
    latin_rate, wide_rate = (lt * ww - wt * lw) / determinant, (wt * ll - lt * lw) / determinant
    rates = Rates(round(latin_rate, 4), round(wide_rate, 4))
    return rates if 0.1 <= latin_rate <= 1 and 0.3 <= wide_rate <= 3.5 else start
