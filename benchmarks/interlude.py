"""A character's screen, and the bridge's scan of many."""

import json
import re
import shutil
from collections.abc import Iterator
from statistics import median, quantiles

from benchmarks.figure import Figure
from benchmarks.lab import SESSION, WORKBENCH, Lab, script
from benchmarks.terminal import running
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.interlude import store, todos
from dsh_workbench.engines.interlude.clock import MINUTE
from dsh_workbench.engines.interlude.tools import TOOLS
from dsh_workbench.engines.log.reader import read_session

_STATES = 1000


def _start_character(lab: Lab, facts: int, to_dos: int) -> None:
    lab.reset(0.5)
    env, session = Environment(lab.home, {}, lab.folder / "workbench"), read_session(lab.home.find(SESSION))
    store.start_character(env, session)
    store.set_wake_ups(session, True)
    with store.changing(env, session) as character:
        now = character.state.last_auto_advance_at = env.now()
        for number in range(facts):
            fact = {"action": "add", "content": f"第 {number} 件事：{lab.seed * number:x}"}
            TOOLS["interlude_memory"].validated(**fact).run(character, now - number * 60 * MINUTE)
        for number in range(to_dos):
            todos.add_todo(character.state, now, f"问问第 {number} 件事", now + (number + 1) * 50 * MINUTE, "reminder")
        assert len(character.state.facts) == facts


def clock_step(lab: Lab) -> Iterator[Figure]:
    _start_character(lab, facts=200, to_dos=40)
    with running([WORKBENCH, SESSION], lab.environ) as terminal:
        terminal.wait_for("▸".encode())
        terminal.press("5", re.compile(b"Character").search)
        terminal.settle(1)
        times = [terminal.press("l") for _ in range(lab.presses)]
    for part, (name, target) in enumerate((("the clock and the day", 1), ("the forecast too", None))):
        slow = quantiles([pair[part] for pair in times], n=20, method="inclusive")[-1]
        yield Figure(
            f"Clock step, 200 facts, 40 to-dos, 95th percentile: {name}", slow, "A frame at 30 Hz", 33, target=target
        )


def scan(lab: Lab) -> Iterator[Figure]:
    _start_character(lab, facts=20, to_dos=4)
    home = lab.home
    for name in (f"copy-{number}" for number in range(1, _STATES)):
        shutil.copy(home.interlude_file(SESSION), home.interlude_file(name))
        shutil.copytree(home.shared.session(SESSION).folder, home.shared.session(name).folder)
        home.shared.wake_up_flag(name).touch()
    runs = [lab.run(*script("scan"), str(home.root)) for _ in range(lab.repeats)]
    name = f"Scan of {_STATES:,} states with 20 facts each, none due"
    yield Figure(name, median(json.loads(printed) for _cost, printed in runs), "The time allowed", 500, target=1)
    yield Figure(f"{name}, peak memory", median(cost.megabytes for cost, _ in runs), "The memory allowed", 100, "MB", 1)
