"""The command line. Commands import what they need when they run, so each pays only for itself."""

import gc
import sys

from dsh_workbench.cli import advising, changing, interlude, qq, reading, setup, strategies, tavern
from dsh_workbench.cli.root import root

for command in (
    *reading.COMMANDS,
    *changing.COMMANDS,
    *advising.COMMANDS,
    *strategies.COMMANDS,
    *tavern.COMMANDS,
    *interlude.COMMANDS,
    *setup.COMMANDS,
    *qq.COMMANDS,
):
    root.add_command(command)


def main() -> None:
    # Reading a log makes millions of objects and no cycles; the default would scan them over and over.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        root(prog_name="dsh-workbench")
    finally:
        gc.freeze()  # spares the collection at exit
