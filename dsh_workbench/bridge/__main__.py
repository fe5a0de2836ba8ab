"""`python -m dsh_workbench.bridge HOME serve|flush|check`, started by the plugin. It speaks JSON lines on stdio."""

import gc
import sys
from pathlib import Path

from dsh_workbench.engines.base import forking
from dsh_workbench.engines.dsh.environment import Environment


def main() -> None:
    home, mode = sys.argv[1:]
    gc.set_threshold(100_000)
    forking.allow()
    env = Environment.of_user(Path(home))
    # Each mode imports only its own part: the server takes 150 ms, and flushing 2 ms.
    if mode == "flush":
        from dsh_workbench.engines.actions.flush import flush_queues

        list(flush_queues(env))
    else:
        from dsh_workbench.bridge.server import Server

        if mode == "serve":  # a check is done once everything is imported
            Server(env).serve(sys.stdin.buffer, sys.stdout.buffer)


main()
