"""Reads a schedule. Days are worked out on demand from its regimes (dated weekly plans), so it never runs out."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from dsh_workbench.engines.interlude.clock import HOUR, MINUTE, WEEKDAYS, instant_of, local, minute_of
from dsh_workbench.engines.interlude.config import Config
from dsh_workbench.engines.interlude.state import BLOCK_KINDS, Preplan, Regime, ScheduleBlock

SHOWN_A_DAY = 12
_PROJECTED = 8


class Occurrence(NamedTuple):
    block: ScheduleBlock
    start: int
    end: int
    is_undisclosed: bool = False
    """Whether the block is tentative, and still too far off for the character to know its label and location."""


def minutes_of(block: ScheduleBlock) -> range:
    """From the day's midnight; past 1440 for a block that runs overnight. Empty if it is malformed."""
    start, end = minute_of(block.start), minute_of(block.end)
    return range(0) if start is None or end is None else range(start, start + (end - start) % 1440)


def regime_on(plan: Preplan, day: date) -> Regime | None:
    iso_day = day.isoformat()
    covering = [regime for regime in plan.regimes if regime.first_day <= iso_day <= (regime.last_day or "9999")]
    return max(reversed(covering), key=lambda regime: regime.first_day, default=None)


def blocks_on(plan: Preplan, day: date) -> list[ScheduleBlock]:
    regime = regime_on(plan, day)
    blocks = regime.weekly.get(WEEKDAYS[day.weekday()], []) if regime else []
    for exception in plan.exceptions:
        if exception.date != day.isoformat():
            continue
        kept = [block for block in blocks if exception.mode == "patch" and block.id not in exception.remove_block_ids]
        blocks = [*kept, *exception.blocks]
    return without_conflicts(blocks)


def without_conflicts(blocks: list[ScheduleBlock]) -> list[ScheduleBlock]:
    """Of two blocks that overlap, the firmer kind stays, or else the earlier start. The other is dropped whole."""

    def rank(block: ScheduleBlock) -> tuple[int, int]:
        return (*BLOCK_KINDS, block.kind).index(block.kind), minutes_of(block).start

    winners: list[ScheduleBlock] = []
    for block in sorted(filter(minutes_of, blocks), key=rank):
        if not any(block.id == other.id or overlap(block, other) for other in winners):
            winners.append(block)
    return sorted(winners, key=lambda block: minutes_of(block).start)[:SHOWN_A_DAY]


def overlap(one: ScheduleBlock, other: ScheduleBlock, days_later: int = 0) -> bool:
    """`other` is that many days after `one`."""
    first, second, shift = minutes_of(one), minutes_of(other), days_later * 1440
    return first.start < second.stop + shift and second.start + shift < first.stop


def occurrences(plan: Preplan | None, config: Config, start: int, end: int, now: int) -> Iterator[Occurrence]:
    """The blocks that overlap `start` to `end`, including one that began the evening before."""
    settings, zone = config.schedule_preplan, config.zone
    if plan is None or plan.timezone != config.time_zone or not settings.enabled:
        return
    first, last = local(start, zone).date() - timedelta(1), local(end, zone).date()
    for day in (first + timedelta(offset) for offset in range((last - first).days + 1)):
        for block in blocks_on(plan, day):
            minutes = minutes_of(block)
            begins, ends = instant_of(day, minutes.start, zone), instant_of(day, minutes.stop, zone)
            is_within = max(begins, start) < min(ends, end)  # false too within the hour that daylight saving skips
            if is_within and (not block.tentative or _happens(plan, config, day, block)):
                is_far = begins - now > settings.candidate_reveal_minutes * MINUTE
                yield Occurrence(block, begins, ends, bool(block.tentative) and is_far)


def projection(plan: Preplan | None, config: Config, now: int) -> list[Occurrence]:
    """The first blocks of the next twelve hours."""
    minute = now - now % MINUTE
    return list(occurrences(plan, config, minute, minute + 12 * HOUR, now))[:_PROJECTED]


def next_anchor(plan: Preplan | None, config: Config, now: int) -> int | None:
    """When a fixed block next starts or ends."""
    fixed = [occurrence for occurrence in projection(plan, config, now) if occurrence.block.kind == "fixed"]
    return min((edge for found in fixed for edge in (found.start, found.end) if edge > now), default=None)


def is_review_due(plan: Preplan | None, config: Config, now: int) -> bool:
    moment = local(now, config.zone)
    if plan is None or plan.timezone != config.time_zone:
        return True
    is_time = moment.hour >= config.schedule_preplan.review_after_local_hour
    return is_time and plan.last_reviewed_local_date != moment.date().isoformat()


def fnv1a(text: str) -> int:
    """The FNV-1a hash, over UTF-16 code units as in dsh-hds-interlude, so that both pick the same tentative blocks."""
    value = 0x811C9DC5
    units = text.encode("utf-16-be", "surrogatepass")
    for at in range(0, len(units), 2):
        value = (value ^ int.from_bytes(units[at : at + 2])) * 0x01000193 & 0xFFFFFFFF
    return value


def _happens(plan: Preplan, config: Config, day: date, block: ScheduleBlock) -> bool:
    settings = config.schedule_preplan
    if settings.variation_level != "granular" or block.kind not in ("flexible", "open"):
        return False
    return fnv1a(f"{plan.story_id}|{day}|{block.id}") / 2**32 < settings.candidate_activation_probability
