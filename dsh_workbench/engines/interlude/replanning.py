"""Changes a schedule: by the character's proposal, or by the user's hand."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.interlude.clock import WEEKDAYS, clock_text, local, parse_moment, to_iso, typed_minute
from dsh_workbench.engines.interlude.config import Config
from dsh_workbench.engines.interlude.schedule import SHOWN_A_DAY, blocks_on, minutes_of, overlap, regime_on
from dsh_workbench.engines.interlude.state import BLOCK_KINDS, DayException, Preplan, Regime, ScheduleBlock, State

_REGIMES, _EXCEPTIONS, _BLOCKS_A_DAY = 6, 30, 20
_CHINESE_DAYS = "一二三四五六日"
_DAY_GROUPS = {
    r"daily|every ?day|每天|每日": "mon-sun",
    r"weekdays?|workdays?|工作日|平日": "mon-fri",
    r"weekends?|周末": "sat-sun",
}


def propose(state: State, config: Config, now: int, outcome: str, reason: str, regimes: Any, exceptions: Any) -> bool:
    """Returns whether the content changed. Malformed items are dropped; any call counts as today's review."""
    plan = _plan_of(state, config, now)
    new_regimes, new_exceptions = list(_valid_regimes(regimes)), list(_valid_exceptions(exceptions))
    if outcome != "replace":
        new_regimes = list({regime.id: regime for regime in (*plan.regimes, *new_regimes)}.values())
        new_exceptions = list({exception.date: exception for exception in (*plan.exceptions, *new_exceptions)}.values())
    differs = (new_regimes, new_exceptions) != (plan.regimes, plan.exceptions)
    changed = outcome in ("extend", "patch", "replace") and bool(new_regimes) and differs
    if changed:
        plan.regimes, plan.exceptions = new_regimes, new_exceptions
        _revise(plan, config, now)
    plan.review_reason, plan.last_reviewed_local_date = reason, local(now, config.zone).date().isoformat()
    materialise(plan, config, now)
    return changed


def materialise(plan: Preplan, config: Config, now: int) -> None:
    """Rebuilds the schedule's day-by-day copy, which only dsh-hds-interlude reads."""
    today = local(now, config.zone).date()
    days = [today + timedelta(offset) for offset in range(config.schedule_preplan.horizon_days)]
    plan.timezone, plan.valid_from, plan.valid_through = config.time_zone, days[0].isoformat(), days[-1].isoformat()
    plan.materialized_days = [
        {"date": day.isoformat(), "blocks": [block.as_json() for block in blocks_on(plan, day)]} for day in days
    ]


def parse_days(text: str, config: Config, now: int) -> list[str]:
    """Weekday names, from such as `mon-fri sun` or `周一, 周三`; or one date."""
    if re.match(r"\s*(\d|today|tomorrow|[今明后]天)", text, re.IGNORECASE):
        return [_typed_date(text, config, now)]
    for group, span in _DAY_GROUPS.items():
        text = re.sub(group, span, text, flags=re.IGNORECASE)
    days: list[str] = []
    for part in re.split(r"[\s,，、]+", re.sub(r"\s*[-–~～到至]\s*", "-", text.strip(" ,，、").lower())):
        first, last = _weekday(part.partition("-")[0]), _weekday(part.rpartition("-")[2])
        days += [WEEKDAYS[(first + offset) % 7] for offset in range((last - first) % 7 + 1)]
    return list(dict.fromkeys(days))


def days_with(regime: Regime, block: ScheduleBlock) -> list[str]:
    return [day for day in WEEKDAYS if block in regime.weekly.get(day, ())]


def put_block(
    state: State,
    config: Config,
    now: int,
    days: Sequence[str],
    old: tuple[str, str] | None,
    regime_id: str | None = None,
    taken_from: Sequence[str] | None = None,
    **fields: Any,
) -> None:
    """Adds a block on each of `days`, in today's regime unless one is named.

    `old` is the day and id of a block that the new one replaces. The old block is removed from the days `taken_from`,
    or by default from its own day.
    """
    start, end = typed_minute(fields["start"]), typed_minute(fields["end"])
    if start is None or end is None or start == end or not fields["label"].strip():
        raise Refusal(Code.INVALID, phrase("A block needs a label, and two different times such as 09:00 and 17:30."))
    if any(day not in WEEKDAYS and day < _yesterday(config, now) for day in days):
        raise Refusal(Code.INVALID, phrase("That date is past, and past days are not kept."))
    plan, earlier = _plan_of(state, config, now), None
    if old:
        old_day, old_id = old
        old_blocks = _blocks_of(plan, config, now, old_day, regime_id)
        earlier = next((block for block in old_blocks if block.id == old_id), None)
        if taken_from is None:
            taken_from = [old_day]
        for day in taken_from:
            remove_block(state, config, now, day, old_id, regime_id)
    kept = earlier.as_json() if earlier else {"id": state.new_id("b"), "sourceEntryIds": []}
    for day in days:
        block = ScheduleBlock.validated(**kept | fields | {"start": clock_text(start), "end": clock_text(end)})
        if old and old[0] in WEEKDAYS and day not in WEEKDAYS:  # on that date it stands in for the weekly one
            skip_block(state, config, now, day, block.id)
        blocks = _blocks_of(plan, config, now, day, regime_id)
        blocks[:] = [other for other in blocks if other.id != block.id]
        _check_room(plan, _regime_of(plan, config, now, regime_id) if day in WEEKDAYS else None, day, block)
        blocks[:] = sorted([*blocks, block], key=lambda block: minutes_of(block).start)
    _revise(plan, config, now)


def _check_room(plan: Preplan, regime: Regime | None, day: str, block: ScheduleBlock) -> None:
    """Refuses a block that overlaps another, or that its day has no room for. Without a regime, `day` is a date.

    The days either side count too, since a block may run overnight.
    """
    for offset in (0, -1, 1):
        if regime:
            rivals = regime.weekly.get(WEEKDAYS[(WEEKDAYS.index(day) + offset) % 7], [])
        else:
            own = [] if offset else _exception_on(plan, day).blocks
            rivals = [*own, *blocks_on(plan, date.fromisoformat(day) + timedelta(offset))]
        if not offset and len({other.id for other in rivals} - {block.id}) >= SHOWN_A_DAY:
            raise Refusal(Code.INVALID, phrase("A day holds at most {count} blocks.", count=SHOWN_A_DAY))
        if clash := next((other for other in rivals if other.id != block.id and overlap(block, other, offset)), None):
            cause = phrase(
                "Not saved: it overlaps “{label}”, {start} to {end}.",
                label=clash.label,
                start=clash.start,
                end=clash.end,
            )
            raise Refusal(Code.INVALID, cause, phrase("Change the times, or change that block first."))


def remove_block(state: State, config: Config, now: int, day: str, block_id: str, regime_id: str | None = None) -> None:
    plan = _plan_of(state, config, now)
    blocks = _blocks_of(plan, config, now, day, regime_id)
    blocks[:] = [block for block in blocks if block.id != block_id]
    _revise(plan, config, now)


def put_regime(
    state: State, config: Config, now: int, regime_id: str | None, is_new: bool, label: str, first: str, last: str
) -> str:
    """Renames and dates a regime, or a new copy of it. Returns its id."""
    first_day = _typed_date(first, config, now)
    last_day = _typed_date(last, config, now) if last.strip() else None
    if not label.strip() or first_day > (last_day or first_day):
        raise Refusal(Code.INVALID, phrase("A week needs a name, and cannot end before it starts."))
    plan = _plan_of(state, config, now)
    is_first = regime_id is None and not regime_on(plan, local(now, config.zone).date())
    regime = _regime_of(plan, config, now, regime_id)
    if is_new and not is_first:
        regime = regime.model_copy(deep=True, update={"id": state.new_id("week-")})
        plan.regimes = [*plan.regimes, regime]
    if len(plan.regimes) > _REGIMES:
        raise Refusal(
            Code.INVALID, phrase("A schedule holds at most {count} weeks.", count=_REGIMES), phrase("Delete one first.")
        )
    regime.label, regime.first_day, regime.last_day = label.strip(), first_day, last_day
    if last_day is None:
        regime.forget("last_day")
    _revise(plan, config, now)
    return regime.id


def remove_regime(state: State, config: Config, now: int, regime_id: str) -> None:
    plan = _plan_of(state, config, now)
    plan.regimes = [regime for regime in plan.regimes if regime.id != regime_id]
    _revise(plan, config, now)


def skip_block(state: State, config: Config, now: int, day: str, block_id: str) -> None:
    """Leaves a weekly block out on one date."""
    plan = _plan_of(state, config, now)
    exception = _exception_on(plan, day)
    exception.remove_block_ids = list(dict.fromkeys([*exception.remove_block_ids, block_id]))
    _revise(plan, config, now)


def remove_exception(state: State, config: Config, now: int, day: str) -> None:
    plan = _plan_of(state, config, now)
    plan.exceptions = [exception for exception in plan.exceptions if exception.date != day]
    _revise(plan, config, now)


def _typed_date(text: str, config: Config, now: int) -> str:
    return local(parse_moment(text, config.zone, now), config.zone).date().isoformat()


def _weekday(word: str) -> int:
    word = re.sub("^(周|星期|礼拜)", "", word).replace("天", "日")
    for index, name in enumerate(WEEKDAYS):
        if word == _CHINESE_DAYS[index] or (len(word) > 1 and name.startswith(word)):
            return index
    raise Refusal(
        Code.INVALID,
        phrase("“{text}” is not a day.", text=word[:40]),
        phrase("Write daily, mon-fri, sat sun, or a date."),
    )


def _blocks_of(plan: Preplan, config: Config, now: int, day: str, regime_id: str | None) -> list[ScheduleBlock]:
    if day not in WEEKDAYS:
        exception = _exception_on(plan, day)
        exception.blocks = exception.blocks[:]
        return exception.blocks
    return _regime_of(plan, config, now, regime_id).weekly.setdefault(day, [])


def _regime_of(plan: Preplan, config: Config, now: int, regime_id: str | None) -> Regime:
    """The regime with that id. Without an id, today's regime, which is made if there is none."""
    if regime_id is not None:
        named = next((regime for regime in plan.regimes if regime.id == regime_id), None)
        if not named:
            raise Refusal(Code.STALE, phrase("It has been removed meanwhile."))
        return named
    today = local(now, config.zone).date()
    regime = regime_on(plan, today)
    if not regime:
        regime = Regime.validated(
            id=f"week-{today}", label="week", first_day=today.isoformat(), weekly={}, sourceEntryIds=[]
        )
        plan.regimes = [*plan.regimes, regime]
    return regime


def _exception_on(plan: Preplan, day: str) -> DayException:
    exception = next((found for found in plan.exceptions if found.date == day), None)
    if not exception:
        exception = DayException.validated(
            date=day, mode="patch", reason="", remove_block_ids=[], blocks=[], sourceEntryIds=[]
        )
        plan.exceptions = [*plan.exceptions, exception]
    return exception


def _plan_of(state: State, config: Config, now: int) -> Preplan:
    if state.preplan is None:
        blank = {"story_id": "", "revision": 0, "regimes": [], "exceptions": [], "lastEvidenceEntryId": 0}
        state.preplan = Preplan.validated(**blank, timezone=config.time_zone, created_at=to_iso(now))
    return state.preplan


def _yesterday(config: Config, now: int) -> str:
    return (local(now, config.zone).date() - timedelta(1)).isoformat()


def _revise(plan: Preplan, config: Config, now: int) -> None:
    yesterday = _yesterday(config, now)
    plan.regimes = plan.regimes[-_REGIMES:]
    plan.exceptions = [exception for exception in plan.exceptions if exception.date >= yesterday][-_EXCEPTIONS:]
    plan.revision, plan.updated_at = plan.revision + 1, to_iso(now)
    materialise(plan, config, now)


def _items(proposed: Any) -> list[Any]:
    return proposed if isinstance(proposed, list) else []


def _valid_blocks(proposed: Any) -> list[ScheduleBlock]:
    blocks = []
    for item in _items(proposed):
        with suppress(Refusal, TypeError):
            block = ScheduleBlock.validated(**item)
            if block.kind in BLOCK_KINDS and block.label and len(block.start + block.end) == 10 and minutes_of(block):
                blocks.append(block)
    return blocks[:_BLOCKS_A_DAY]


def _valid_regimes(proposed: Any) -> Iterator[Regime]:
    for item in _items(proposed):
        with suppress(Refusal, TypeError, KeyError, ValueError, AttributeError):
            weekly = {
                day.lower(): _valid_blocks(blocks) for day, blocks in item["weekly"].items() if day.lower() in WEEKDAYS
            }
            days = {key: date.fromisoformat(item[key]).isoformat() for key in ("from", "to") if item.get(key)}
            yield Regime.validated(**{**item, **days, "weekly": weekly})


def _valid_exceptions(proposed: Any) -> Iterator[DayException]:
    for item in _items(proposed):
        with suppress(Refusal, TypeError, KeyError, ValueError):
            day = date.fromisoformat(item["date"]).isoformat()
            yield DayException.validated(**{**item, "date": day, "blocks": _valid_blocks(item.get("blocks"))})
