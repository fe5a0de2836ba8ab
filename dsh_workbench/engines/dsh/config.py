"""Reads DSH's configuration files. Nothing in them is ever evaluated."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from dsh_workbench.engines.base.files import retrying
from dsh_workbench.engines.dsh.home import Home

UNKNOWN = object()
"""Stands for a `!!js` expression, or a file that we cannot read."""


class _Loader(yaml.SafeLoader):
    pass


_Loader.add_multi_constructor("", lambda *_: UNKNOWN)


def patch_files(home: Home) -> list[Path]:
    """The home's patch file, then each profile's, whether it exists or not. Our own dot folder is not a profile."""
    folders = sorted(home.root.glob("profiles/*/"))
    profiles = [folder for folder in folders if folder.name != "node_modules" and not folder.name.startswith(".")]
    return [folder / "cordis.patch.yml" for folder in (home.root, *profiles)]


def is_switched_off(home: Home, entry_id: str) -> bool | None:
    """None when that cannot be told, or when profiles differ."""
    shared, *profiles = (_overrides(path, entry_id) for path in patch_files(home))
    answers = {_is_off(profile | shared) for profile in profiles or [{}]}
    return answers.pop() if len(answers) == 1 else None


def is_installed(home: Home, plugin: str) -> bool:
    """Whether a profile depends on the plugin or a patch loads it. Settings that it left behind do not count."""
    if is_switched_off(home, plugin):
        return False
    for manifest in home.root.glob("profiles/*/package.json"):
        with suppress(OSError):
            if plugin.encode() in manifest.read_bytes():
                return True
    for path in patch_files(home):
        for entry in _entries(read_yaml(path) or []):
            if entry is not UNKNOWN and "name" in entry and plugin in f"{entry.get('id')} {entry['name']}":
                return True
    return False


def is_log_upload_on(home: Home) -> bool | None:
    is_off = is_switched_off(home, "session-log-deepseek")
    return None if is_off is None else not is_off


def _is_off(entry: dict[str, Any]) -> bool | None:
    disabled, config = entry.get("disabled"), entry.get("config")
    enabled = config.get("enabled") if isinstance(config, dict) else config
    if disabled is True or enabled is False:
        return True
    if disabled in (None, False) and enabled in (None, True):
        return False
    return None


def _overrides(patch_file: Path, entry_id: str) -> dict[str, Any]:
    """DSH lets each patch replace whole keys of an entry: a later `config` leaves nothing of an earlier one."""
    overrides: dict[str, Any] = {}
    for entry in _entries(read_yaml(patch_file) or []):
        if entry is UNKNOWN:
            overrides |= {"disabled": UNKNOWN, "config": UNKNOWN}
        elif entry.get("id") == entry_id:
            overrides |= entry
    return overrides


def read_yaml(path: Path) -> Any:
    """None if there is no such file."""
    try:
        return yaml.load(retrying(path.read_bytes), _Loader)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, yaml.YAMLError, ValueError, RecursionError):
        return UNKNOWN


def entry_config(patch_file: Path, entry_id: str) -> Any:
    """The `config` that a patch file leaves one of DSH's entries with."""
    config = _overrides(patch_file, entry_id).get("config")
    return config if config is UNKNOWN or isinstance(config, dict) else {}


def _entries(patch: Any) -> Iterator[Any]:
    for entry in patch if isinstance(patch, list) else [UNKNOWN]:
        if not isinstance(entry, dict):
            yield UNKNOWN
        elif isinstance(inserted := entry.get("insert"), list):
            yield from (item for item in inserted if isinstance(item, dict))
        else:
            yield entry
