"""`tavern`. Strategies take 130 ms to import, so only the commands that change or run one import `actions`."""

from pathlib import Path

import click

from dsh_workbench.cli.home import environment, read
from dsh_workbench.cli.options import UserPath, home_option, json_option, session_argument
from dsh_workbench.cli.output import note, show, show_json
from dsh_workbench.engines.base.paths import with_wildcards
from dsh_workbench.engines.tavern.attached import attached_to
from dsh_workbench.engines.tavern.library import ResourceLibrary, id_of, named
from dsh_workbench.engines.tavern.resources import Resource, kind_of


@click.group("tavern")
@home_option
def command() -> None:
    """SillyTavern presets, character cards, personas and world books."""


@command.command("import")
@click.argument("files", nargs=-1, required=True, type=UserPath())
@home_option
@json_option
def import_files(files: tuple[Path, ...], as_json: bool) -> None:
    """Add JSON files, or cards as PNG, to the shelf."""

    _show_resources(ResourceLibrary(environment()).import_files(with_wildcards(files)), as_json)


@command.command("list")
@click.argument("session", required=False)
@home_option
@json_option
def list_resources(session: str | None, as_json: bool) -> None:
    """List the shelf, or what is attached to SESSION."""

    resources, problems = (
        (attached_to(read(session)).resources, []) if session else ResourceLibrary(environment()).read()
    )
    for problem in problems:
        note(f"{problem.code}: {problem}")
    _show_resources(resources, as_json)


@command.command()
@click.argument("name")
@session_argument
@home_option
def attach(name: str, session: str) -> None:
    """Give a session its own copy of a resource."""
    from dsh_workbench.engines.actions import tavern
    from dsh_workbench.engines.actions.requests import NEEDS_BRIDGE

    state = read(session)
    env = environment(flush=False).at(state.log.home)
    show(str(tavern.attach(env, state, named(ResourceLibrary(env).read()[0], name))))
    if not env.home.bridge_module.exists():
        note(NEEDS_BRIDGE)


@command.command()
@click.argument("name")
@session_argument
@home_option
def detach(name: str, session: str) -> None:
    """Take a resource from a session."""
    from dsh_workbench.engines.actions import tavern

    state = read(session)
    tavern.detach(environment(flush=False), state, resource := named(attached_to(state).resources, name))
    show(f"Detached “{resource.name}”.")


@command.command()
@session_argument
@click.option("--input", "trial_input", default="", help="As if this were typed next.")
@home_option
@json_option
def lore(session: str, trial_input: str, as_json: bool) -> None:
    """Say why each world-book entry is in the next request or out of it."""
    from dsh_workbench.engines.actions.tavern import next_lore

    verdicts = next_lore(environment(flush=False), read(session), trial_input)
    rows = [{"entry": entry.title, "in": is_in, "reason": str(reason)} for entry, is_in, reason in verdicts]
    lines = (f"{'in ' if row['in'] else 'out'}  {row['entry']}: {row['reason']}" for row in rows)
    show_json(rows) if as_json else show("\n".join(lines) or "No world book is in use.")


@command.command()
@click.argument("card")
@session_argument
@click.option("--replace", is_flag=True, help="Write over a story that the session has.")
@home_option
def story(card: str, session: str, replace: bool) -> None:
    """Fill in a session's interlude story from a card."""
    from dsh_workbench.engines.actions.tavern import fill_story

    state = read(session)
    env = environment(flush=False).at(state.log.home)
    fill_story(env, state, resource := named(ResourceLibrary(env).read()[0], card), replace)
    show(f"The story of {state.id} is now that of “{resource.name}”.")


def _show_resources(resources: list[Resource], as_json: bool) -> None:

    rows = [{"id": id_of(resource), "kind": kind_of(resource), "name": resource.name} for resource in resources]
    lines = (f"{row['id']}  {row['kind']:7}  {row['name']}" for row in rows)
    show_json(rows) if as_json else show("\n".join(lines) or "There is none.")
