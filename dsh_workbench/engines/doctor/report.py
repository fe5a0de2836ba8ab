"""What `doctor` prints."""

from collections.abc import Iterator, Sequence

from dsh_workbench.engines.doctor.diagnosis import Diagnosis
from dsh_workbench.engines.doctor.problems import MANUAL_CODES
from dsh_workbench.engines.jsontext import Json
from dsh_workbench.engines.refusal import Refusal
from dsh_workbench.engines.workbench import Workbench

_FIELDS = {"cause": "Cause", "dsh_says": "DSH", "repair": "Repair", "loses": "Lost"}


def report(bench: Workbench, diagnoses: Sequence[Diagnosis], fix: bool) -> list[Json]:
    """`problems` are those found; `result` is the id to resume, or None while any remains."""
    entries = []
    for diagnosis in diagnoses:
        entry = diagnosis.as_json()
        if fix and not diagnosis.is_settled:
            try:
                for after in map(Diagnosis.as_json, _repairs(bench, diagnosis)):
                    known = {problem["code"] for problem in entry["problems"]}
                    entry["problems"] += [problem for problem in after["problems"] if problem["code"] not in known]
                    entry["result"] = after["result"]
            except Refusal as refusal:
                entry["refusal"] = f"{refusal.code}: {refusal}"
        entries.append(entry)
    return entries


def _repairs(bench: Workbench, diagnosis: Diagnosis) -> Iterator[Diagnosis]:
    """A repair can uncover another problem. Each treatment is tried once, so that one which fails is not repeated."""
    from dsh_workbench.engines.doctor.repair import repair

    tried = {"none", "manual"}
    while True:
        tried.add(diagnosis.treatment)
        yield (diagnosis := repair(bench, diagnosis))
        if diagnosis.treatment in tried:
            return


def report_lines(entries: Sequence[Json], fix: bool) -> Iterator[str]:
    for entry in entries:
        for problem in entry["problems"]:
            yield f"{entry['session']}: {problem['code']}"
            yield from (f"  {label:8}{problem[name]}" for name, label in _FIELDS.items())
            yield from [f"  Look at {', '.join(map(str, problem['suspects']))}"] if problem["suspects"] else []
        if entry["problems"] and fix:
            yield f"  → {entry.get('refusal') or ('Resume ' + entry['result'] if entry['result'] else 'Not repaired.')}"
        elif entry["result"] not in (None, entry["session"]):
            yield f"{entry['session']}: already rescued; resume {entry['result']}"
    remaining = sum(entry["result"] is None for entry in entries)
    can_repair = any(problem["code"] not in MANUAL_CODES for entry in entries for problem in entry["problems"])
    hint = " Nothing was written; --fix repairs." if can_repair and not fix else ""
    yield f"Examined: {len(entries)}. With problems remaining: {remaining}.{hint}"
