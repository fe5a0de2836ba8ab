"""What DSH's own configuration says about its DeepSeek endpoint and keys."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from dsh_workbench.engines.dsh.config import UNKNOWN, entry_config, patch_files, read_yaml
from dsh_workbench.engines.dsh.environment import Environment

DEFAULT_BASE = "https://api.deepseek.com/anthropic"
DEFAULT_KEY_NAME = "DEEPSEEK_API_KEY"


@dataclass(frozen=True)
class Route:
    base: str | None
    """The endpoint's base URL. None when DSH works it out in a way that we cannot follow."""
    key_name: str
    is_stated: bool
    """False for the default, which a variable in DSH's own environment could have overridden."""


def deepseek_routes(env: Environment) -> list[Route]:
    """One route for each way that DSH may have run: a log does not record its profile."""
    shared, *profiles = (entry_config(path, "llm-deepseek") for path in patch_files(env.home))
    configs = []
    for profile in profiles or [{}]:
        if shared is UNKNOWN or profile is UNKNOWN:
            configs += [{"baseURL": UNKNOWN}, shared, profile]
        else:
            configs += [shared | profile, profile | shared]
    return list(dict.fromkeys(_route(env, config) for config in configs if config is not UNKNOWN))


def _route(env: Environment, config: dict[str, Any]) -> Route:
    base = config.get("baseURL") or env.environ.get("DEEPSEEK_BASE_URL", "").strip()
    key_name = config.get("apiKeyEnv") or DEFAULT_KEY_NAME
    if not isinstance(base, str) or not isinstance(key_name, str):
        return Route(None, DEFAULT_KEY_NAME, False)
    return Route(base or DEFAULT_BASE, key_name, bool(base))


def find_key(env: Environment, name: str) -> str | None:
    """Looks where DSH looks, in its order."""
    return next((key.strip() for key in _keys(env, name) if isinstance(key, str) and key.strip()), None)


def _keys(env: Environment, name: str) -> Iterator[object]:
    match read_yaml(env.home.root / ".credentials.yaml"):
        case {"refs": dict(refs)}:
            yield refs.get(name)
    yield env.environ.get(name)
    for folder in (env.root or Path(), env.home.root):
        with suppress(OSError, UnicodeError):
            yield dotenv_values(folder / ".env", interpolate=False, encoding="utf-8-sig").get(name)
