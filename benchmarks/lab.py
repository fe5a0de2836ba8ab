"""The scratch folder, generated sessions and options that benchmarks share."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click

from benchmarks.generator import write_context, write_session
from dsh_workbench.engines.dsh.home import Home

SESSION = "measured"
MESSAGES = 2000
WORKBENCH = str(Path(sys.executable).with_name("dsh-workbench"))


class Cost(NamedTuple):
    milliseconds: float
    megabytes: float


def median_cost(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(median, zip(*costs, strict=True)))


def script(name: str) -> list[str]:
    return [sys.executable, str(Path(__file__).with_name("scripts") / f"{name}.py")]


@dataclass(frozen=True)
class Lab:
    folder: Path
    seed: int
    sizes: Sequence[float]
    large: float
    repeats: int
    presses: int

    @property
    def home(self) -> Home:
        return Home(self._user / ".dsh")

    @property
    def environ(self) -> dict[str, str]:
        """That of a user who has nothing but `home`: no key, settings or caches."""
        terminal = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"}
        return {"PATH": os.environ["PATH"], "HOME": str(self._user), **terminal}

    @property
    def _user(self) -> Path:
        return self.folder / "user"

    def empty(self) -> None:
        shutil.rmtree(self._user, ignore_errors=True)

    def reset(self, megabytes: float) -> None:
        """Leaves the user one untouched session of this size, `SESSION`."""
        original = self.folder / f"{megabytes:g}-mb"
        if not original.exists():
            write_session(Home(original), SESSION, megabytes, self.seed, self.folder)
        self.empty()
        shutil.copytree(original, self.home.root)
        os.sync()  # or a measured fsync would pay for this copy

    def reset_to_context(self) -> None:
        """Leaves the user one untouched session, `SESSION`, whose context holds `MESSAGES` or a few more."""
        self.empty()
        write_context(self.home, SESSION, MESSAGES, self.seed, self.folder)

    def run(self, *command: str) -> tuple[Cost, str]:
        """The whole process's cost, and what it printed."""
        done = subprocess.run(
            [*script("measure"), *command], env=self.environ, cwd=self._user, capture_output=True, encoding="utf-8"
        )
        if done.returncode:
            raise click.ClickException(f"`{' '.join(command)}` failed:\n{done.stderr}")
        return Cost(*map(float, done.stderr.split()[-2:])), done.stdout

    def workbench(self, *arguments: str) -> Cost:
        return self.run(WORKBENCH, *arguments)[0]
