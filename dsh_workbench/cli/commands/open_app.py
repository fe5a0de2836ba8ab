"""The app, which opens when no command is named."""

import sys
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import click

from dsh_workbench.cli.home import environment
from dsh_workbench.cli.options import demo_option, home_option
from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base.errors import Refusal


@click.command()
@click.argument("session", required=False)
@home_option
@demo_option
@click.pass_context
def command(ctx: click.Context, session: str | None, demo: bool) -> None:
    """Open the app on SESSION."""
    if demo or ctx.find_root().params["demo"]:
        from dsh_workbench.demo import demo_environment  # over 100 ms, for nearly every engine

        env = demo_environment(Path(ctx.with_resource(TemporaryDirectory(prefix="dsh-workbench-demo-"))))
    else:
        env = environment(flush=False)
    try:
        log = env.home.find(session) if session else None
    except Refusal:
        if close := get_close_matches(session or "", cast(click.Group, ctx.find_root().command).commands, 1):
            raise click.UsageError(
                f"No command or session “{session}”. Did you mean “{close[0]}”?", ctx.parent
            ) from None
        raise
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError("The app needs a terminal. In a script, name a command such as `list`.", ctx.find_root())

    if open_session := log and OpenSession(env, log):
        open_session.start_reading()

    from dsh_workbench.app import WorkbenchApp  # only now: another core reads the log during these 200 ms

    app = WorkbenchApp(env, open_session)
    app.run()
    ctx.exit(app.return_code or 0)
