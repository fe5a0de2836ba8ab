"""`dsh-workbench` itself: opens the app unless a command is named."""

from importlib import import_module
from typing import Any

import click

from dsh_workbench.cli.options import complete_session, demo_option, home_option
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.base.terminal_text import visible

_COMMANDS = {
    "apply": "Apply a plan file, whole or not at all.",
    "bridge": "The plugin through which a running DSH takes changes.",
    "cancel": "Cancel the changes that are queued for a session.",
    "changes": "List what was applied to a session, newest first.",
    "completion": "Print the script that completes commands and session ids.",
    "doctor": "Find what stops a session from opening or answering.",
    "export": "Print the context as Markdown.",
    "interlude": "A role-play character's state.",
    "keys": "Print every default key, with its name in settings.yaml.",
    "list": "List the sessions, newest first.",
    "qq": "The QQ channel, and who may write on it.",
    "redact": "Branch a session with every occurrence of a text removed.",
    "request": "Print the next request as JSON, as DSH will send it.",
    "search": "Find a text in the messages of every session.",
    "show": "Print the context in order, with the seqs that plans name.",
    "stats": "Count the next request's tokens by kind and by tool.",
    "strategy": "The strategy library, and a session's snapshot.",
    "suggest": "Print a plan that meets a budget, cheapest loss first.",
    "tavern": "SillyTavern presets, cards, personas and world books.",
    "undo": "Revert the latest applied plan, whole.",
}
"""Each is `command` in the module of its name. The summaries are here so that `--help` imports none of them."""


def _load(name: str) -> click.Command:
    command: click.Command = import_module(f"dsh_workbench.cli.commands.{name}").command
    return command


class Root(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in _COMMANDS:
            return args[0], _load(args[0]), args[1:]
        if ctx.resilient_parsing:
            return None, None, args[1:]
        return "", _load("open_app"), args

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        sessions = complete_session(ctx, None, incomplete) if incomplete else []
        return [*super().shell_complete(ctx, incomplete), *sessions]

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            click.echo(visible(f"{refusal.code}: {refusal}"), err=True)
            ctx.exit(1)


@click.group(
    cls=Root,
    commands=[click.Command(name, short_help=summary) for name, summary in _COMMANDS.items()],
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
        ctx.invoke(_load("open_app"), session=None, demo=demo)
    elif demo and ctx.invoked_subcommand:
        raise click.UsageError("--demo opens the app and takes no command.")
