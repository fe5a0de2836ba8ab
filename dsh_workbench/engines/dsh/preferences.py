"""Choices made in the app, remembered between runs."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.base.files import load_record, save_record
from dsh_workbench.engines.dsh.environment import Workbench


class Preferences(msgspec.Struct, frozen=True, rename="camel"):
    language: str | None = None
    theme: str | None = None
    approved_hosts: tuple[str, ...] = ()
    """Where the user has agreed to send text for summaries."""


def _path(bench: Workbench) -> Path:
    return bench.config_folder / "preferences.json"


def load_preferences(bench: Workbench) -> Preferences:
    with suppress(Refusal):  # the defaults are safe; `remember` reports the file
        return load_record(_path(bench), Preferences) or Preferences()
    return Preferences()


def remember(bench: Workbench, **choices: Any) -> None:
    stored = load_record(_path(bench), Preferences) or Preferences()
    save_record(_path(bench), msgspec.structs.replace(stored, **choices))
