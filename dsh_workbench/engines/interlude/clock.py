"""Story time, which is real time in the story's zone. Instants are milliseconds since the epoch."""

import re
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from dsh_workbench.engines.refusal import Refusal, say

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_LAST_INSTANT = 32_503_680_000_000  # the year 3000
_UNITS = {"m": MINUTE, "h": HOUR, "d": DAY}


def local(instant: float, zone: ZoneInfo) -> datetime:
    return datetime.fromtimestamp(min(max(instant, DAY), _LAST_INSTANT) / 1000, zone)


def instant_of(day: date, minute_of_day: int, zone: ZoneInfo) -> int:
    """By the wall clock, so 09:00 is 09:00 on the day that daylight saving changes too."""
    return round((datetime.combine(day, time(), zone) + timedelta(minutes=minute_of_day)).timestamp() * 1000)


def minute_of(text: str) -> int | None:
    match = re.fullmatch(r"([01]?\d|2[0-3])[:：]([0-5]\d)", text.strip())
    return int(match[1]) * 60 + int(match[2]) if match else None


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
    """A time as people type it. Without a zone of its own, it is story time."""
    text = text.strip().replace("：", ":")
    instant = None
    if re.fullmatch(r"[+-](\s*\d{1,7}\s*[mhd])+", text, re.IGNORECASE):
        offset = sum(int(amount) * _UNITS[unit] for amount, unit in re.findall(r"(\d+)\s*([mhd])", text.lower()))
        instant = now + (offset if text[0] == "+" else -offset)
    elif (minute := minute_of(text)) is not None:
        instant = instant_of(local(now, zone).date(), minute, zone)
    elif re.fullmatch(r"\d{12,13}", text):
        instant = int(text)
    elif match := re.fullmatch(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?(?:[T ]*(\d\d?)(:.*))?", text.upper()):
        year, month, day, hour, rest = match.groups()
        try:
            moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour or 0:0>2}{rest or ':00'}")
            instant = round(moment.replace(tzinfo=moment.tzinfo or zone).timestamp() * 1000)
        except (ValueError, OverflowError):
            instant = None
    if instant is None or not DAY <= instant <= _LAST_INSTANT:
        way_out = say("Write it as 2026-09-21 18:30, as 18:30 for today, or as +90m, +2h or +1d.")
        raise Refusal("invalid-time", say("“{text}” is not a time.", text=text[:60]), way_out)
    return instant
