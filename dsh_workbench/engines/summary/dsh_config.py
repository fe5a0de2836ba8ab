"""What DSH's own configuration says about its DeepSeek endpoint and keys. Nothing in it is ever evaluated."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from dotenv import dotenv_values

from dsh_workbench.engines.workbench import Workbench

DEFAULT_BASE = "https://api.deepseek.com/anthropic"
DEFAULT_KEY_NAME = "DEEPSEEK_API_KEY"
UNKNOWN = object()
"""Stands for a `!!js` expression, or a file that we cannot read."""


class _Loader(yaml.SafeLoader):
    pass


_Loader.add_multi_constructor("", lambda *_: UNKNOWN)


@dataclass(frozen=True)
class Route:
    base: str | None
    """None when DSH works it out in a way that we cannot follow."""
    key_name: str
    is_stated: bool
    """False for the default, which a variable in DSH's own environment could have overridden."""


def read_yaml(path: Path) -> Any:
    """None if there is no such file."""
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, yaml.YAMLError, ValueError, RecursionError):
        return UNKNOWN


def entry_config(patch_file: Path, entry_id: str) -> Any:
    """The merged `config` that a patch file gives one of DSH's entries."""
    merged: dict[str, Any] = {}
    for entry in _entries(read_yaml(patch_file) or []):
        if entry is UNKNOWN or (entry.get("id") == entry_id and entry.get("config") is UNKNOWN):
            return UNKNOWN
        if entry.get("id") == entry_id and isinstance(entry.get("config"), dict):
            merged |= entry["config"]
    return merged


def _entries(patch: Any) -> Iterator[Any]:
    for entry in patch if isinstance(patch, list) else [UNKNOWN]:
        if not isinstance(entry, dict):
            yield UNKNOWN
        elif isinstance(inserted := entry.get("insert"), list):
            yield from (item for item in inserted if isinstance(item, dict))
        else:
            yield entry


def deepseek_routes(bench: Workbench) -> list[Route]:
    """One route for each way that DSH may have run: a log does not record its profile."""
    root = bench.home.root
    shared = entry_config(root / "cordis.patch.yml", "llm-deepseek")
    folders = [folder for folder in sorted(root.glob("profiles/*/")) if folder.name != "node_modules"]
    profiles = [entry_config(folder / "cordis.patch.yml", "llm-deepseek") for folder in folders]
    configs = []
    for profile in profiles or [{}]:
        known = shared is not UNKNOWN and profile is not UNKNOWN
        configs += [shared | profile, profile | shared] if known else [{"baseURL": UNKNOWN}, shared, profile]
    return list(dict.fromkeys(_route(bench, config) for config in configs if config is not UNKNOWN))


def _route(bench: Workbench, config: dict[str, Any]) -> Route:
    base = config.get("baseURL") or bench.environ.get("DEEPSEEK_BASE_URL", "").strip()
    key_name = config.get("apiKeyEnv") or DEFAULT_KEY_NAME
    if not isinstance(base, str) or not isinstance(key_name, str):
        return Route(None, DEFAULT_KEY_NAME, False)
    return Route(base or DEFAULT_BASE, key_name, bool(base))


def find_key(bench: Workbench, name: str) -> str | None:
    """Looks where DSH looks, in its order."""
    return next((key.strip() for key in _keys(bench, name) if isinstance(key, str) and key.strip()), None)


def _keys(bench: Workbench, name: str) -> Iterator[object]:
    match read_yaml(bench.home.root / ".credentials.yaml"):
        case {"refs": dict(refs)}:
            yield refs.get(name)
    yield bench.environ.get(name)
    for folder in (bench.root or Path(), bench.home.root):
        with suppress(OSError, UnicodeError):
            yield dotenv_values(folder / ".env", interpolate=False, encoding="utf-8-sig").get(name)
