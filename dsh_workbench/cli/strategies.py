"""`strategy` and `bridge`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dsh_workbench.cli.common import (
    UserPath,
    environment,
    home_option,
    json_option,
    note,
    read,
    session_argument,
    show,
    show_json,
)

if TYPE_CHECKING:
    from dsh_workbench.bridge.status import Status


@click.group()
@home_option
def strategy() -> None:
    """The strategy library, and a session's snapshot."""


@strategy.command("list")
@home_option
@json_option
def list_strategies(as_json: bool) -> None:
    """List the built-in and saved strategies."""
    from dsh_workbench.engines.assembly.library import Library

    strategies, problems = Library(environment()).read()
    for problem in problems:
        note(f"{problem.code}: {problem}")
    rows = [
        {
            "id": saved.id,
            "name": saved.strategy.name,
            "builtin": saved.is_builtin,
            "standard": saved.strategy.is_standard,
        }
        for saved in strategies
    ]
    if as_json:
        return show_json(rows)
    for row in rows:
        show(
            f"{'standard' if row['standard'] else 'advanced'}  {'built-in' if row['builtin'] else '':8}  {row['name']}"
        )
    return None


@strategy.command("import")
@click.argument("file", required=False, type=UserPath())
@click.option("--from-assembler", is_flag=True, help="Import dsh-prompt-assembler's library and session choices.")
@home_option
@json_option
def import_strategy(file: Path | None, from_assembler: bool, as_json: bool) -> None:
    """Add a strategy file, in JSON or YAML, to the library."""
    from dsh_workbench.engines.actions.strategies import import_from_plugin
    from dsh_workbench.engines.assembly.checks import check_strategy
    from dsh_workbench.engines.assembly.library import Library
    from dsh_workbench.engines.strategy.format import read_strategy

    if from_assembler == bool(file):
        raise click.UsageError("Give either FILE or --from-assembler.")
    if file:
        saved = Library(environment()).adopt(read_strategy(file))
        notes = [f"{found.code}: {found.message}" for found in check_strategy(saved.strategy)]
        result, text = {"id": saved.id, "name": saved.strategy.name}, f"Imported “{saved.strategy.name}”."
        _report(result, text, notes, as_json)
    else:
        report = import_from_plugin(environment())
        counts = {"strategies": report.strategies, "sessions": report.sessions}
        _report(counts, str(report.summary), [f"Skipped {skipped}" for skipped in report.skipped], as_json)


@strategy.command("export")
@click.argument("name")
@home_option
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
def export_strategy(name: str) -> None:
    """Print a strategy in dsh-prompt-assembler's JSON."""
    from dsh_workbench.engines.assembly.library import Library

    show_json(Library(environment()).find(name).strategy.as_json(), indent=2)


@strategy.command("apply")
@click.argument("name")
@session_argument
@home_option
@json_option
def apply_strategy(name: str, session: str, as_json: bool) -> None:
    """Put a snapshot of a strategy in force on a session."""
    from dsh_workbench.bridge.installation import Installation
    from dsh_workbench.engines.actions import strategies
    from dsh_workbench.engines.assembly.library import Library

    state = read(session)
    env = environment(flush=False).at(state.log.home)
    saved = Library(env).find(name)
    notes = [f"{found.code}: {found.message}" for found in strategies.apply_strategy(env, state, saved).diagnostics]
    status = Installation(env).status()
    if status.needs_attention:
        notes.append(f"{status.advice}{'' if status.up_to_date else ' Run `dsh-workbench bridge install`.'}")
    result = {"session": state.id, "strategy": saved.strategy.name}
    _report(result, f"Applied “{saved.strategy.name}” to {state.id}.", notes, as_json)


@strategy.command("off")
@session_argument
@home_option
@json_option
def strategy_off(session: str, as_json: bool) -> None:
    """Let DSH send its own request again."""
    from dsh_workbench.engines.assembly.applied import set_applied
    from dsh_workbench.engines.log.reader import read_header

    state = read_header(environment().home.find(session))
    set_applied(state, None)
    _report({"session": state.id, "strategy": None}, f"No strategy is in force on {state.id}.", [], as_json)


@click.group()
@home_option
def bridge() -> None:
    """The plugin through which a running DSH takes strategies and changes."""


@bridge.command()
@home_option
@json_option
def install(as_json: bool) -> None:
    """Add the bridge to the DSH home, or bring it up to date."""
    from dsh_workbench.bridge.installation import Installation

    _report_status(Installation(environment()).install(), as_json)


@bridge.command()
@home_option
@json_option
def status(as_json: bool) -> None:
    """Say whether the bridge is installed and running, in which DSH, and what is queued."""
    from dsh_workbench.bridge.installation import Installation

    _report_status(Installation(environment()).status(), as_json)


@bridge.command()
@home_option
@json_option
def remove(as_json: bool) -> None:
    """Write whatever is queued, then take the bridge out."""
    from dsh_workbench.bridge.installation import Installation

    installation = Installation(environment())
    advice = installation.remove()
    _report(installation.status().as_json(), str(advice), [], as_json)


def _report_status(found: "Status", as_json: bool) -> None:
    queued = [f"Changes are queued for {session_id}." for session_id in found.queued]
    _report(found.as_json(), "\n".join([*map(str, found.lines), *queued]), [], as_json)


def _report(result: object, text: str, notes: list[str], as_json: bool) -> None:
    for line in notes:
        note(line)
    show_json(result) if as_json else show(text)


COMMANDS = (strategy, bridge)
