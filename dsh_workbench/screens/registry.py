"""The screens behind a session's tabs."""

from dsh_workbench.engines.actions.open_session import Desk
from dsh_workbench.engines.assembly.library import Library
from dsh_workbench.engines.dsh.environment import Workbench
from dsh_workbench.screens.common.base import WorkbenchScreen
from dsh_workbench.screens.curation.screen import CurationScreen
from dsh_workbench.screens.strategies.assembly import AssemblyScreen
from dsh_workbench.screens.strategies.history import HistoryScreen
from dsh_workbench.screens.strategies.library import StrategiesScreen
from dsh_workbench.screens.strategies.positions import PositionsScreen


def screen_of_tab(bench: Workbench, desk: Desk | None, tab: str) -> WorkbenchScreen[None]:
    if desk is None:
        return StrategiesScreen(Library(bench), None)
    if tab == "curate":
        return CurationScreen(desk)
    library = desk.workshop.library  # refuses while the session cannot be read
    if desk.session:
        desk.workshop.look_again(desk.session)
    if tab == "interlude":
        from dsh_workbench.screens.interlude.screen import InterludeScreen  # its many models take 60 ms to build

        return InterludeScreen(desk)
    if tab == "tavern":
        from dsh_workbench.screens.strategies.tavern import TavernScreen

        return TavernScreen(desk)
    if tab == "positions":
        return PositionsScreen(desk)
    if tab == "strategies":
        return StrategiesScreen(library, desk)
    return AssemblyScreen(desk) if tab == "assembly" else HistoryScreen(desk)
