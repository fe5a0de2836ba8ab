"""`cancel`."""

import click

from dsh_workbench.cli.home import environment
from dsh_workbench.cli.options import home_option, session_argument
from dsh_workbench.cli.output import show
from dsh_workbench.engines.actions.apply import cancel_all


@click.command("cancel")
@session_argument
@home_option
def command(session: str) -> None:
    """Cancel the changes that are queued for a session, and dismiss stale ones."""

    show(f"Cancelled: {cancel_all(environment(flush=False).home.find(session))}.")
