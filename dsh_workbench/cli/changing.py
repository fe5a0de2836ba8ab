"""Commands that write."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dsh_workbench.cli.common import (
    UserPath,
    environment,
    home_option,
    json_option,
    note,
    note_branch,
    session_argument,
    show,
    show_json,
)

if TYPE_CHECKING:
    from dsh_workbench.engines.actions.apply import Outcome


@click.command()
@session_argument
@click.argument("plan_file", metavar="PLAN", type=UserPath())
@click.option("--dry-run", is_flag=True, help="Check and report; write nothing and send nothing.")
@click.option("--branch", is_flag=True, help="Write the result as a new session, and leave this one alone.")
@click.option("--offline", is_flag=True, help="Write missing summaries as extractive digests, without a model.")
@click.option("--send-to", metavar="HOST", help="Agree to send text to HOST for missing summaries.")
@click.option("--dialogue-only", is_flag=True, help="Let the summariser read prompts and replies only.")
@home_option
@json_option
def apply(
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
    from dsh_workbench.engines.actions.apply_file import Options, run_plan_file

    env = environment(flush=not dry_run)
    options = Options(dry_run, branch, offline, send_to, dialogue_only)
    outcome = run_plan_file(env, env.home.find(session), plan_file, options, lambda said: note(str(said)))
    done = "Would apply to" if dry_run else "Branched as" if branch else "Applied to"
    _report(outcome, done, as_json)
    if branch and not dry_run:
        note_branch(outcome.session)


@click.command()
@session_argument
@click.option("--change", type=int, metavar="SEQ", help="Undo this one of `changes` instead.")
@click.option("--branch", is_flag=True, help="Write the result as a new session, and leave this one alone.")
@home_option
@json_option
def undo(session: str, change: int | None, branch: bool, as_json: bool) -> None:
    """Revert the latest applied plan, whole."""
    from dsh_workbench.engines.actions.apply import undo_change, undo_to_branch

    env = environment()
    outcome = (undo_to_branch if branch else undo_change)(env, env.home.find(session), change)
    _report(outcome, "Branched as" if branch else "Undone in", as_json)
    if branch:
        note_branch(outcome.session)


@click.command()
@session_argument
@home_option
def cancel(session: str) -> None:
    """Cancel the changes that are queued for a session, and dismiss stale ones."""
    from dsh_workbench.engines.actions.apply import cancel_all

    show(f"Cancelled: {cancel_all(environment(flush=False).home.find(session))}.")


def _report(outcome: "Outcome", done: str, as_json: bool) -> None:
    before, after = outcome.tokens_before, outcome.tokens_after
    if as_json:
        show_json(
            {"session": outcome.session.id, "status": outcome.status, "tokens_before": before, "tokens_after": after}
        )
    else:
        done = "Queued, and in force from the next request of" if outcome.status == "queued" else done
        show(f"{done} {outcome.session.id}: {before:,} → {after:,} tokens.")


COMMANDS = (apply, undo, cancel)
