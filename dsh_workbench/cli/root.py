"""`dsh-workbench` itself: opens the app unless a command is named."""

import sys
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import click

from dsh_workbench.cli.common import complete_session, environment, home_option
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.base.terminal_text import visible


class Root(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in self.commands or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        return "", open_app, args

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        sessions = complete_session(ctx, None, incomplete) if incomplete else []
        return [*super().shell_complete(ctx, incomplete), *sessions]

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            click.echo(visible(f"{refusal.code}: {refusal}"), err=True)
            ctx.exit(1)


demo_option = click.option("--demo", is_flag=True, help="Open the app on a scratch copy of sample sessions.")


@click.group(
    cls=Root,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    subcommand_metavar="[SESSION | COMMAND ...]",
)
@home_option
@demo_option
@click.version_option(package_name="dsh-workbench", prog_name="dsh-workbench")
@click.pass_context
def root(ctx: click.Context, demo: bool) -> None:
    """See exactly what the model reads next in a DSH session, and change it safely.

    Without a command, opens the app. SESSION is an id, a unique prefix of one, or a log's path.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(open_app, session=None, demo=demo)
    elif demo and ctx.invoked_subcommand:
        raise click.UsageError("--demo opens the app and takes no command.")


@click.command()
@click.argument("session", required=False)
@home_option
@demo_option
@click.pass_context
def open_app(ctx: click.Context, session: str | None, demo: bool) -> None:
    """Open the app on SESSION."""
    if demo or ctx.find_root().params["demo"]:
        from tempfile import TemporaryDirectory

        from dsh_workbench.demo import demo_environment

        env = demo_environment(Path(ctx.with_resource(TemporaryDirectory(prefix="dsh-workbench-demo-"))))
    else:
        env = environment(flush=False)
    try:
        log = env.home.find(session) if session else None
    except Refusal:
        if close := get_close_matches(session or "", root.commands, 1):
            raise click.UsageError(
                f"No command or session “{session}”. Did you mean “{close[0]}”?", ctx.parent
            ) from None
        raise
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError("The app needs a terminal. In a script, name a command such as `list`.", ctx.find_root())

    from dsh_workbench.engines.actions.open_session import OpenSession

    if open_session := log and OpenSession(env, log):
        open_session.start_reading()

    from dsh_workbench.app import WorkbenchApp

    app = WorkbenchApp(env, open_session)
    app.run()
    ctx.exit(app.return_code or 0)
