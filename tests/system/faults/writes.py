"""The writes that span several files. Those of one log alone are in `tests.engines.log.faults`.

As a program, it kills a forked copy of itself at each step of each, and leaves the homes for the test to inspect.
"""

import os
import signal
import sys
from itertools import count
from pathlib import Path

from dsh_workbench.engines.assembly.applied import applied_to
from dsh_workbench.engines.assembly.library import Library
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.interlude import store
from dsh_workbench.engines.log.reader import read_header, read_session
from dsh_workbench.engines.plans.queue import Job, Queue
from dsh_workbench.engines.tavern.attached import attached_to
from tests.engines.log.damage import build_damaged
from tests.engines.log.faults import bench_in, failing_at
from tests.support.logs import conversation
from tests.support.plans import Messages, mask, plan, request
from tests.system.faults.support import run, succeed, write_json

CARD = {"spec": "chara_card_v2", "data": {"name": "Mira", "description": "Keeps the light.", "first_mes": "Hello."}}


def command(*arguments):
    def write(bench):
        result = run(bench, *arguments)
        return result.output if result.exit_code or "not written" in result.output else ""

    return write


def damaged(kind):
    def prepare(bench):
        build_damaged(kind, bench.home)
        return command("doctor", kind, "--fix")

    return prepare


def with_strategy(*arguments):
    def prepare(bench):
        own = Library(bench).find("Lean history").strategy.changed(name="Mind the cache")
        succeed(bench, "strategy", "apply", Library(bench).add(own).id, "sample")
        return command(*arguments)

    return prepare


def queued(*arguments):
    def prepare(bench):
        log = bench.home.find("sample")
        Queue(log).put(Job(1, plan(mask(Messages(log).results[0]))))
        return command(*arguments)

    return prepare


def tavern_attach(bench):
    succeed(bench, "tavern", "import", write_json(bench.root / "card.json", CARD))
    return command("tavern", "attach", "Mira", "sample")


def strategy_import(bench):
    return command("strategy", "import", write_json(bench.root / "own.json", exported(bench) | {"name": "Own"}))


def exported(bench):
    return Library(bench).find("Brief answers").strategy.as_json()


def interlude_save(bench):
    store.start_character(bench, read_session(bench.home.find("sample")))

    def write(bench):
        try:
            with store.changing(bench, read_session(bench.home.find("sample"))) as character:
                character.state.continuity = "So far."
        except Refusal as refusal:
            return f"{refusal.code}: {refusal}"
        return ""

    return write


WRITES = {
    "redact": with_strategy("redact", "sample", "cache"),
    "repair-in-place": damaged("missing-id"),
    "repair-as-branch": damaged("migration-refused"),
    "repair-stray": damaged("stray-plain-copy"),
    "strategy-apply": with_strategy("strategy", "apply", "Brief answers", "sample"),
    "strategy-off": with_strategy("strategy", "off", "sample"),
    "strategy-import": strategy_import,
    "interlude-save": interlude_save,
    "tavern-attach": tavern_attach,
    "queue-write": queued("list"),
    "queue-cancel": queued("cancel", "sample"),
}
"""Each prepares a home and returns the write, which returns its refusal's text or nothing."""


def prepared(folder, name):
    bench = bench_in(folder)
    conversation().write(bench.home)
    return bench, WRITES[name](bench)


def holdings(bench):
    """Each thing that must be either as it was or as it was meant to become."""
    log = bench.home.find("sample")
    session = read_header(log)
    applied, state = applied_to(session), store.load_state(bench.home, "sample")
    library, unreadable = Library(bench).read()
    assert not unreadable
    return {
        "logs": sorted(map(_reading, bench.home.logs())),
        "strategy": applied and applied.strategy,
        "library": [saved.strategy for saved in library],
        "attached": attached_to(session).resources,
        "continuity": state and state.continuity,
        "queue": len(Queue(log).jobs()),
    }


def _reading(log):
    try:
        return str([request(log), [flaw.code for flaw in read_session(log).flaws]])
    except Refusal as refusal:
        return refusal.code


def _kill_at_every_step(folder, name):
    bench, write = prepared(folder / "control", name)
    assert not write(bench)  # and the forks find every module imported
    for step in count():
        bench, write = prepared(folder / "killed" / str(step), name)
        if not (child := os.fork()):
            with failing_at(step, lambda: os.kill(os.getpid(), signal.SIGKILL)):
                os._exit(bool(write(bench)))
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            assert status == 0
            return


if __name__ == "__main__":
    for write_name in WRITES:
        _kill_at_every_step(Path(sys.argv[1], write_name), write_name)
