"""Sample sessions in a scratch home, for trying the app with no DSH, key or network."""

import os
from collections.abc import Callable
from pathlib import Path

from dsh_workbench.demo.keeper import write_keeper
from dsh_workbench.demo.script import write_samples
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.tavern.library import ResourceLibrary


def demo_environment(folder: Path, now: Callable[[], int] = Environment.now) -> Environment:
    """An environment that knows no key or endpoint, and keeps all its files in `folder`."""
    home = Home(folder.resolve() / "home")
    write_samples(home, now())
    environ = {name: os.environ[name] for name in ("VISUAL", "EDITOR") if name in os.environ}
    env = Environment(home, environ, root=folder.resolve() / "workbench", now=now)
    write_keeper(env)
    ResourceLibrary(env).import_files(sorted(Path(__file__).with_name("tavern").glob("*.json")))
    return env
