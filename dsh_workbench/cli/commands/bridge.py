"""`bridge`."""

import click

from dsh_workbench.bridge.installation import Installation
from dsh_workbench.bridge.status import Status
from dsh_workbench.cli.home import environment
from dsh_workbench.cli.options import home_option, json_option
from dsh_workbench.cli.output import show_result


@click.group("bridge")
@home_option
def command() -> None:
    """The plugin through which a running DSH takes strategies and changes."""


@command.command()
@home_option
@json_option
def install(as_json: bool) -> None:
    """Add the bridge to the DSH home, or bring it up to date."""

    _report_status(Installation(environment()).install(), as_json)


@command.command()
@home_option
@json_option
def status(as_json: bool) -> None:
    """Say whether the bridge is installed and running, in which DSH, and what is queued."""

    _report_status(Installation(environment()).status(), as_json)


@command.command()
@home_option
@json_option
def remove(as_json: bool) -> None:
    """Write whatever is queued, then take the bridge out."""

    installation = Installation(environment())
    advice = installation.remove()
    show_result(installation.status().as_json(), str(advice), [], as_json)


def _report_status(found: Status, as_json: bool) -> None:
    queued = [f"Changes are queued for {session_id}." for session_id in found.queued]
    show_result(found.as_json(), "\n".join([*map(str, found.lines), *queued]), [], as_json)
