"""Inputs of unusual shape, start-up, and how time grows with size."""

import shutil
from collections.abc import Iterator
from statistics import median
from time import perf_counter

from benchmarks.figure import Figure
from benchmarks.generator import write_context, write_format_0, write_giant_message, write_session
from benchmarks.lab import SESSION, Lab
from dsh_workbench.engines.log import frames
from dsh_workbench.engines.log.follower import Follower
from dsh_workbench.engines.log.rows import Rows

SHAPES = {
    "50,000 messages": (write_context, 50_000),
    "one 20 MB message": (write_giant_message, 20_000_000),
    "1.3 million format-0 events": (write_format_0, 1_300_000),
}
_COMMANDS = (("stats",), ("show",), ("request",), ("suggest", "--budget", "99%"), ("export",))


def _time(lab: Lab, *arguments: str) -> float:
    return median(lab.workbench(*arguments).milliseconds for _ in range(min(lab.repeats, 3)))


def shapes(lab: Lab) -> Iterator[Figure]:
    for name, (write, size) in SHAPES.items():
        times = []
        for amount in (size // 10, size):
            lab.empty()
            write(lab.home, SESSION, amount, lab.seed, lab.folder)
            times.append({command: _time(lab, command, SESSION, *rest) for command, *rest in _COMMANDS})
        for command, time in times[1].items():
            yield Figure(f"`{command}`, {name}", time, "A tenth of that input", times[0][command], target=12)


def start_up(lab: Lab) -> Iterator[Figure]:
    lab.empty()
    write_session(lab.home, SESSION, 0.05, lab.seed, lab.folder)
    yield Figure("`--help`", _time(lab, "--help"), "The time allowed", 100, target=1)
    folder = lab.home.find(SESSION).path.parent
    for number in range(1, 2000):
        shutil.copytree(folder, folder.with_name(f"copy-{number}"))
    yield Figure("`list`, 2,000 sessions, first", lab.workbench("list").milliseconds, "The time allowed", 500)
    yield Figure("`list`, 2,000 sessions, again", _time(lab, "list"), "The time allowed", 500, target=1)


def following(lab: Lab) -> Iterator[Figure]:
    lab.reset(lab.large)
    follower, times = Follower(log := lab.home.find(SESSION)), []
    for _ in range(lab.repeats + 1):
        started = perf_counter()
        session = follower.read()
        times.append((perf_counter() - started) * 1000)
        rows = Rows(session.next_seq, session.last_time)
        rows.add("session/title", {"title": "Renamed", "messageSeqs": [], "source": {"kind": "user"}})
        with log.path.open("ab") as file:
            frames.write_rows(file, rows.appended, compressed=True)
    yield Figure(f"Following one more frame, {lab.large:g} MB", median(times[1:]), "The first reading", times[0])
