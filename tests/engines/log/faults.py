"""Runs a write with a fault at its Nth step. A step is any call that changes the disk, or a write to an open file.

As a program, it kills a forked copy of itself at each step in turn, and leaves each home for the test to inspect.
"""

import builtins
import os
import signal
import sys
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from unittest.mock import patch

from dsh_workbench.engines.actions.apply import apply_to_branch, undo_change
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.log.backups import Backups
from dsh_workbench.engines.log.restore import restore
from tests.support.logs import conversation
from tests.support.plans import Messages, apply, drop, edit, mask, plan

YEAR_2200 = 7_258_118_400_000
WRITES = {
    "append": lambda env, log: apply(env, log, mask(Messages(log).results[0])),
    "amend": lambda env, log: apply(env, log, edit(Messages(log).replies[1], "New.")),
    "undo": undo_change,
    "restore": lambda env, log: restore(env, log, Backups(env, log).newest_first()[-1]),
    "branch": lambda env, log: apply_to_branch(env, log, plan(mask(Messages(log).results[0]))),
}


def env_in(folder):
    return Environment(Home(folder / "home"), {}, root=folder / "workbench", now=lambda: YEAR_2200)


def prepared(folder):
    env = env_in(folder)
    log = conversation().write(env.home)
    apply(env, log, drop(*Messages(log).turn(2)))
    return env, log


@contextmanager
def failing_at(step, fault):
    """Yields a list that holds the step's name once the fault has struck."""
    steps, struck, real_open = count(), [], builtins.open

    def guarded(function):
        def call(*arguments, **options):
            if next(steps) == step:
                struck.append(function.__name__)
                fault()
            return function(*arguments, **options)

        return call

    def open_guarded(path, mode="r", **options):
        if mode != "wb":
            return real_open(path, mode, **options)
        file = guarded(real_open)(path, mode, **options)
        write = file.write

        def write_in_halves(data):
            write(data[: len(data) // 2])
            file.flush()
            guarded(write)(data[len(data) // 2 :])

        file.write = write_in_halves
        return file

    with ExitStack() as stack:
        for name in ("mkdir", "fsync", "replace", "rename", "unlink"):
            stack.enter_context(patch.object(os, name, guarded(getattr(os, name))))
        stack.enter_context(patch.object(builtins, "open", open_guarded))
        yield struck


def kill_at_every_step(folder, write):
    for step in count():
        env, log = prepared(folder / str(step))
        if not (child := os.fork()):
            with failing_at(step, lambda: os.kill(os.getpid(), signal.SIGKILL)):
                write(env, log)
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)


if __name__ == "__main__":
    kill_at_every_step(Path(sys.argv[1]), WRITES[sys.argv[2]])
