"""`undo`."""

import click

from dsh_workbench.cli.home import home
from dsh_workbench.cli.options import home_option, json_option, session_argument
from dsh_workbench.cli.output import show_outcome


@click.command("undo")
@session_argument
@click.option("--change", type=int, metavar="SEQ", help="Undo this one of `changes` instead.")
@click.option("--branch", is_flag=True, help="Write the result as a new session, and leave this one alone.")
@home_option
@json_option
def command(session: str, change: int | None, branch: bool, as_json: bool) -> None:
    """Revert the latest applied plan, whole."""
    result = home().session(session).undo(change, branch=branch)
    show_outcome(result, "Branched as" if branch else "Undone in", as_json)
