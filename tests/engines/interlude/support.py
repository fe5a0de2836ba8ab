"""Short ways to write times, schedules and states. The default day is Monday 2026-09-21 in Shanghai."""

from datetime import datetime
from zoneinfo import ZoneInfo

from dsh_workbench.engines.interlude import replanning
from dsh_workbench.engines.interlude.config import Config
from dsh_workbench.engines.interlude.state import State

CONFIG = Config()


def at(time, day="2026-09-21", zone="Asia/Shanghai"):
    return round(datetime.fromisoformat(f"{day}T{time}").replace(tzinfo=ZoneInfo(zone)).timestamp() * 1000)


NOW = at("10:00")


def state_of(**fields):
    return State.validated(**{"version": 1, "reachedOutDay": "2026-09-21"} | fields)


def todo(name, due, kind="reminder", **fields):
    return {"id": name, "summary": name, "kind": kind, "dueAt": due, "status": "pending"} | fields


def block(name, start, end, kind="fixed", **fields):
    return {"id": name, "label": name, "start": start, "end": end, "kind": kind} | fields


def scheduled(weekly, exceptions=(), config=CONFIG):
    state, regime = state_of(), {"id": "r", "label": "term", "from": "2026-01-01", "weekly": weekly}
    assert replanning.propose(state, config, NOW, "replace", "", [regime], list(exceptions))
    return state


def working_week():
    work, sleep = block("work", "09:00", "17:00"), block("sleep", "23:00", "07:00", "routine")
    monday = [work, block("lunch", "12:00", "13:00", "routine"), block("gym", "18:00", "19:00", "flexible"), sleep]
    film = block("film", "19:00", "21:00", "open")
    patch = {"date": "2026-09-21", "mode": "patch", "removeBlockIds": ["gym"], "blocks": [film]}
    return scheduled({"monday": monday, "tuesday": [work]}, [patch])
