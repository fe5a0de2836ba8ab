"""`apply`."""

from pathlib import Path

import click

from dsh_workbench.cli.home import home
from dsh_workbench.cli.options import UserPath, home_option, json_option, session_argument
from dsh_workbench.cli.output import show_outcome


@click.command("apply")
@session_argument
@click.argument("plan_file", metavar="PLAN", type=UserPath())
@click.option("--dry-run", is_flag=True, help="Check and report; write nothing and send nothing.")
@click.option("--branch", is_flag=True, help="Write the result as a new session, and leave this one alone.")
@click.option("--offline", is_flag=True, help="Write missing summaries as extractive digests, without a model.")
@click.option("--send-to", metavar="HOST", help="Agree to send text to HOST for missing summaries.")
@click.option("--dialogue-only", is_flag=True, help="Let the summariser read prompts and replies only.")
@home_option
@json_option
def command(
    session: str,
    plan_file: Path,
    dry_run: bool,
    branch: bool,
    offline: bool,
    send_to: str | None,
    dialogue_only: bool,
    as_json: bool,
) -> None:
    """Apply a plan file, in YAML or JSON, whole or not at all.

    \b
    changes:
      - drop: [27, 35]        # first and last seq, as `show` prints them
      - summarise: [8, 20]
        text: Optional. Without it the summariser writes one.
      - mask: 41              # a tool result
      - strip: 42             # the reasoning of a reply that calls no tool
        reason: Optional on any change; a note for the reader.
      - edit: 44
        block: 1              # optional; default is the last text block
        text: Use port 8443.
    """
    opened = home().session(session)
    result = opened.apply(
        plan_file, dry_run=dry_run, branch=branch, offline=offline, send_to=send_to, dialogue_only=dialogue_only
    )
    show_outcome(result, "Would apply to" if dry_run else "Branched as" if branch else "Applied to", as_json)
