"""Which running DSH processes have the bridge loaded, and what it reports of them.

Each keeps a folder named by its pid, with its report and a file for each session that it has open.
"""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.base.files import load_record
from dsh_workbench.engines.dsh.home import FORMAT, Home, Log
from dsh_workbench.engines.dsh.names import encode_name

_CLOCK_SLACK_SECONDS = 5
REPORT_NAME = "~report.json"
"""No session id encodes to this name, so it cannot clash with a session's file."""


class Report(msgspec.Struct, frozen=True, rename="camel"):
    dsh: str | None = None
    """DSH's version, if DSH tells it."""
    format: int | None = None
    event_types: list[str] | None = None
    abilities: list[str] = []
    home: str | None = None
    """The home's path, as that DSH spells it."""
    plugin: str = ""
    """A hash of the `bridge.mjs` that it loaded."""
    python_error: str | None = None
    python_failed_at: float = 0


def live_bridges(home: Home) -> list[Path]:
    return [folder for folder in home.shared.bridges.glob("*") if _is_alive(folder)]


def live_reports(home: Home) -> list[Report]:
    """A bridge too old to write a report gives an empty one."""
    return [_load(folder / REPORT_NAME) for folder in live_bridges(home)]


def past_reports(home: Home) -> list[Report]:
    """One for each release of DSH that has ever loaded the bridge here, the latest first."""
    with suppress(OSError):
        paths = sorted(home.shared.past_reports.glob("*.json"), key=os.path.getmtime, reverse=True)
        return [_load(path) for path in paths]
    return []


def latest_report(home: Home) -> Report | None:
    """From a running DSH, or else from the last that ran with the bridge."""
    return next((report for report in (*live_reports(home), *past_reports(home)) if report.plugin), None)


def _load(path: Path) -> Report:
    with suppress(Refusal):
        report = load_record(path, Report) or Report()
        if report.format not in (None, FORMAT):  # the bridge's hooks work, but we write no other format
            return replace(report, abilities=[name for name in report.abilities if name != "requests"])
        return report
    return Report()


def is_bridged(log: Log) -> bool:
    """Whether a live bridge has the session open. Being installed is not enough."""
    return any((folder / encode_name(log.id)).exists() for folder in live_bridges(log.home))


def _is_alive(folder: Path) -> bool:
    import psutil  # 11 ms to import, and needed only where a bridge has run

    with suppress(psutil.Error, OSError, ValueError):
        process = psutil.Process(int(folder.name))
        # A killed DSH leaves its folder behind, and its pid can be used again.
        started_in_time = process.create_time() <= folder.stat().st_mtime + _CLOCK_SLACK_SECONDS
        return started_in_time and process.status() != psutil.STATUS_ZOMBIE
    return False
