"""Commands that advise, find and heal."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

import click

from dsh_workbench.cli.common import (
    environment,
    home_option,
    json_option,
    note,
    note_branch,
    read,
    session_argument,
    show,
    show_json,
)

if TYPE_CHECKING:
    from dsh_workbench.engines.dsh.home import Home, Log

Item = TypeVar("Item")


@click.command()
@session_argument
@click.option("--budget", required=True, help="A share (60%), a token count (120k), or 'fit' for the model's window.")
@home_option
@json_option
def suggest(session: str, budget: str, as_json: bool) -> None:
    """Print a plan that meets a budget, cheapest loss first. Nothing is written or sent."""
    from dsh_workbench.engines.curation.suggested_plan import as_yaml, suggest_plan

    advice, before, changes = suggest_plan(read(session), budget)
    if as_json:
        show_json({"changes": changes})
    else:
        # Windows PowerShell 5 decodes what it redirects in the console's code page, which only ASCII survives.
        ascii_only = sys.platform == "win32" and not sys.stdout.isatty()
        arrow = "->" if ascii_only else "→"
        show(f"# {before:,} {arrow} about {advice.tokens_after:,} tokens, for a budget of {advice.budget:,}")
        show(as_yaml(changes, ascii_only))
    if advice.shortfall:
        raise advice.shortfall


@click.command()
@click.argument("text")
@click.option("--limit", type=click.IntRange(min=1), default=200, show_default=True, help="Matches in each session.")
@home_option
@json_option
def search(text: str, limit: int, as_json: bool) -> None:
    """Find a text, in any letter case, in the messages of every session."""
    from dsh_workbench.engines.log.search import search_logs
    from dsh_workbench.engines.messages.describe import one_line

    logs = _every_log(environment().home)
    hits, remarks = [], []
    for found in _with_progress(search_logs(logs, text, limit), len(logs)):  # not kept: excerpts would fill the memory
        hits += [{"session": found.log.id, "seq": hit.seq, "role": hit.role, "text": hit.text} for hit in found.hits]
        remarks += [f"{found.log.id}: {found.remark}"] if found.remark else []
    if remarks:
        note("\n".join(remarks))
    if as_json:
        show_json(hits)
    elif hits:
        width = max(len(str(hit["session"])) for hit in hits)
        show(
            "\n".join(
                f"{hit['session']:{width}}  {hit['seq']:>6}  {hit['role']:9}  {one_line(str(hit['text']), 200)}"
                for hit in hits
            )
        )
    else:
        note("No match.")


@click.command()
@click.argument("session", required=False)
@click.option("--fix", is_flag=True, help="Repair: in place with a backup where possible, otherwise as a new session.")
@home_option
@json_option
@click.pass_context
def doctor(ctx: click.Context, session: str | None, fix: bool, as_json: bool) -> None:
    """Find what stops a session, or any in the home, from opening or answering. Exits 1 while any remains."""
    from dsh_workbench.cli.doctor_report import report_lines
    from dsh_workbench.engines.doctor.checkup import report
    from dsh_workbench.engines.doctor.diagnosis import examine_all

    env = environment(flush=fix)
    logs = [env.home.find(session)] if session else _every_log(env.home)
    entries = report(env, list(_with_progress(examine_all(logs, env.stray_folder), len(logs))), fix, bool(session))
    show_json(entries) if as_json else show("\n".join(report_lines(entries, fix, bool(session))))
    ctx.exit(any(entry["result"] is None for entry in entries))


@click.command()
@session_argument
@click.argument("text", required=False)
@home_option
@json_option
def redact(session: str, text: str | None, as_json: bool) -> None:
    """Branch a session with every occurrence of TEXT removed. Without TEXT it is asked for, and not echoed."""
    from dsh_workbench.engines.actions.redaction import ORIGINAL_KEEPS_IT, redact_to_branch

    env = environment()
    log = env.home.find(session)
    branch, count = redact_to_branch(env, log, text or _ask_unseen("Text to remove"))
    note(str(ORIGINAL_KEEPS_IT))
    note_branch(branch)
    show_json({"session": branch.id, "removed": count}) if as_json else show(
        f"Branched as {branch.id}; removed: {count}."
    )


@click.command()
@session_argument
@click.option("--dialogue-only", is_flag=True, help="Only prompts, replies and summaries.")
@click.option("--output", "-o", metavar="FILE", help="Write a new file, in UTF-8, instead.")
@home_option
def export(session: str, dialogue_only: bool, output: str | None) -> None:
    """Print the context as Markdown."""
    from dsh_workbench.engines.log.markdown_export import as_markdown, export_markdown

    if output:
        note(f"Exported to {export_markdown(read(session), dialogue_only, output)}.")
    else:
        show(as_markdown(read(session), dialogue_only).rstrip("\n"))


def _ask_unseen(question: str) -> str:
    """A hidden prompt reads the console, and would ignore a pipe."""
    if sys.stdin.isatty():
        return str(click.prompt(question, hide_input=True, err=True))
    return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")


def _every_log(home: "Home") -> list["Log"]:
    from dsh_workbench.engines.base.errors import Refusal, phrase

    if logs := home.logs():
        return sorted(logs, key=lambda log: log.id)
    raise Refusal(
        "not-found", phrase("{home} has no sessions.", home=str(home.root)), phrase("--home picks another home.")
    )


def _with_progress(items: Iterable[Item], count: int) -> Iterator[Item]:
    with click.progressbar(items, count, file=sys.stderr, hidden=count < 2 or not sys.stderr.isatty()) as bar:
        yield from bar


COMMANDS = (suggest, search, doctor, redact, export)
