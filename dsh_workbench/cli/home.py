"""The home and the session that a command line names."""

import click

from dsh_workbench.api import Home
from dsh_workbench.cli.output import note
from dsh_workbench.engines.actions.pending import write_pending
from dsh_workbench.engines.actions.reading import read_with_jobs_applied
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.log.session import Session


def home() -> Home:
    return Home(environment(flush=False), note)


def environment(flush: bool = True) -> Environment:
    """For a command that the API does not cover. `flush` first writes what has been waiting for DSH."""
    env = Environment.of_user(click.get_current_context().meta.get("home"))
    if flush:
        write_pending(env, note)
    return env


def read(reference: str) -> Session:
    return read_with_jobs_applied(environment().home.find(reference), note)
