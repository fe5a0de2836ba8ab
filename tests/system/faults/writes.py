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
from tests.engines.log.faults import env_in, failing_at
from tests.support.logs import conversation
from tests.support.plans import Messages, mask, plan, request
from tests.system.faults.support import run, succeed, write_json

CARD = {"spec": "chara_card_v2", "data": {"name": "Mira", "description": "Keeps the light.", "first_mes": "Hello."}}


def command(*arguments):
    def write(env):
        result = run(env, *arguments)
        return result.output if result.exit_code or "not written" in result.output else ""

    return write


def damaged(kind):
    def prepare(env):
        build_damaged(kind, env.home)
        return command("doctor", kind, "--fix")

    return prepare


def with_strategy(*arguments):
    def prepare(env):
        own = Library(env).find("Lean history").strategy.changed(name="Mind the cache")
        succeed(env, "strategy", "apply", Library(env).add(own).id, "sample")
        return command(*arguments)

    return prepare


def queued(*arguments):
    def prepare(env):
        log = env.home.find("sample")
        Queue(log).put(Job(1, plan(mask(Messages(log).results[0]))))
        return command(*arguments)

    return prepare


def tavern_attach(env):
    succeed(env, "tavern", "import", write_json(env.root / "card.json", CARD))
    return command("tavern", "attach", "Mira", "sample")


def strategy_import(env):
    return command("strategy", "import", write_json(env.root / "own.json", exported(env) | {"name": "Own"}))


def exported(env):
    return Library(env).find("Brief answers").strategy.as_json()


def interlude_save(env):
    store.start_character(env, read_session(env.home.find("sample")))

    def write(env):
        try:
            with store.changing(env, read_session(env.home.find("sample"))) as character:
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
    env = env_in(folder)
    conversation().write(env.home)
    return env, WRITES[name](env)


def holdings(env):
    """Each thing that must be either as it was or as it was meant to become."""
    log = env.home.find("sample")
    session = read_header(log)
    applied, state = applied_to(session), store.load_state(env.home, "sample")
    library, unreadable = Library(env).read()
    assert not unreadable
    return {
        "logs": sorted(map(_reading, env.home.logs())),
        "strategy": applied and applied.strategy,
        "library": [saved.strategy for saved in library],
        "attached": attached_to(session).resources,
        "continuity": state and state.continuity,
        "queue": len(Queue(log).jobs()),
    }


def _reading(log):
    try:
        return str([request(log), [flaw.code for flaw in read_session(log).write_blockers]])
    except Refusal as refusal:
        return refusal.code


def _kill_at_every_step(folder, name):
    env, write = prepared(folder / "control", name)
    assert not write(env)  # and the forks find every module imported
    for step in count():
        env, write = prepared(folder / "killed" / str(step), name)
        if not (child := os.fork()):
            with failing_at(step, lambda: os.kill(os.getpid(), signal.SIGKILL)):
                os._exit(bool(write(env)))
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            assert status == 0
            return


if __name__ == "__main__":
    for write_name in WRITES:
        _kill_at_every_step(Path(sys.argv[1], write_name), write_name)
