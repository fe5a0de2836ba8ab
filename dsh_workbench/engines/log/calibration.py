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
    """Fits the Latin and wide rates to what each step added, then scales both to match the last whole request."""
    timeline = session.timeline
    if timeline.usages and timeline.usages[-1].seq > timeline.rates_recorded_at:
        context = session.context
        fitted = _fitted(list(_growth(session, context)), session.config.rates)
        session.config = session.config.with_rates(fitted)
        session.config = session.config.with_rates(_scaled(session, context))


def _scaled(session: Session, context: Sequence[ContextMessage]) -> Rates:
    config, last = session.config, session.timeline.usages[-1]
    position = next((index for index in reversed(range(len(context))) if context[index].seq == last.seq), None)
    if position is None or not last.is_plain or last.revision != session.timeline.revision:
        return config.rates
    fixed = fixed_tokens(context[:position])
    scale = (last.total - fixed) / max(request_tokens(context[:position], config) - fixed, 1)
    if not 0.5 <= scale <= 2.5:
        return config.rates
    return Rates(round(config.rates.latin * scale, 4), round(config.rates.wide * scale, 4))


def _growth(session: Session, context: Sequence[ContextMessage]) -> Iterator[tuple[int, int, int]]:
    """Latin characters, wide ones, and their tokens, between two requests with no change in between."""
    position_of = {node.seq: position for position, node in enumerate(context)}
    start = session.config.rates
    for old, new in pairwise(session.timeline.usages[-_STEPS:]):
        is_comparable = old.revision == new.revision and old.is_plain and new.is_plain
        if not (is_comparable and old.seq in position_of and new.seq in position_of):
            continue
        added = context[position_of[old.seq] : position_of[new.seq]]
        fixed = fixed_tokens(added)
        latin = span_tokens(added, _LATIN) - fixed
        wide = span_tokens(added, _WIDE) - fixed
        tokens = new.total - old.total - fixed
        expected = max(latin * start.latin + wide * start.wide, 1)
        is_whole = all(node.effect is None and node.role != "system" for node in added)
        if is_whole and 0.4 <= tokens / expected <= 5:
            yield latin, wide, tokens


def _fitted(growth: Sequence[tuple[int, int, int]], start: Rates) -> Rates:
    """Least squares, weighted down by size so that no one file decides, and pulled towards `start`."""
    # The normal equations' sums, each named after the two quantities that it multiplies.
    latin_latin = wide_wide = float(_PRIOR_CHARACTERS)
    latin_wide = 0.0
    latin_tokens = latin_latin * start.latin
    wide_tokens = wide_wide * start.wide
    for latin, wide, tokens in growth:
        size = (latin + wide) or 1
        latin_latin += latin * latin / size
        latin_wide += latin * wide / size
        wide_wide += wide * wide / size
        latin_tokens += latin * tokens / size
        wide_tokens += wide * tokens / size
    determinant = latin_latin * wide_wide - latin_wide * latin_wide
    latin_rate = (latin_tokens * wide_wide - wide_tokens * latin_wide) / determinant
    wide_rate = (wide_tokens * latin_latin - latin_tokens * latin_wide) / determinant
    rates = Rates(round(latin_rate, 4), round(wide_rate, 4))
    return rates if 0.1 <= latin_rate <= 1 and 0.3 <= wide_rate <= 3.5 else start
