"""`strategy`. The assembler takes 20 ms to import, so only the commands that need it do."""

from pathlib import Path

import click

from dsh_workbench.cli.home import environment, read
from dsh_workbench.cli.options import UserPath, home_option, json_option, session_argument
from dsh_workbench.cli.output import note, show, show_json, show_result
from dsh_workbench.engines.assembly.library import Library
from dsh_workbench.engines.log.reader import read_header
from dsh_workbench.engines.strategy.format import read_strategy


@click.group("strategy")
@home_option
def command() -> None:
    """The strategy library, and a session's snapshot."""


@command.command("list")
@home_option
@json_option
def list_strategies(as_json: bool) -> None:
    """List the built-in and saved strategies."""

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


@command.command("import")
@click.argument("file", required=False, type=UserPath())
@click.option("--from-assembler", is_flag=True, help="Import dsh-prompt-assembler's library and session choices.")
@home_option
@json_option
def import_strategy(file: Path | None, from_assembler: bool, as_json: bool) -> None:
    """Add a strategy file, in JSON or YAML, to the library."""

    from dsh_workbench.engines.actions.strategies import import_from_plugin
    from dsh_workbench.engines.assembly.checks import check_strategy

    if from_assembler == bool(file):
        raise click.UsageError("Give either FILE or --from-assembler.")
    if file:
        saved = Library(environment()).adopt(read_strategy(file))
        notes = [f"{found.code}: {found.message}" for found in check_strategy(saved.strategy)]
        result, text = {"id": saved.id, "name": saved.strategy.name}, f"Imported “{saved.strategy.name}”."
        show_result(result, text, notes, as_json)
    else:
        report = import_from_plugin(environment())
        counts = {"strategies": report.strategies, "sessions": report.sessions}
        show_result(counts, str(report.summary), [f"Skipped {skipped}" for skipped in report.skipped], as_json)


@command.command("export")
@click.argument("name")
@home_option
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
def export_strategy(name: str) -> None:
    """Print a strategy in dsh-prompt-assembler's JSON."""

    show_json(Library(environment()).find(name).strategy.as_json(), indent=2)


@command.command("apply")
@click.argument("name")
@session_argument
@home_option
@json_option
def apply_strategy(name: str, session: str, as_json: bool) -> None:
    """Put a snapshot of a strategy in force on a session."""
    from dsh_workbench.bridge.installation import Installation
    from dsh_workbench.engines.actions import strategies

    state = read(session)
    env = environment(flush=False).at(state.log.home)
    saved = Library(env).find(name)
    notes = [f"{found.code}: {found.message}" for found in strategies.apply_strategy(env, state, saved).diagnostics]
    status = Installation(env).status()
    if status.needs_attention:
        notes.append(f"{status.advice}{'' if status.up_to_date else ' Run `dsh-workbench bridge install`.'}")
    result = {"session": state.id, "strategy": saved.strategy.name}
    show_result(result, f"Applied “{saved.strategy.name}” to {state.id}.", notes, as_json)


@command.command("off")
@session_argument
@home_option
@json_option
def strategy_off(session: str, as_json: bool) -> None:
    """Let DSH send its own request again."""

    from dsh_workbench.engines.assembly.applied import set_applied

    state = read_header(environment().home.find(session))
    set_applied(state, None)
    show_result({"session": state.id, "strategy": None}, f"No strategy is in force on {state.id}.", [], as_json)
