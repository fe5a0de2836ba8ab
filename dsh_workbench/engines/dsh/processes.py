"""The DSH processes that are running on a home, with or without the bridge."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import psutil

from dsh_workbench.engines.dsh.home import Home

_DSH = re.compile(r"(^|/)(dsh(\.(exe|cmd|bat|ps1|[cm]?js))?|deepseek[- ]harness[^/]*)$|@deepseek-ai/dsh", re.IGNORECASE)
_INTERPRETER = re.compile(r"(^|/)(node|nodejs|bun|electron|python)[-\d.]*(\.exe)?$", re.IGNORECASE)
_OPTIONS_WITH_A_VALUE = ("-r", "--require", "--import", "--loader")
_MAY_BE_DSH = re.compile("dsh|deepseek|harness|node|bun|electron", re.IGNORECASE)


class DshProcess(NamedTuple):
    pid: int
    started: float
    home: Path | None
    """The home's path, as that process spells it. None if we may not read its environment."""
    is_web: bool


def dsh_processes(home: Home) -> Iterator[DshProcess]:
    for process in _candidates():
        with suppress(psutil.Error, OSError):
            words = [word.replace("\\", "/") for word in process.cmdline()]
            if not is_dsh_command(words):
                continue
            its_home = _home_of(process)
            if its_home is None or _is_same(its_home, home):
                yield DshProcess(process.pid, process.create_time(), its_home, "web" in words)


def is_dsh_command(words: list[str]) -> bool:
    """Judges by the program, or by the script that an interpreter runs: `vim dsh.js` is not DSH."""
    arguments = [word for before, word in pairwise(["", *words]) if before not in _OPTIONS_WITH_A_VALUE]
    positional = (word for word in arguments if not word.startswith("-"))
    program = next(positional, "")
    script = next(positional, "")
    return bool(_DSH.search(script if _INTERPRETER.search(program) else program))


def spellings_in_use(home: Home) -> set[Path]:
    """The paths by which any process that could be a DSH reaches this home."""
    spellings = set()
    for process in _candidates():
        with suppress(psutil.Error, OSError):
            its_home = _home_of(process)
            if its_home and _is_same(its_home, home):
                spellings.add(its_home)
    return spellings


def family_of(pid: int) -> set[int]:
    """The process, those that started it, and those that it started."""
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        return {pid, *(other.pid for other in (*process.parents(), *process.children(recursive=True)))}
    return {pid}


def _candidates() -> Iterator[psutil.Process]:
    """On Windows, asking a process anything more than its name reads its memory, which virus scanners resent."""
    processes = psutil.process_iter()
    return filter(_may_be_dsh, processes) if sys.platform == "win32" else processes


def _may_be_dsh(process: psutil.Process) -> bool:
    try:
        return _MAY_BE_DSH.search(process.name()) is not None
    except (psutil.Error, OSError):  # nameless, it could be anything
        return True


@lru_cache(maxsize=256)
def _home_of(process: psutil.Process) -> Path | None:
    """Cached, because on Windows every check of a lock needs it."""
    try:
        environ = process.environ()
        user = environ.get("USERPROFILE" if sys.platform == "win32" else "HOME") or os.path.expanduser("~")
        given = environ.get("DSH_HOME", "").strip() or "~/.dsh"
        path = user + given[1:] if given.startswith("~") else given
        return Path(os.path.normpath(path if os.path.isabs(path) else os.path.join(process.cwd(), path)))
    except psutil.AccessDenied:
        return None


def _is_same(path: Path, home: Home) -> bool:
    """Two homes can also share one sessions folder through a link."""
    for theirs, ours in ((path, home.root), (path / "sessions", home.sessions)):
        with suppress(OSError):
            if theirs.samefile(ours):
                return True
    return False
