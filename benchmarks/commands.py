"""The other commands, beside `stats`: what each costs beyond reading the log once."""

import json
from collections.abc import Iterator

from benchmarks.figure import Figure
from benchmarks.lab import SESSION, WORKBENCH, Cost, Lab, median_cost

_SMALL = 0.5


def commands_against_stats(lab: Lab) -> Iterator[Figure]:
    for size in dict.fromkeys((_SMALL, lab.large)):
        lab.reset(size)
        plans = _write_plans(lab)
        rounds = [_run_each(lab, size, *plans) for _ in range(lab.repeats)]
        times = {name: median_cost(costs[name] for costs in rounds).milliseconds for name in rounds[0]}
        stats = times.pop("stats")
        for name, time in times.items():
            target = 2 if name == "`apply` (append)" and size > _SMALL else None
            yield Figure(f"{name}, {size:g} MB", time, "`stats`", stats, target=target)


def _run_each(lab: Lab, size: float, append: str, amend: str) -> dict[str, Cost]:
    lab.reset(size)
    return {
        "stats": lab.workbench("stats", SESSION),
        "`show`": lab.workbench("show", SESSION),
        "`request`": lab.workbench("request", SESSION),
        "`list` (cold)": lab.workbench("list"),
        "`list` (cached)": lab.workbench("list"),
        "`apply` (branch)": lab.workbench("apply", SESSION, append, "--branch"),
        "`apply` (append)": lab.workbench("apply", SESSION, append),
        "`undo`": lab.workbench("undo", SESSION),
        "`apply` (amend)": lab.workbench("apply", SESSION, amend),
        "`strategy list`": lab.workbench("strategy", "list"),
        "`strategy apply`": lab.workbench("strategy", "apply", "builtin-lean", SESSION),
        "`request` (with a strategy)": lab.workbench("request", SESSION),
        "`changes`": lab.workbench("changes", SESSION),
        "`export`": lab.workbench("export", SESSION),
        "`redact`": lab.workbench("redact", SESSION, "回归"),
        "`tavern list`": lab.workbench("tavern", "list"),
        "`bridge status`": lab.workbench("bridge", "status"),
    }


def _write_plans(lab: Lab) -> list[str]:
    """One that masks every other tool result, and one that edits a reply, which no appended row can do."""
    messages = json.loads(lab.run(WORKBENCH, "show", SESSION, "--json")[1])["messages"]
    results = [message["seq"] for message in messages if message["role"] == "tool"]
    plans = {
        lab.folder / "append.json": [{"mask": seq} for seq in results[::2]],
        lab.folder / "amend.json": [{"edit": messages[-1]["seq"], "text": "A shorter reply."}],
    }
    for path, changes in plans.items():
        path.write_text(json.dumps({"changes": changes}))
    return [str(path) for path in plans]
