"""Commands that only look."""

import click

from dsh_workbench.cli.common import (
    environment,
    home_option,
    json_option,
    local_time,
    note,
    read,
    session_argument,
    show,
    show_json,
)


@click.command("list")
@home_option
@json_option
def list_sessions(as_json: bool) -> None:
    """List the sessions, newest first."""
    from dsh_workbench.cli.reports import session_list
    from dsh_workbench.engines.log.catalog import Catalog

    env = environment()
    sessions = session_list(Catalog(env).read_all())
    if as_json:
        return show_json(sessions)
    if not sessions:
        note(f"No sessions in {env.home.root}. --home picks another home.")
    width = max((len(session["id"]) for session in sessions), default=0)
    state_width = max([len("damaged"), *(len(session["state"]) for session in sessions)])
    for session in sessions:
        about = " — ".join(" ".join(text.split()) for text in (session["title"], session["problem"]) if text)
        show(f"{session['id']:{width}}  {local_time(session['updated'])}  {session['state']:{state_width}}  {about}")
    return None


@click.command("show")
@session_argument
@home_option
@json_option
def show_context(session: str, as_json: bool) -> None:
    """Print the context in order, with the seqs that plans name."""
    from dsh_workbench.cli.reports import context_report

    report = context_report(read(session))
    if as_json:
        return show_json(report)
    lines = []
    for message in report["messages"]:
        facts = [f"turn {message['turn']}", message["role"], message["source"], f"{message['tokens']:,} tokens"]
        lines.append(f"── {message['seq']} · " + " · ".join([*dict.fromkeys(facts), *message["notes"]]))
        for block in message["blocks"]:
            lines.append(block["text"] if block["type"] == "text" else f"({block['type']}) {block['text']}")
        lines.append("")
    show("\n".join(lines))
    return None


@click.command()
@session_argument
@home_option
@json_option
def stats(session: str, as_json: bool) -> None:
    """Count the next request's tokens by kind and by tool."""
    from dsh_workbench.cli.reports import stats_report

    report = stats_report(read(session))
    if as_json:
        return show_json(report)
    window = f" of {report['window']:,}" if report["window"] else ""
    show(f"{report['messages']:,} messages, about {report['tokens']:,} tokens{window}")
    for heading, counts in (("By kind", report["by_kind"]), ("Tool output by tool", report["by_tool"])):
        if counts:
            show(f"\n{heading}")
        for name, tokens in counts.items():
            show(f"  {name:<24}{tokens:>12,}{tokens / report['tokens']:>6.0%}")
    return None


@click.command()
@session_argument
@click.option("--before", type=click.IntRange(min=0), metavar="SEQ", help="A past request: the one just before SEQ.")
@click.option("--input", "trial_input", default="", metavar="TEXT", help="Assemble it around this input.")
@home_option
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
def request(session: str, before: int | None, trial_input: str) -> None:
    """Print the next request as JSON, with any applied strategy, as DSH will send it."""
    from dsh_workbench.engines.actions.requests import request_report

    state = read(session)
    report, notes = request_report(environment(flush=False).at(state.log.home), state, before, trial_input)
    for line in notes:
        note(line)
    show_json(report)


@click.command()
@session_argument
@home_option
@json_option
def changes(session: str, as_json: bool) -> None:
    """List what was applied to a session, newest first."""
    from dsh_workbench.cli.reports import change_list
    from dsh_workbench.engines.plans.queue import Queue

    found = read(session)
    report = change_list(found, Queue(found.log).jobs())
    if as_json:
        return show_json(report)
    if not report:
        note("Nothing has been applied to this session.")
    for change in report:
        effects = ", ".join(f"{effect} ×{count}" for effect, count in change["effects"].items())
        state = "undone" if change["undone"] else change["obstacle"] or "can be undone"
        show(f"{change['seq'] or 'queued':>7}  {local_time(change['time'])}  {change['author']}: {effects} — {state}")
    return None


COMMANDS = (list_sessions, show_context, stats, request, changes)
