"""`list`."""

import click

from dsh_workbench.cli.home import home
from dsh_workbench.cli.options import home_option, json_option
from dsh_workbench.cli.output import local_time, show, show_json


@click.command("list")
@home_option
@json_option
def command(as_json: bool) -> None:
    """List the sessions, newest first."""
    sessions = home().list()
    if as_json:
        return show_json(sessions)
    width = max((len(session["id"]) for session in sessions), default=0)
    state_width = max([len("damaged"), *(len(session["state"]) for session in sessions)])
    for session in sessions:
        about = " — ".join(" ".join(text.split()) for text in (session["title"], session["problem"]) if text)
        show(f"{session['id']:{width}}  {local_time(session['updated'])}  {session['state']:{state_width}}  {about}")
    return None
