"""Choices made in the app, remembered between runs."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.base.files import load_record, save_record
from dsh_workbench.engines.dsh.environment import Environment


class Preferences(msgspec.Struct, frozen=True, rename="camel"):
    language: str | None = None
    theme: str | None = None
    approved_hosts: tuple[str, ...] = ()
    """Where the user has agreed to send text for summaries."""


def _path(env: Environment) -> Path:
    return env.config_folder / "preferences.json"


def load_preferences(env: Environment) -> Preferences:
    with suppress(Refusal):  # the defaults are safe; `remember` reports the file
        return load_record(_path(env), Preferences) or Preferences()
    return Preferences()


def remember(env: Environment, **choices: Any) -> None:
    stored = load_record(_path(env), Preferences) or Preferences()
    save_record(_path(env), msgspec.structs.replace(stored, **choices))
