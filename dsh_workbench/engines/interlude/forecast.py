"""What would happen between now and a later time if nobody wrote, with wake-ups on. Nothing is saved."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from dsh_workbench.engines.interlude import advance, todos
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.interlude.clock import MINUTE
from dsh_workbench.engines.interlude.config import Config
from dsh_workbench.engines.interlude.state import State

_STEPS = 3000
"""A long stretch of time is simulated in this many steps, plus the moments at which a to-do changes."""
_SPEAKING_LISTED = 60


class Happening(NamedTuple):
    time: int
    kind: Literal["due", "held", "sent", "bundled", "expired", "recovered", "advance"]
    subject: str = ""
    reason: str = ""


class Outlook(NamedTuple):
    character: Character
    """The character as it would be at `until`."""
    happenings: list[Happening]
    unlisted: Counter[str]
    """Counts the advances left out of `happenings`: silent ones by reason, surplus speaking ones by the empty key."""
    origin: Character
    until: int
    held: dict[str, str]
    """The to-dos that have come due, with what last held each back."""


def outlook(
    character: Character,
    now: int,
    until: int,
    keep_going: Callable[[], None] = lambda: None,
    earlier: Outlook | None = None,
) -> Outlook:
    """Assumes that every wake-up succeeds, and that the character speaks whenever it may. The past is not replayed.

    `earlier` is continued if it is of the same character and ends before `until`. `keep_going` can raise to cancel.
    """
    start = Outlook(character, [], Counter(), character, now - 1, {})
    if until <= now:
        return start
    if earlier and earlier.origin is character and now <= earlier.until < until:
        start = earlier
    later = replace(character, state=start.character.state.model_copy(deep=True), wakes_up=True)
    result = Outlook(later, start.happenings[:], start.unlisted.copy(), character, until, start.held.copy())
    speaking = sum(event.kind == "advance" for event in result.happenings)
    moments = _moments(later.state, later.config, max(start.until, now), until)
    if start is not earlier:
        moments.insert(0, now)
    for event in _simulate(later.state, later.config, moments, result.held, keep_going):
        if event.kind == "advance" and not event.reason:
            speaking += 1
        if event.kind == "advance" and (event.reason or speaking > _SPEAKING_LISTED):
            result.unlisted[event.reason] += 1
        else:
            result.happenings.append(event)
    result.happenings.sort(key=lambda event: event.time)
    return result


def _moments(state: State, config: Config, now: int, until: int) -> list[int]:
    step = max((until - now) // _STEPS // MINUTE, 1) * MINUTE
    offsets = (0, round(config.proactive.grace_minutes * MINUTE), todos.LIFETIME + 1)
    own_moments = {intent.due_at + offset for intent in state.intents for offset in offsets}
    steps = range(now - now % MINUTE, until, step)
    return sorted(moment for moment in {until, *own_moments, *steps} if now < moment <= until)


def _simulate(
    state: State, config: Config, moments: list[int], held: dict[str, str], keep_going: Callable[[], None]
) -> Iterator[Happening]:
    for time in moments:
        keep_going()
        for intent in todos.overdue(state, time):
            if intent.id not in held:
                held[intent.id] = ""
                yield Happening(intent.due_at, "due", intent.summary)
        found = todos.scan(state, config, time)
        yield from (Happening(time, "recovered", intent.summary) for intent in found.recovered)
        yield from (Happening(time, "expired", intent.summary, held.get(intent.id, "")) for intent in found.expired)
        for intent, reason in found.held:
            if held.get(intent.id) != reason:
                held[intent.id] = reason
                yield Happening(time, "held", intent.summary, reason)
        if found.lead:
            yield Happening(time, "sent", found.lead.summary)
            yield from (Happening(time, "bundled", intent.summary) for intent in found.bundled)
            todos.deliver(state, found.lead, time)
        elif cause := advance.advance_cause(state, config, time, advance.draw_for(state)):
            silence = advance.begin_advance(state, config, time)
            advance.finish_advance(state, time, sent=not silence)
            state.last_assistant_at = time
            yield Happening(time, "advance", cause, silence or "")
