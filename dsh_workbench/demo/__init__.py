"""Sample sessions in a scratch home, for trying the app with no DSH, key or network."""

import os
from collections.abc import Callable
from pathlib import Path

from dsh_workbench.demo.keeper import write_keeper
from dsh_workbench.demo.script import write_samples
from dsh_workbench.engines.dsh.environment import Workbench
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.tavern.library import Shelf


def demo_workbench(folder: Path, now: Callable[[], int] = Workbench.now) -> Workbench:
    """It knows no key or endpoint and keeps all its files in `folder`."""
    home = Home(folder.resolve() / "home")
    write_samples(home, now())
    environ = {name: os.environ[name] for name in ("VISUAL", "EDITOR") if name in os.environ}
    bench = Workbench(home, environ, root=folder.resolve() / "workbench", now=now)
    write_keeper(bench)
    Shelf(bench).import_files(sorted(Path(__file__).with_name("tavern").glob("*.json")))
    return bench
