"""The list of screens. Each is named by its import path, so that it is imported only when first shown."""

from importlib import import_module
from typing import Any, NamedTuple

from textual.binding import Binding
from textual.screen import Screen

from dsh_workbench.engines.base.errors import Phrase, phrase


class ScreenEntry(NamedTuple):
    name: str
    title: Phrase
    class_path: str
    """Relative to this package."""
    tab_key: Binding | None = None
    """Makes the screen a tab of the open session. A tab's class takes the `OpenSession` as its only argument."""
    part_of: str = ""
    """The tab that the title bar highlights while this screen is shown."""
    uses_strategy: bool = False
    """Whether the session's strategy is read again first, which is refused until the session has been read."""


SCREENS = (
    ScreenEntry("sessions", phrase("Sessions"), "sessions.list.SessionsScreen"),
    ScreenEntry("search", phrase("Search all sessions"), "sessions.search.SearchScreen"),
    ScreenEntry("doctor", phrase("Doctor"), "sessions.doctor.DoctorScreen"),
    ScreenEntry(
        "curate",
        phrase("Curate"),
        "curation.screen.CurationScreen",
        Binding("1", "tab('curate')", "curate", id="tabs.curate", show=False, tooltip="Go to Curate"),
    ),
    ScreenEntry("review", phrase("Review"), "curation.review.ReviewScreen"),
    ScreenEntry("changes", phrase("Changes"), "curation.changes.ChangesScreen"),
    ScreenEntry("usage", phrase("Pictures"), "curation.usage.UsageScreen"),
    ScreenEntry(
        "strategies",
        phrase("Strategies"),
        "strategies.library.StrategiesScreen",
        Binding("2", "tab('strategies')", "strategies", id="tabs.strategies", show=False, tooltip="Go to Strategies"),
        uses_strategy=True,
    ),
    ScreenEntry(
        "assembly",
        phrase("Assembly"),
        "strategies.assembly.AssemblyScreen",
        Binding("3", "tab('assembly')", "assembly", id="tabs.assembly", show=False, tooltip="Go to Assembly"),
        uses_strategy=True,
    ),
    ScreenEntry(
        "positions", phrase("Positions"), "strategies.positions.PositionsScreen", part_of="assembly", uses_strategy=True
    ),
    ScreenEntry(
        "tavern", phrase("Tavern resources"), "strategies.tavern.TavernScreen", part_of="assembly", uses_strategy=True
    ),
    ScreenEntry("past-requests", phrase("Past requests"), "strategies.past_requests.PastRequestsScreen"),
    ScreenEntry(
        "history",
        phrase("History"),
        "strategies.history.HistoryScreen",
        Binding("4", "tab('history')", "history", id="tabs.history", show=False, tooltip="Go to History"),
        uses_strategy=True,
    ),
    ScreenEntry(
        "interlude",
        phrase("Interlude"),
        "interlude.screen.InterludeScreen",
        Binding("5", "tab('interlude')", "interlude", id="tabs.interlude", show=False, tooltip="Go to Interlude"),
        uses_strategy=True,
    ),
    ScreenEntry("week", phrase("Week"), "interlude.week.WeekScreen"),
    ScreenEntry("qq", phrase("QQ"), "interlude.qq.QQScreen"),
)
TABS = [entry for entry in SCREENS if entry.tab_key]
TAB_KEYS = [entry.tab_key for entry in SCREENS if entry.tab_key]

_BY_NAME = {entry.name: entry for entry in SCREENS}
_BY_CLASS = {f"{__package__}.{entry.class_path}": entry for entry in SCREENS}


def entry_named(name: str) -> ScreenEntry:
    return _BY_NAME[name]


def entry_of(cls: type) -> ScreenEntry:
    return _BY_CLASS[f"{cls.__module__}.{cls.__name__}"]


def screen_class(name: str) -> type[Screen[Any]]:
    module, _dot, class_name = entry_named(name).class_path.rpartition(".")
    found: type[Screen[Any]] = getattr(import_module(f"{__package__}.{module}"), class_name)
    return found


def make_screen(name: str, *arguments: Any) -> Screen[Any]:
    """Imports the screen's class and calls it with `arguments`."""
    return screen_class(name)(*arguments)
