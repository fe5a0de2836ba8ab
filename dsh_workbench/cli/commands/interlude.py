"""`interlude`."""

import click

from dsh_workbench.cli.character_report import character_report, report_lines
from dsh_workbench.cli.home import environment, read
from dsh_workbench.cli.options import home_option, json_option, session_argument
from dsh_workbench.cli.output import note, show, show_json


@click.group("interlude", context_settings={"help_option_names": ["-h", "--help"]})
@home_option
def command() -> None:
    """A role-play character's state."""


@command.command("show")
@session_argument
@click.option("--at", metavar="TIME", help="Such as '2026-09-21 18:30' in story time, an ISO instant, or +2h.")
@home_option
@json_option
def show_character(session: str, at: str | None, as_json: bool) -> None:
    """Print the state, and the block that would be injected. Nothing is written."""

    report, notes = character_report(environment(flush=False), read(session), at)
    for line in notes:
        note(line)
    show_json(report) if as_json else show("\n".join(report_lines(report)))
