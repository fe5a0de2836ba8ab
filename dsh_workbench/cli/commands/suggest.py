"""`suggest`."""

import sys

import click

from dsh_workbench.cli.home import home
from dsh_workbench.cli.options import home_option, json_option, session_argument
from dsh_workbench.cli.output import show, show_json
from dsh_workbench.engines.plans.plan_writer import plan_as_yaml


@click.command("suggest")
@session_argument
@click.option("--budget", required=True, help="A share (60%), a token count (120k), or 'fit' for the model's window.")
@home_option
@json_option
def command(session: str, budget: str, as_json: bool) -> None:
    """Print a plan that meets a budget, cheapest loss first. Nothing is written or sent."""
    plan = home().session(session).suggest(budget)
    if as_json:
        show_json({"changes": plan.changes})
    else:
        # Windows PowerShell 5 decodes what it redirects in the console's code page, which only ASCII survives.
        ascii_only = sys.platform == "win32" and not sys.stdout.isatty()
        arrow = "->" if ascii_only else "→"
        show(f"# {plan.tokens_before:,} {arrow} about {plan.tokens_after:,} tokens, for a budget of {plan.budget:,}")
        show(plan_as_yaml(plan.changes, ascii_only))
    if plan.shortfall:
        raise plan.shortfall
