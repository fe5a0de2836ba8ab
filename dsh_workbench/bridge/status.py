"""The bridge's status in a home, and what the user should do about it."""

import time
from dataclasses import dataclass

import msgspec

from dsh_workbench.engines.base.errors import Phrase, phrase
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.dsh.lock import held_logs
from dsh_workbench.engines.dsh.presence import Report, is_bridged, live_bridges
from dsh_workbench.engines.dsh.processes import DshProcess, dsh_processes, family_of

_START_UP_SECONDS = 20
_CLOCK_SLACK_SECONDS = 1
_WITHOUT = {
    "records": phrase(
        "It takes no records from the bridge: changes stay queued while it runs, and apply to each request."
    ),
    "tools": phrase("It takes no tools from the bridge, so characters have none."),
    "wake-ups": phrase("It cannot open a session for the bridge, so closed sessions do not wake up."),
}


@dataclass(frozen=True)
class Status:
    installed: bool
    up_to_date: bool
    """Whether the installed plugin is this version's, and its Python works."""
    python_error: str | None
    reports: list[Report]
    """One from each DSH process that has the bridge."""
    last_report: Report | None
    """The report of the DSH that had the bridge most recently."""
    restart_needed: bool
    """Whether a running DSH started before this bridge was installed, and has not picked it up."""
    not_loaded: bool
    """Whether a running DSH started after the bridge was installed, and lacks it all the same."""
    queued: list[str]

    @property
    def running(self) -> int:
        return len(self.reports)

    @property
    def is_unable(self) -> bool:
        """Whether a running DSH has the bridge, but does not let it change requests."""
        return any(map(_is_unable, self.reports))

    @property
    def needs_attention(self) -> bool:
        return (
            not self.up_to_date or self.restart_needed or self.not_loaded or self.is_unable or bool(self.python_error)
        )

    def as_json(self) -> Json:
        names = ("installed", "up_to_date", "running", "restart_needed", "not_loaded", "python_error", "queued")
        dsh = [
            {"version": report.dsh, "running": bool(self.reports)}
            | {name: getattr(report, name) for name in ("format", "abilities", "event_types")}
            for report in self._described
        ]
        return {name: getattr(self, name) for name in names} | {"dsh": dsh}

    @property
    def advice(self) -> Phrase:
        if not self.installed:
            return phrase("The bridge is not installed, so strategies have no effect in DSH.")
        if self.python_error:
            return phrase(
                "The bridge's Python cannot import or run dsh-workbench ({error}), so a session with a strategy or "
                "queued change fails its turns. Install the bridge again.",
                error=self.python_error,
            )
        if not self.up_to_date:
            return phrase("The bridge is from another installation of dsh-workbench; install it again.")
        if self.not_loaded:
            return _NOT_LOADED
        if self.restart_needed:
            return phrase(
                "The bridge is installed. DSH is running without it, or with an earlier one, and must restart."
            )
        if self.is_unable:
            return phrase(
                "The bridge is loaded, but cannot change this DSH's requests, so a session with a strategy or queued "
                "change fails its turns. It needs DSH 0.2 or later, and a dsh-workbench as new."
            )
        if self.running:
            return phrase("The bridge is running in DSH; no restart is needed.")
        return phrase("The bridge is installed, and loads when DSH next starts.")

    @property
    def lines(self) -> list[Phrase]:
        """The advice, then what the bridge has reported of DSH."""
        lines = [self.advice]
        if self.not_loaded and self.advice != _NOT_LOADED:
            lines.append(_NOT_LOADED)
        for report in self._described:
            facts = {
                "version": report.dsh or "?",
                "types": len(report.event_types) if report.event_types else "?",
                "abilities": ", ".join(report.abilities) or "—",
            }
            if self.reports:
                lines.append(phrase("DSH {version}: {types} event types. Abilities: {abilities}.", **facts))
            else:
                lines.append(phrase("Last seen, DSH {version}: {types} event types. Abilities: {abilities}.", **facts))
            if not _is_unable(report):
                lines += [why for name, why in _WITHOUT.items() if name not in report.abilities]
            elif not self.reports:
                lines.append(phrase("The bridge could not change that DSH's requests. It needs DSH 0.2 or later."))
        return lines

    @property
    def _described(self) -> list[Report]:
        """The running DSHs' reports, or else the last one, without duplicates."""
        reports = self.reports or list(filter(None, [self.last_report]))
        alike = [msgspec.structs.replace(report, home=None) for report in reports if report.plugin]
        return [report for at, report in enumerate(alike) if report not in alike[:at]]


_NOT_LOADED = phrase(
    "A running DSH did not load the bridge, though it started with it installed, so strategies have no effect there. "
    "Its start-up warnings say why."
)


def _is_unable(report: Report) -> bool:
    return bool(report.plugin) and "requests" not in report.abilities


def without_bridge(home: Home) -> list[DshProcess]:
    """The DSH processes without the bridge. A bridged DSH's launchers and workers look like DSH, and are left out."""
    bridged = {pid for folder in live_bridges(home) for pid in family_of(int(folder.name))}
    return [process for process in dsh_processes(home) if process.home and process.pid not in bridged]


def why_absent(home: Home, installed_at: float) -> tuple[bool, bool]:
    """Whether a DSH without the bridge needs a restart, and whether one has failed to load it."""
    starts = [process.started for process in without_bridge(home)]
    holds_session = not all(map(is_bridged, held_logs(home.logs())))
    later = [start for start in starts if start > installed_at - _CLOCK_SLACK_SECONDS]
    has_failed = any(holds_session or start < time.time() - _START_UP_SECONDS for start in later)
    return len(later) < len(starts) or (holds_session and not starts), has_failed
