"""What the commands that go through every session share."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import click

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.dsh.home import Home, Log

Item = TypeVar("Item")


def every_log(home: Home) -> list[Log]:

    if logs := home.logs():
        return sorted(logs, key=lambda log: log.id)
    raise Refusal(
        Code.NOT_FOUND, phrase("{home} has no sessions.", home=str(home.root)), phrase("--home picks another home.")
    )


def with_progress(items: Iterable[Item], count: int) -> Iterator[Item]:
    with click.progressbar(items, count, file=sys.stderr, hidden=count < 2 or not sys.stderr.isatty()) as bar:
        yield from bar
