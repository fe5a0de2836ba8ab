"""dsh-hds-interlude itself: whether it is installed, and how it is configured."""

from pathlib import Path
from typing import Any

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.config import UNKNOWN, entry_config, is_installed, patch_files, read_yaml
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.dsh.lock import held_logs
from dsh_workbench.engines.dsh.presence import live_bridges

PLUGIN = "hds-interlude"


def owns_state(home: Home) -> bool:
    return is_installed(home, PLUGIN)


def configuration_files(home: Home) -> list[Path]:
    return [*patch_files(home), home.root / "settings.yaml", *home.root.glob("profiles/*/package.json")]


def configuration(home: Home) -> Json:
    shared, *profiles = (entry_config(path, PLUGIN) for path in patch_files(home))
    layers = [shared] if shared and shared is not UNKNOWN else profiles  # DSH applies the home's patch last, whole
    if isinstance(settings := read_yaml(home.root / "settings.yaml"), dict):
        layers.append(settings.get(PLUGIN))
    return merged(*layers)


def merged(*layers: Any) -> Json:
    """Later layers win, key by key. What is blank or a `!!js` expression leaves the earlier value."""
    result: Json = {}
    for layer in layers:
        if not isinstance(layer, dict):
            continue
        for key, value in layer.items():
            if value is not None and value is not UNKNOWN:
                result[str(key)] = merged(result.get(key), value) if isinstance(value, dict) else value
    return result


def is_dsh_running(home: Home) -> bool:
    """While DSH runs, the plugin can overwrite any state file, from its cache or during its scan."""
    from dsh_workbench.engines.dsh.processes import dsh_processes  # psutil takes 6 ms to import

    return bool(live_bridges(home) or held_logs(home.logs()) or any(dsh_processes(home)))
