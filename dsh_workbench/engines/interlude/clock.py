"""Story time, which is real time in the story's zone. Instants are milliseconds since the epoch."""

import re
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_LAST_INSTANT = 32_503_680_000_000  # the year 3000
_UNITS = {"m": MINUTE, "h": HOUR, "d": DAY, "分": MINUTE, "小": HOUR, "天": DAY}
_AMOUNT = r"(\d{1,7})\s*(m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?|分钟?|小时|天)"
_DAYS_AHEAD = {"yesterday": -1, "昨天": -1, "today": 0, "今天": 0, "tomorrow": 1, "明天": 1, "后天": 2}
_TIME_OF_DAY = re.compile(
    r"(凌晨|早上|上午|中午|下午|晚上)?\s*(\d\d?)(?:[:：]([0-5]\d)|[点时](?:(半)|([0-5]?\d)分?)?)?\s*(am|pm)?"
)


def local(instant: float, zone: ZoneInfo) -> datetime:
    return datetime.fromtimestamp(min(max(instant, DAY), _LAST_INSTANT) / 1000, zone)


def instant_of(day: date, minute_of_day: int, zone: ZoneInfo) -> int:
    """By the wall clock, so 09:00 is 09:00 on the day that daylight saving changes too."""
    return round((datetime.combine(day, time(), zone) + timedelta(minutes=minute_of_day)).timestamp() * 1000)


def minute_of(text: str) -> int | None:
    match = re.fullmatch(r"([01]?\d|2[0-3])[:：]([0-5]\d)", text.strip())
    return int(match[1]) * 60 + int(match[2]) if match else None


def typed_minute(text: str) -> int | None:
    """A time of day as people type it: 9, 9:30, 6pm, 9点半, 下午3点."""
    match = _TIME_OF_DAY.fullmatch(text.strip().lower())
    if not match:
        return None
    chinese_part, hours, after_colon, half_past, chinese_minutes, am_or_pm = match.groups()
    part = am_or_pm or chinese_part
    hour = int(hours)
    minute = 30 if half_past else int(after_colon or chinese_minutes or 0)
    if hour * 60 + minute > 1440 or (am_or_pm and not 1 <= hour <= 12):
        return None
    if hour == 12 and part in ("am", "凌晨", "晚上"):
        hour = 0
    elif (hour < 12 and part in ("pm", "下午")) or (5 <= hour < 12 and part == "晚上") or (hour < 3 and part == "中午"):
        hour += 12
    return hour % 24 * 60 + minute


def clock_text(minute_of_day: int) -> str:
    return f"{minute_of_day // 60:02}:{minute_of_day % 60:02}"


def phase(moment: datetime) -> str:
    hours = {"morning": range(5, 12), "afternoon": range(12, 18), "evening": range(18, 22)}
    return next((name for name, span in hours.items() if moment.hour in span), "night")


def duration_parts(milliseconds: float) -> list[tuple[int, str]]:
    """Rounded down, without zero units, and without minutes from a day upward."""
    days, minutes = divmod(max(int(milliseconds // MINUTE), 0), 24 * 60)
    parts = [(days, "day"), (minutes // 60, "hour"), (0 if days else minutes % 60, "minute")]
    return [part for part in parts if part[0]] or [(0, "minute")]


def to_iso(instant: float) -> str:
    return datetime.fromtimestamp(instant / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def from_iso(text: str | None) -> int | None:
    try:
        moment = datetime.fromisoformat(text or "")
    except (ValueError, TypeError):
        return None
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)


def parse_moment(text: str, zone: ZoneInfo, now: int) -> int:
    """A time as people type it. Without a zone of its own, it is story time; without a day, it is the next one."""
    text = text.strip()
    try:
        instant = _typed_instant(text.lower().replace("：", ":"), zone, now)
    except (ValueError, OverflowError):
        instant = None
    if instant is None:
        way_out = phrase("Write it as 18:30, 6pm, tomorrow 8:00, 09-21 18:30, +90m, +2h or +1d.")
        raise Refusal(Code.INVALID_TIME, phrase("“{text}” is not a time.", text=text[:60]), way_out)
    if not DAY <= instant <= _LAST_INSTANT:
        raise Refusal(Code.INVALID_TIME, phrase("“{text}” is outside the years 1970 to 2999.", text=text[:60]))
    return instant


def _typed_instant(text: str, zone: ZoneInfo, now: int) -> int | None:
    at = local(now, zone)
    today = at.date()
    if re.fullmatch(rf"(?:[+-]|in)?(?:\s*{_AMOUNT})+后?", text):
        offset = sum(int(amount) * _UNITS[unit[0]] for amount, unit in re.findall(_AMOUNT, text))
        return now + (-offset if text[0] == "-" else offset)
    if text.isdigit():  # a bare 10 might be an hour or ten minutes
        return int(text) if len(text) in (12, 13) else None
    if (minute := typed_minute(text)) is not None:
        has_passed = minute < at.hour * 60 + at.minute
        return instant_of(today + timedelta(1 if has_passed else 0), minute, zone)
    if match := re.fullmatch(rf"({'|'.join(_DAYS_AHEAD)})\s*(?:at )?(.*)", text):
        day, rest = today + timedelta(_DAYS_AHEAD[match[1]]), match[2] or f"{at:%H:%M}"
    elif match := re.fullmatch(r"(?:(\d{4})[-/.年])?(\d\d?)[-/月.](\d\d?)(?!\d)[日号]?[t ]*(.*)", text):
        month, number, rest = int(match[2]), int(match[3]), match[4] or "0:00"
        if not match[1] and "." in text:  # 1.5 is no date
            return None
        nearest_year = today.year + round((today.month - month) / 12)
        day = date(int(match[1] or nearest_year), month, number)
    else:
        return None
    if (minute := typed_minute(rest)) is not None:
        return instant_of(day, minute, zone)
    hour, colon, after = rest.upper().partition(":")
    moment = datetime.fromisoformat(f"{day}T{hour:0>2}{colon}{after}")
    return round(moment.replace(tzinfo=moment.tzinfo or zone).timestamp() * 1000) if colon else None
