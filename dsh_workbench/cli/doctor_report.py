"""What `doctor` prints."""

from collections.abc import Iterator, Sequence

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.doctor.problems import MANUAL_CODES

_FIELDS = {"cause": "Cause", "dsh_says": "DSH", "repair": "Repair", "loses": "Lost"}


def report_lines(entries: Sequence[Json], fix: bool, is_named: bool) -> Iterator[str]:
    for entry in entries:
        for problem in entry["problems"]:
            yield f"{entry['session']}: {problem['code']}"
            yield from (f"  {label:8}{problem[name]}" for name, label in _FIELDS.items())
            yield from [f"  Look at {', '.join(map(str, problem['suspects']))}"] if problem["suspects"] else []
        if not is_named and entry["result"] is None and "refusal" not in entry and _repairable(entry, certain=False):
            yield f"  → Left alone. Only if DSH refuses it: dsh-workbench doctor {entry['session']} --fix"
        elif entry["problems"] and fix:
            yield f"  → {entry.get('refusal') or ('Resume ' + entry['result'] if entry['result'] else 'Not repaired.')}"
        elif entry["result"] not in (None, entry["session"]):
            yield f"{entry['session']}: already rescued; resume {entry['result']}"
    remaining = [entry for entry in entries if entry["result"] is None]
    unsure = sum(not any(problem["is_certain"] for problem in entry["problems"]) for entry in remaining)
    doubts = f" Perhaps healthy, but not known to be: {unsure}." if unsure else ""
    hint = ""
    if not fix and any(_repairable(entry, certain=True) for entry in entries):
        hint = " Nothing was written; --fix repairs."
    elif not fix and is_named and any(_repairable(entry, certain=False) for entry in entries):
        hint = " Add --fix only if DSH refuses it."
    yield f"Examined: {len(entries)}. With problems remaining: {len(remaining) - unsure}.{doubts}{hint}"


def _repairable(entry: Json, certain: bool) -> bool:
    return any(
        problem["is_certain"] == certain and problem["code"] not in MANUAL_CODES for problem in entry["problems"]
    )
