"""Whole copies of a log, one before each write."""

import re
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import open_to_read, remove, replacing
from dsh_workbench.engines.dsh.environment import BACKUP_FOLDER_VARIABLE, Environment
from dsh_workbench.engines.dsh.home import Log

FOLDER_VARIABLE = BACKUP_FOLDER_VARIABLE
COUNT_VARIABLE = "DSH_WORKBENCH_BACKUP_KEEP"
DEFAULT_COUNT = 20
_STAMP = "%Y%m%dT%H%M%S.%fZ"
_NAME = re.compile(r"(\d+)-(\d{8}T\d{6}\.\d{6}Z)-([a-z]+)\.jsonl(?:\.zstd)?")


@dataclass(frozen=True)
class Backup:
    path: Path
    number: int
    """Counts up within a session, so the order survives a clock that is set back."""
    time: int
    before: str
    """The write that it preceded: apply, undo or restore."""
    size: int


class Backups:
    def __init__(self, env: Environment, log: Log) -> None:
        self._env, self._log = env, log
        self.folder = env.backup_folder / log.key

    def newest_first(self) -> list[Backup]:
        found = []
        for path in self.folder.glob("*"):
            if match := _NAME.fullmatch(path.name):
                time = round(datetime.strptime(match[2], _STAMP).replace(tzinfo=UTC).timestamp() * 1000)
                found.append(Backup(path, int(match[1]), time, match[3], path.stat().st_size))
        return sorted(found, key=lambda backup: -backup.number)

    def take(self, before: str) -> Path:
        self._count()  # a bad setting must stop the write, not follow it
        way_out = phrase("Nothing was written. Free some space, or set {name} to another folder.", name=FOLDER_VARIABLE)
        if self.folder.parent.resolve().is_relative_to(self._log.home.sessions.resolve()):
            raise Refusal(Code.BACKUP_FAILED, phrase("A backup under DSH's sessions folder would stop DSH."), way_out)
        with refusing_os_errors(Code.BACKUP_FAILED, self.folder, way_out):
            for leftover in self.folder.glob(".*.tmp"):  # from a killed commit; we hold the lock
                remove(leftover)
            number = max((backup.number for backup in self.newest_first()), default=0) + 1
            stamp = datetime.fromtimestamp(self._env.now() / 1000, UTC).strftime(_STAMP)
            path = self.folder / f"{number:04}-{stamp}-{before}.jsonl{'.zstd' if self._log.compressed else ''}"
            with open_to_read(self._log.path) as source, replacing(path) as copy:
                shutil.copyfileobj(source, copy)
        return path

    def prune(self) -> None:
        for backup in self.newest_first()[self._count() :]:
            backup.path.unlink()

    def _count(self) -> int:
        count = self._env.environ.get(COUNT_VARIABLE, "").strip() or str(DEFAULT_COUNT)
        if not count.isdecimal() or int(count) < 1:
            raise Refusal(
                Code.BACKUP_FAILED,
                phrase("{name} is “{value}”.", name=COUNT_VARIABLE, value=count),
                phrase("Set it to a whole number from 1 up."),
            )
        return int(count)
