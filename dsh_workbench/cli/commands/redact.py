"""`redact`."""

import sys

import click

from dsh_workbench.cli.home import environment
from dsh_workbench.cli.options import home_option, json_option, session_argument
from dsh_workbench.cli.output import show_result
from dsh_workbench.engines.actions.redaction import ORIGINAL_KEEPS_IT, redact_to_branch
from dsh_workbench.engines.log.branch_notes import branch_notes


@click.command("redact")
@session_argument
@click.argument("text", required=False)
@home_option
@json_option
def command(session: str, text: str | None, as_json: bool) -> None:
    """Branch a session with every occurrence of TEXT removed. Without TEXT it is asked for, and not echoed."""

    env = environment()
    log = env.home.find(session)
    branch, count = redact_to_branch(env, log, text or _ask_unseen("Text to remove"))
    notes = map(str, (ORIGINAL_KEEPS_IT, *branch_notes(branch)))
    show_result({"session": branch.id, "removed": count}, f"Branched as {branch.id}; removed: {count}.", notes, as_json)


def _ask_unseen(question: str) -> str:
    """A hidden prompt reads the console, and would ignore a pipe."""
    if sys.stdin.isatty():
        return str(click.prompt(question, hide_input=True, err=True))
    return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
