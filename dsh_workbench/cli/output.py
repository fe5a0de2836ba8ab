"""How commands print. Text from a log is shown, never obeyed by the terminal."""

import re
import time
from collections.abc import Iterable

import click

from dsh_workbench.api import Result
from dsh_workbench.engines.base.jsontext import dumps
from dsh_workbench.engines.base.terminal_text import visible


def show(text: str) -> None:
    click.echo(visible(text))


def note(text: str) -> None:
    click.echo(visible(text), err=True)


def show_json(value: object, indent: int = 1) -> None:

    # JSON escapes only the C0 controls, and terminals obey C1 too.
    click.echo(re.sub(rb"\xc2([\x80-\x9f])", lambda match: b"\\u00%02x" % match[1][0], dumps(value, indent)))


def local_time(milliseconds: int) -> str:

    return time.strftime("%Y-%m-%d %H:%M", time.localtime(min(max(milliseconds, 0) / 1000, 2**32)))


def show_result(result: object, text: str, notes: Iterable[str], as_json: bool) -> None:
    for line in notes:
        note(line)
    if as_json:
        show_json(result)
    else:
        show(text)


def show_outcome(result: Result, done: str, as_json: bool) -> None:
    """Of `apply` or `undo`. `done` opens the sentence."""
    if result["status"] == "queued":
        done = "Queued, and in force from the next request of"
    text = f"{done} {result['session']}: {result['tokens_before']:,} → {result['tokens_after']:,} tokens."
    show_result(result, text, (), as_json)
