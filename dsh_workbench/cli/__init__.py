"""The command line."""

import errno
import gc
import os
import sys
from io import TextIOWrapper

from dsh_workbench.cli.root import root
from dsh_workbench.engines.base import forking

__all__ = ["main", "root"]


def main() -> None:
    # Reading a log makes millions of objects and no cycles; the default would scan them over and over.
    gc.set_threshold(100_000)
    forking.allow()
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # Windows would write a pipe in the ANSI code page
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        # Click would expand ~, $NAME and wildcards in every argument, a secret to redact included.
        root(prog_name="dsh-workbench", windows_expand_args=False)
    except OSError as error:
        # How Windows reports a closed pipe. Elsewhere Click handles that.
        if not (sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails too
        sys.exit(1)
    finally:
        gc.freeze()  # spares the collection at exit
