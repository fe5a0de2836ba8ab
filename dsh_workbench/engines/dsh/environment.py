"""Everything that engines need from the outside world, in one value that tests and the demo can replace."""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from dsh_workbench.engines.base.paths import without_length_limit
from dsh_workbench.engines.dsh.home import Home

APP_NAME = "dsh-workbench"
BACKUP_FOLDER_VARIABLE = "DSH_WORKBENCH_BACKUP_DIR"


def _now() -> int:
    return time.time_ns() // 1_000_000


def _new_id() -> str:
    return str(uuid4())


@dataclass(frozen=True)
class Environment:
    home: Home
    environ: Mapping[str, str]
    root: Path | None = None
    """Holds settings, data and caches in place of the platform's folders."""
    now: Callable[[], int] = _now
    """Milliseconds since the epoch."""
    new_id: Callable[[], str] = _new_id

    @classmethod
    def of_user(cls, home: Path | None = None) -> "Environment":
        root = home or Path(os.environ.get("DSH_HOME", "").strip() or "~/.dsh")
        return cls(Home.at(Path(os.path.expanduser(root))), os.environ)

    def at(self, home: Home) -> "Environment":
        """For a log named by its path, which can lie in another home."""
        return replace(self, home=home)

    @property
    def config_folder(self) -> Path:
        return self._folder("config")

    @property
    def settings_file(self) -> Path:
        return self.config_folder / "settings.yaml"

    @property
    def data_folder(self) -> Path:
        return self._folder("data")

    @property
    def backup_folder(self) -> Path:
        chosen = self.environ.get(BACKUP_FOLDER_VARIABLE)
        return without_length_limit(Path(os.path.expanduser(chosen))) if chosen else self.data_folder / "backups"

    @property
    def stray_folder(self) -> Path:
        """Where the doctor moves files that stop DSH from starting."""
        return self.data_folder / "strays"

    @property
    def cache_folder(self) -> Path:
        return self._folder("cache")

    def _folder(self, kind: str) -> Path:
        if self.root:
            return without_length_limit(self.root / kind)
        from platformdirs import PlatformDirs  # 4 ms that `stats` need not pay

        folders = PlatformDirs(APP_NAME, appauthor=False)
        return without_length_limit(Path(getattr(folders, f"user_{kind}_dir")))
