"""Reading a whole log, beside the real DSH doing the same."""

from collections.abc import Iterator

from benchmarks.figure import Figure
from benchmarks.generator import write_session
from benchmarks.lab import SESSION, Cost, Lab, median_cost, script

_TIME_TARGETS = {50.0: 1 / 4, 500.0: 1 / 4}
_MEMORY_TARGETS = {500.0: 1 / 5}


def stats_against_dsh(lab: Lab) -> Iterator[Figure]:
    for size in lab.sizes:
        ours, dsh = map(median_cost, zip(*(_read_with_both(lab, size) for _ in range(lab.repeats)), strict=True))
        name = f"`stats`, {size:g} MB"
        yield Figure(
            f"{name}, whole process",
            ours.milliseconds,
            "DSH's `resume_session`, start-up left out",
            dsh.milliseconds,
            target=_TIME_TARGETS.get(size),
        )
        yield Figure(f"{name}, peak memory", ours.megabytes, "DSH", dsh.megabytes, "MB", _MEMORY_TARGETS.get(size))


def _read_with_both(lab: Lab, size: float) -> tuple[Cost, Cost]:
    lab.reset(size)
    write_session(lab.home, "warm-up", 0.1, lab.seed, lab.folder)
    ours = lab.workbench("stats", SESSION)
    whole, resuming = lab.run(*script("dsh_resume"), str(lab.home.root), "warm-up", SESSION)
    return ours, Cost(float(resuming), whole.megabytes)
