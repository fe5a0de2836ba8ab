"""Changes a schedule: by the character's proposal, or by the user's hand."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from dsh_workbench.engines.interlude.clock import WEEKDAYS, local, minute_of, parse_moment, to_iso
from dsh_workbench.engines.interlude.config import Config
from dsh_workbench.engines.interlude.schedule import SHOWN_A_DAY, blocks_on, minutes_of, overlap, regime_on
from dsh_workbench.engines.interlude.state import BLOCK_KINDS, DayException, Preplan, Regime, ScheduleBlock, State
from dsh_workbench.engines.refusal import Refusal, say

_REGIMES, _EXCEPTIONS, _BLOCKS_A_DAY = 6, 30, 20
_CHINESE_DAYS = "一二三四五六日"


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
    """Rebuilds the expanded days, which only the original plugin reads."""
    today = local(now, config.zone).date()
    days = [today + timedelta(offset) for offset in range(config.schedule_preplan.horizon_days)]
    plan.timezone, plan.valid_from, plan.valid_through = config.time_zone, days[0].isoformat(), days[-1].isoformat()
    plan.materialized_days = [
        {"date": day.isoformat(), "blocks": [block.as_json() for block in blocks_on(plan, day)]} for day in days
    ]


def parse_days(text: str, config: Config, now: int) -> list[str]:
    """Weekday names, from such as `mon-fri sun` or `周一, 周三`; or one date."""
    if re.match(r"\s*\d{4}", text):
        return [local(parse_moment(text, config.zone, now), config.zone).date().isoformat()]
    days: list[str] = []
    for part in re.split(r"[\s,，、]+", re.sub(r"\s*[-–~到至]\s*", "-", text.strip(" ,，、").lower())):
        first, last = _weekday(part.partition("-")[0]), _weekday(part.rpartition("-")[2])
        days += [WEEKDAYS[(first + offset) % 7] for offset in range((last - first) % 7 + 1)]
    return list(dict.fromkeys(days))


def put_block(
    state: State, config: Config, now: int, days: Sequence[str], old: tuple[str, str] | None, **fields: Any
) -> None:
    """Adds a block on each of `days`. `old` is the day and id of one that it replaces."""
    start, end = minute_of(fields["start"]), minute_of(fields["end"])
    if start is None or end is None or start == end or not fields["label"].strip():
        raise Refusal("invalid", say("A block needs a label, and two different times such as 09:00 and 17:30."))
    if any(day not in WEEKDAYS and day < _yesterday(config, now) for day in days):
        raise Refusal("invalid", say("That date is past, and past days are not kept."))
    plan = _plan_of(state, config, now)
    earlier = remove_block(state, config, now, *old) if old else None
    times = {"start": f"{start // 60:02}:{start % 60:02}", "end": f"{end // 60:02}:{end % 60:02}"}
    kept = earlier.as_json() if earlier else {"id": state.new_id("b"), "sourceEntryIds": []}
    for day in days:
        block = ScheduleBlock.checked(**kept | fields | times)
        blocks = _blocks_of(plan, config, now, day)
        blocks[:] = [other for other in blocks if other.id != block.id]
        rivals = blocks if day in WEEKDAYS else [*blocks, *blocks_on(plan, date.fromisoformat(day))]
        if len({other.id for other in rivals} - {block.id}) >= SHOWN_A_DAY:
            raise Refusal("invalid", say("A day holds at most {count} blocks.", count=SHOWN_A_DAY))
        if clash := next((other for other in rivals if other.id != block.id and overlap(block, other)), None):
            cause = say("It overlaps “{label}”, {start} to {end}.", label=clash.label, start=clash.start, end=clash.end)
            raise Refusal("invalid", cause, say("Of two such blocks, one would be dropped whole."))
        blocks[:] = sorted([*blocks, block], key=lambda block: minutes_of(block).start)
    _revise(plan, config, now)


def remove_block(state: State, config: Config, now: int, day: str, block_id: str) -> ScheduleBlock | None:
    plan = _plan_of(state, config, now)
    blocks = _blocks_of(plan, config, now, day)
    removed = next((block for block in blocks if block.id == block_id), None)
    blocks[:] = [block for block in blocks if block is not removed]
    _revise(plan, config, now)
    return removed


def skip_block(state: State, config: Config, now: int, day: str, block_id: str) -> None:
    """Leaves a weekly block out on one date."""
    plan = _plan_of(state, config, now)
    exception = _exception_on(plan, day)
    exception.remove_block_ids = [*exception.remove_block_ids, block_id]
    _revise(plan, config, now)


def remove_exception(state: State, config: Config, now: int, day: str) -> None:
    plan = _plan_of(state, config, now)
    plan.exceptions = [exception for exception in plan.exceptions if exception.date != day]
    _revise(plan, config, now)


def _weekday(word: str) -> int:
    word = re.sub("^(周|星期|礼拜)", "", word).replace("天", "日")
    for index, name in enumerate(WEEKDAYS):
        if word == _CHINESE_DAYS[index] or (len(word) > 1 and name.startswith(word)):
            return index
    raise Refusal("invalid", say("“{text}” is not a day.", text=word[:40]), say("Write mon-fri, sat sun, or a date."))


def _blocks_of(plan: Preplan, config: Config, now: int, day: str) -> list[ScheduleBlock]:
    if day not in WEEKDAYS:
        exception = _exception_on(plan, day)
        exception.blocks = exception.blocks[:]
        return exception.blocks
    today = local(now, config.zone).date()
    if not (regime := regime_on(plan, today)):
        regime = Regime.checked(
            id=f"week-{today}", label="week", first_day=today.isoformat(), weekly={}, sourceEntryIds=[]
        )
        plan.regimes = [*plan.regimes, regime]
    return regime.weekly.setdefault(day, [])


def _exception_on(plan: Preplan, day: str) -> DayException:
    if not (exception := next((found for found in plan.exceptions if found.date == day), None)):
        exception = DayException.checked(
            date=day, mode="patch", reason="", remove_block_ids=[], blocks=[], sourceEntryIds=[]
        )
        plan.exceptions = [*plan.exceptions, exception]
    return exception


def _plan_of(state: State, config: Config, now: int) -> Preplan:
    if state.preplan is None:
        blank = {"story_id": "", "revision": 0, "regimes": [], "exceptions": [], "lastEvidenceEntryId": 0}
        state.preplan = Preplan.checked(**blank, timezone=config.time_zone, created_at=to_iso(now))
    return state.preplan


def _yesterday(config: Config, now: int) -> str:
    return (local(now, config.zone).date() - timedelta(1)).isoformat()


def _revise(plan: Preplan, config: Config, now: int) -> None:
    yesterday = _yesterday(config, now)
    plan.regimes = plan.regimes[-_REGIMES:]
    plan.exceptions = [exception for exception in plan.exceptions if exception.date >= yesterday][-_EXCEPTIONS:]
    plan.revision, plan.updated_at = plan.revision + 1, to_iso(now)
    materialise(plan, config, now)


def _valid_blocks(proposed: Any) -> list[ScheduleBlock]:
    blocks = []
    for item in proposed if isinstance(proposed, list) else ():
        with suppress(Refusal, TypeError):
            block = ScheduleBlock.checked(**item)
            if block.kind in BLOCK_KINDS and block.label and len(block.start + block.end) == 10 and minutes_of(block):
                blocks.append(block)
    return blocks[:_BLOCKS_A_DAY]


def _valid_regimes(proposed: Any) -> Iterator[Regime]:
    for item in proposed if isinstance(proposed, list) else ():
        with suppress(Refusal, TypeError, KeyError, ValueError, AttributeError):
            weekly = {
                day.lower(): _valid_blocks(blocks) for day, blocks in item["weekly"].items() if day.lower() in WEEKDAYS
            }
            days = {key: date.fromisoformat(item[key]).isoformat() for key in ("from", "to") if item.get(key)}
            yield Regime.checked(**{**item, **days, "weekly": weekly})


def _valid_exceptions(proposed: Any) -> Iterator[DayException]:
    for item in proposed if isinstance(proposed, list) else ():
        with suppress(Refusal, TypeError, KeyError, ValueError):
            day = date.fromisoformat(item["date"]).isoformat()
            yield DayException.checked(**{**item, "date": day, "blocks": _valid_blocks(item.get("blocks"))})
