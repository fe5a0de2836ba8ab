"""`stats`."""

import click

from dsh_workbench.cli.home import home
from dsh_workbench.cli.options import home_option, json_option, session_argument
from dsh_workbench.cli.output import show, show_json


@click.command("stats")
@session_argument
@home_option
@json_option
def command(session: str, as_json: bool) -> None:
    """Count the next request's tokens by kind and by tool."""
    report = home().session(session).stats()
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
