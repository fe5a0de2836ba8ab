"""Reads dsh-prompt-assembler's files in a home. They are never written, as that plugin would erase outside edits."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.documents import Model, read_document
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.config import entry_config, is_installed, patch_files
from dsh_workbench.engines.dsh.home import Home

PLUGIN = "dsh-prompt-assembler"


class _Presets(BaseModel):
    presets: dict[str, Any] = {}
    selections: dict[str, Json | None] = {}


class _Policies(BaseModel):
    sessions: dict[str, Json] = {}


def _storage_folder(home: Home) -> str:
    for path in patch_files(home):
        config = entry_config(path, PLUGIN)
        folder = config.get("storageDir") if isinstance(config, dict) else None
        if isinstance(folder, str):
            return folder
    return PLUGIN


class AssemblerPlugin:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.folder = home.root / Path(_storage_folder(home)).expanduser()

    @property
    def is_installed(self) -> bool:
        return is_installed(self._home, PLUGIN)

    @property
    def has_library(self) -> bool:
        return (self.folder / "assembly-presets.json").exists()

    def presets(self) -> dict[str, Any]:
        return self._presets().presets

    def selections(self) -> dict[str, Json]:
        """Each session's strategy, with the policy that the plugin keeps beside it."""
        stored = self._presets().selections
        policies = self._read("history-policies.json", _Policies).sessions
        chosen: dict[str, Json | None] = {}
        for prefix in ("play:", "native:"):  # older keys, which a plain id overrides
            chosen |= {key.removeprefix(prefix): strategy for key, strategy in stored.items() if key.startswith(prefix)}
        chosen |= {key: strategy for key, strategy in stored.items() if not key.startswith(("play:", "native:"))}
        return {
            session_id: {"historyPolicy": policies.get(session_id, {}).get("policy"), **strategy}
            for session_id, strategy in chosen.items()
            if strategy
        }

    def require_inactive(self, session_id: str) -> None:
        if self.is_installed and (strategy := self.selections().get(session_id)):
            raise Refusal(
                Code.ASSEMBLER_ACTIVE,
                phrase(
                    "dsh-prompt-assembler runs its strategy “{name}” on this session.", name=str(strategy.get("name"))
                ),
                phrase("Turn that off in DSH, or uninstall the plugin, so that nothing is injected twice."),
            )

    def _presets(self) -> _Presets:
        return self._read("assembly-presets.json", _Presets)

    def _read(self, name: str, model: type[Model]) -> Model:
        path = self.folder / name
        way_out = phrase("That file is dsh-prompt-assembler's, and was left alone.")
        return read_document(path, model, Code.UNREADABLE, way_out) if path.exists() else model()
