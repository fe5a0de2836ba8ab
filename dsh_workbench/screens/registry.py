"""The screens behind a session's tabs."""

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.assembly.library import Library
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.screens.common.base import WorkbenchScreen
from dsh_workbench.screens.curation.screen import CurationScreen
from dsh_workbench.screens.strategies.assembly import AssemblyScreen
from dsh_workbench.screens.strategies.history import HistoryScreen
from dsh_workbench.screens.strategies.library import StrategiesScreen
from dsh_workbench.screens.strategies.positions import PositionsScreen


def screen_of_tab(env: Environment, open_session: OpenSession | None, tab: str) -> WorkbenchScreen[None]:
    if open_session is None:
        return StrategiesScreen(Library(env), None)
    if tab == "curate":
        return CurationScreen(open_session)
    library = open_session.strategy_draft.library  # refuses while the session cannot be read
    if open_session.session:
        open_session.strategy_draft.look_again(open_session.session)
    if tab == "interlude":
        from dsh_workbench.screens.interlude.screen import InterludeScreen  # its many models take 60 ms to build

        return InterludeScreen(open_session)
    if tab == "tavern":
        from dsh_workbench.screens.strategies.tavern import TavernScreen

        return TavernScreen(open_session)
    if tab == "positions":
        return PositionsScreen(open_session)
    if tab == "strategies":
        return StrategiesScreen(library, open_session)
    return AssemblyScreen(open_session) if tab == "assembly" else HistoryScreen(open_session)
