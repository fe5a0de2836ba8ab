"""The user's saved strategies: one file each, so two workbenches never write over each other's."""

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import msgspec

from dsh_workbench.engines.assembly.builtins import BUILTINS
from dsh_workbench.engines.base import file_lock
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.files import load_record, retrying, save_record
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.strategy.format import Strategy

_NUMBER = re.compile(r" \(\d+\)$")


@dataclass(frozen=True)
class Saved:
    id: str
    strategy: Strategy

    @property
    def is_builtin(self) -> bool:
        return self.id in BUILTINS


class _File(msgspec.Struct):
    strategy: Json


def stored_strategy(path: Path, stored: Json) -> Strategy:
    try:
        return Strategy.validated(**stored)
    except Refusal as refusal:
        cause = phrase("{path} cannot be read ({reason}).", path=str(path), reason=refusal.cause)
        raise Refusal(Code.UNREADABLE, cause, phrase("Correct the file, or move it away.")) from refusal


def _names(strategies: Iterable[Saved]) -> set[str]:
    return {saved.strategy.name.casefold() for saved in strategies}


def _content(strategy: Strategy) -> str:
    return strategy.changed(name="unnamed").revision


class Library:
    def __init__(self, env: Environment) -> None:
        self._env = env
        self.folder = env.data_folder / "strategies"

    def read(self) -> tuple[list[Saved], list[Refusal]]:
        """The built-ins, then the user's by name; and why any file could not be read."""
        own, problems = [], []
        for path in self.folder.glob("*.json"):
            try:
                if strategy := self._load(path):
                    own.append(Saved(path.stem, strategy))
            except Refusal as refusal:
                problems.append(refusal)
        own.sort(key=lambda saved: (saved.strategy.name.casefold(), saved.id))
        return [*(Saved(*builtin) for builtin in BUILTINS.items()), *own], problems

    def get(self, library_id: str | None) -> Saved | None:
        return next((saved for saved in self.read()[0] if saved.id == library_id), None)

    def find(self, name: str) -> Saved:
        for saved in self.read()[0]:
            if name.strip().casefold() in (saved.id, saved.strategy.name.casefold()):
                return saved
        cause = phrase("There is no strategy “{name}”.", name=name)
        raise Refusal(Code.NOT_FOUND, cause, phrase("`dsh-workbench strategy list` shows the names."))

    def add(self, strategy: Strategy) -> Saved:
        with self._locked():
            return self._write(self._env.new_id(), strategy)

    def adopt(self, strategy: Strategy) -> Saved:
        return self.adopt_all([strategy])[0]

    def adopt_all(self, strategies: Iterable[Strategy]) -> list[Saved]:
        """Adds each strategy, unless the library has the same one under its name or a numbered form of that name."""
        with self._locked():
            known = self.read()[0]
            taken = _names(known)
            exact = {(saved.strategy.name, _content(saved.strategy)): saved for saved in known}
            unnumbered = {(_NUMBER.sub("", name), content): saved for (name, content), saved in exact.items()}
            existing = unnumbered | exact
            adopted = []
            for strategy in strategies:
                name, content = strategy.name, _content(strategy)
                saved = existing.get((name, content)) or existing.get((name[:190], content))
                if saved is None:
                    saved = self._write(self._env.new_id(), strategy, taken)
                existing[name, content] = saved
                taken.add(saved.strategy.name.casefold())
                adopted.append(saved)
            return adopted

    def save(self, opened: Saved, strategy: Strategy) -> Saved:
        """Replaces `opened` with `strategy`. If `opened` is built in, or has changed on disk since, saves a copy."""
        with self._locked():
            is_unchanged = not opened.is_builtin and self.get(opened.id) == opened
            return self._write(opened.id if is_unchanged else self._env.new_id(), strategy)

    def require_own(self, saved: Saved) -> None:
        if saved.is_builtin or self.get(saved.id) is None:
            raise Refusal(Code.READ_ONLY, phrase("This strategy is read-only."), phrase("Copy it to make your own."))

    def delete(self, saved: Saved) -> None:
        self.require_own(saved)
        with self._locked():
            if self.get(saved.id) != saved:
                raise Refusal(
                    Code.STALE, phrase("Another workbench has just changed this strategy."), phrase("Look at it again.")
                )
            retrying((self.folder / f"{saved.id}.json").unlink)

    def _write(self, library_id: str, strategy: Strategy, taken: set[str] | None = None) -> Saved:
        taken = taken or _names(saved for saved in self.read()[0] if saved.id != library_id)
        names = (strategy.name if number == 1 else f"{strategy.name[:190]} ({number})" for number in count(1))
        named = strategy.changed(name=next(name for name in names if name.casefold() not in taken))
        save_record(self.folder / f"{library_id}.json", _File(named.as_json()))
        return Saved(library_id, named)

    def _load(self, path: Path) -> Strategy | None:
        stored = load_record(path, _File)
        return stored_strategy(path, stored.strategy) if stored else None

    def _locked(self) -> AbstractContextManager[None]:
        way_out = phrase("Free some space or fix the folder's permissions, then try again.")
        return file_lock.locked(self.folder, ".lock", way_out)
