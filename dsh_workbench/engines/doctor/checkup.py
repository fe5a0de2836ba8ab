"""Repairs what was found, as far as the user asked, and says what remains."""

from collections.abc import Iterator, Sequence

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.doctor.diagnosis import Diagnosis
from dsh_workbench.engines.dsh.environment import Environment


def report(env: Environment, diagnoses: Sequence[Diagnosis], fix: bool, is_named: bool) -> list[Json]:
    """`problems` are those found; `result` is the id to resume, or None while any remains."""
    entries = []
    for diagnosis in diagnoses:
        entry = diagnosis.as_json()
        if fix and diagnosis.is_repairable(is_named):
            try:
                for after in map(Diagnosis.as_json, _repairs(env, diagnosis, is_named)):
                    known = {problem["code"] for problem in entry["problems"]}
                    entry["problems"] += [problem for problem in after["problems"] if problem["code"] not in known]
                    entry["result"] = after["result"]
            except Refusal as refusal:
                entry["refusal"] = f"{refusal.code}: {refusal}"
        entries.append(entry)
    return entries


def _repairs(env: Environment, diagnosis: Diagnosis, is_named: bool) -> Iterator[Diagnosis]:
    """A repair can uncover another problem. Each treatment is tried once, so that one which fails is not repeated."""
    from dsh_workbench.engines.doctor.repair import repair  # 14 ms that only `--fix` need pay

    tried = set()
    while diagnosis.is_repairable(is_named) and diagnosis.treatment not in tried:
        tried.add(diagnosis.treatment)
        diagnosis = repair(env, diagnosis)
        yield diagnosis
