"""Which running DSH processes have the bridge loaded. Each keeps a folder named by its pid, with a file a session."""

from contextlib import suppress
from pathlib import Path

from dsh_workbench.engines.log.home import Home, Log, encode_name

_CLOCK_SLACK_SECONDS = 5


def live_bridges(home: Home) -> list[Path]:
    return [folder for folder in home.shared.glob("bridges/*") if _is_alive(folder)]


def is_bridged(log: Log) -> bool:
    """Whether a live bridge has the session open. Being installed is not enough."""
    return any((folder / encode_name(log.id)).exists() for folder in live_bridges(log.home))


def _is_alive(folder: Path) -> bool:
    import psutil

    with suppress(psutil.Error, OSError, ValueError):
        process = psutil.Process(int(folder.name))
        # A killed DSH leaves its folder behind, and its pid can be used again.
        started_in_time = process.create_time() <= folder.stat().st_mtime + _CLOCK_SLACK_SECONDS
        return started_in_time and process.status() != psutil.STATUS_ZOMBIE
    return False
