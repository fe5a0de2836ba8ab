"""A DSH home, for scripts."""

from os import PathLike, fspath
from pathlib import Path

from dsh_workbench.api.results import SessionInfo
from dsh_workbench.api.session import Session
from dsh_workbench.engines.actions.pending import write_pending
from dsh_workbench.engines.actions.reading import Notify
from dsh_workbench.engines.dsh.environment import Environment


def open_home(path: str | PathLike[str] | None = None, *, on_note: Notify | None = None) -> "Home":
    """By default `$DSH_HOME`, or else `~/.dsh`. `on_note` is given each line that a command would print on stderr."""
    return Home(Environment.of_user(Path(path) if path else None), on_note)


class Home:
    def __init__(self, env: Environment, on_note: Notify | None = None) -> None:
        self._env = env
        self._notify = on_note or (lambda _note: None)

    def __repr__(self) -> str:
        return f"Home({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self._env.home.root

    def session(self, reference: str | PathLike[str]) -> Session:
        """By its id, a unique start of that, or its log's path."""
        return Session(self._env, self._env.home.find(fspath(reference)), self._notify)

    def list(self) -> list[SessionInfo]:
        """Newest first."""
        from dsh_workbench.api.listing import session_infos  # the catalog takes 10 ms, which `stats` need not pay

        write_pending(self._env, self._notify)
        infos = session_infos(self._env)
        if not infos:
            self._notify(f"No sessions in {self.path}. --home picks another home.")
        return infos
