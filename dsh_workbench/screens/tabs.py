"""The screens behind a session's tabs."""

from dsh_workbench.engines.assembly.library import Library
from dsh_workbench.engines.curation.desk import Desk
from dsh_workbench.engines.workbench import Workbench
from dsh_workbench.screens.assembly import AssemblyScreen
from dsh_workbench.screens.base import WorkbenchScreen
from dsh_workbench.screens.curation import CurationScreen
from dsh_workbench.screens.history import HistoryScreen
from dsh_workbench.screens.positions import PositionsScreen
from dsh_workbench.screens.strategies import StrategiesScreen


def screen_of_tab(bench: Workbench, desk: Desk | None, tab: str) -> WorkbenchScreen[None]:
    if desk is None:
        return StrategiesScreen(Library(bench), None)
    if tab == "curate":
        return CurationScreen(desk)
    library = desk.workshop.library  # refuses while the session cannot be read
    if desk.session:
        desk.workshop.look_again(desk.session)
    if tab == "interlude":
        from dsh_workbench.screens.interlude import InterludeScreen  # its many models take 60 ms to build

        return InterludeScreen(desk)
    if tab == "tavern":
        from dsh_workbench.screens.tavern import TavernScreen

        return TavernScreen(desk)
    if tab == "positions":
        return PositionsScreen(desk)
    if tab == "strategies":
        return StrategiesScreen(library, desk)
    return AssemblyScreen(desk) if tab == "assembly" else HistoryScreen(desk)
