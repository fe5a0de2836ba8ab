"""`request`."""

import click

from dsh_workbench.cli.home import home
from dsh_workbench.cli.options import home_option, session_argument
from dsh_workbench.cli.output import show_json


@click.command("request")
@session_argument
@click.option("--before", type=click.IntRange(min=0), metavar="SEQ", help="A past request: the one just before SEQ.")
@click.option("--input", "trial_input", default="", metavar="TEXT", help="Assemble it around this input.")
@home_option
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
def command(session: str, before: int | None, trial_input: str) -> None:
    """Print the next request as JSON, with any applied strategy, as DSH will send it."""
    show_json(home().session(session).request(trial_input=trial_input, before=before))
