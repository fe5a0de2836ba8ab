"""`changes`."""

import click

from dsh_workbench.cli.home import home
from dsh_workbench.cli.options import home_option, json_option, session_argument
from dsh_workbench.cli.output import local_time, note, show, show_json


@click.command("changes")
@session_argument
@home_option
@json_option
def command(session: str, as_json: bool) -> None:
    """List what was applied to a session, newest first."""
    report = home().session(session).changes()
    if as_json:
        return show_json(report)
    if not report:
        note("Nothing has been applied to this session.")
    for change in report:
        effects = ", ".join(f"{effect} ×{count}" for effect, count in change["effects"].items())
        state = "undone" if change["undone"] else change["obstacle"] or "can be undone"
        show(f"{change['seq'] or 'queued':>7}  {local_time(change['time'])}  {change['author']}: {effects} — {state}")
    return None
