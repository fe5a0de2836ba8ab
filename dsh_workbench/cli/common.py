"""Options and output that the commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dsh_workbench.engines.base.terminal_text import visible

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from dsh_workbench.engines.dsh.environment import Environment
    from dsh_workbench.engines.dsh.home import Log
    from dsh_workbench.engines.log.session import Session


class UserPath(click.ParamType[Path]):
    """Windows shells leave `~` to the program."""

    name = "path"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        return Path(os.path.expanduser(value))

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> "list[CompletionItem]":
        return click.Path().shell_complete(ctx, param, incomplete)


def _remember_home(ctx: click.Context, _: click.Parameter, home: Path | None) -> None:
    if home:
        ctx.meta["home"] = home


home_option = click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    expose_value=False,
    callback=_remember_home,
    help="The DSH home. Default: $DSH_HOME, else ~/.dsh.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def complete_session(ctx: click.Context, _: object, start: str) -> "list[CompletionItem]":
    from click.shell_completion import CompletionItem

    from dsh_workbench.engines.dsh.environment import Environment

    if "/" in start:
        return [CompletionItem(start, type="file")]
    ids = (log.id for log in Environment.of_user(ctx.meta.get("home")).home.logs())
    return [CompletionItem(session_id) for session_id in sorted(ids) if session_id.startswith(start)]


session_argument = click.argument("session", shell_complete=complete_session)


def environment(flush: bool = True) -> "Environment":
    """The user's workbench, after writing any queued plan whose session DSH has let go."""
    from dsh_workbench.engines.dsh.environment import Environment

    env = Environment.of_user(click.get_current_context().meta.get("home"))
    if flush and any(env.home.unlisted.glob("*.json")):
        from dsh_workbench.engines.dsh.workspaces import list_noted_sessions

        list_noted_sessions(env.home)
    if flush and any(env.home.shared.glob("queue/*/*.json")):
        from dsh_workbench.engines.actions.flush import flush_queues

        for flushed in flush_queues(env):
            if refusal := flushed.refusal:
                note(f"{refusal.code}: A plan queued for {flushed.session_id} was not written. {refusal}")
            else:
                note(f"Wrote a plan that was queued for {flushed.session_id}.")
    return env


def read(reference: str) -> "Session":
    from dsh_workbench.engines.log.reader import read_session
    from dsh_workbench.engines.log.unknown import noteworthy, unknown_note

    log = environment().home.find(reference)
    session = _read_with_queue(log) if any(log.home.shared.glob("queue/*/*")) else read_session(log)
    for flaw in session.problems:
        note(f"{flaw.code}: {flaw}")
    if unknown := unknown_note(noteworthy(session.unknown)):
        note(str(unknown))
    return session


def _read_with_queue(log: "Log") -> "Session":
    from dsh_workbench.engines.plans.projection import read_as_sent
    from dsh_workbench.engines.plans.queue import Queue

    for job in Queue(log).jobs():
        if job.failure:
            note(f"stale: A queued change was not applied. {job.failure} Dismiss it with `cancel`.")
    return read_as_sent(log)


def note_branch(branch: "Session") -> None:
    from dsh_workbench.engines.log.branch_notes import branch_notes

    for said in branch_notes(branch):
        note(str(said))


def show(text: str) -> None:
    click.echo(visible(text))


def note(text: str) -> None:
    click.echo(visible(text), err=True)


def show_json(value: object, indent: int = 1) -> None:
    import re

    from dsh_workbench.engines.base.jsontext import dumps

    # JSON escapes only the C0 controls, and terminals obey C1 too.
    click.echo(re.sub(rb"\xc2([\x80-\x9f])", lambda match: b"\\u00%02x" % match[1][0], dumps(value, indent)))


def local_time(milliseconds: int) -> str:
    import time

    return time.strftime("%Y-%m-%d %H:%M", time.localtime(min(max(milliseconds, 0) / 1000, 2**32)))
