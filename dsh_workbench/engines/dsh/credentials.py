"""What DSH's own configuration says about its DeepSeek endpoint and keys."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from dsh_workbench.engines.dsh.config import UNKNOWN, entry_config, patch_files, read_yaml
from dsh_workbench.engines.dsh.environment import Workbench

DEFAULT_BASE = "https://api.deepseek.com/anthropic"
DEFAULT_KEY_NAME = "DEEPSEEK_API_KEY"


@dataclass(frozen=True)
class Route:
    base: str | None
    """None when DSH works it out in a way that we cannot follow."""
    key_name: str
    is_stated: bool
    """False for the default, which a variable in DSH's own environment could have overridden."""


def deepseek_routes(bench: Workbench) -> list[Route]:
    """One route for each way that DSH may have run: a log does not record its profile."""
    shared, *profiles = (entry_config(path, "llm-deepseek") for path in patch_files(bench.home))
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
