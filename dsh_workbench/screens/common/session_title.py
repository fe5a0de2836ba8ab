"""The title bar of an open session: its name, its state and the tabs."""

from textual.content import Content

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.screens.registry import TABS, ScreenEntry
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.themes import MUTED
from dsh_workbench.widgets.bars import link

_CURRENT = "bold $text-primary reverse"


def session_title(open_session: OpenSession, shown: ScreenEntry, is_wide: bool) -> tuple[str, list[str], Content]:
    """The arguments of `TitleBar.show`. A screen outside the tabs has its own title in their place."""
    session = open_session.session
    title = (session and session.title) or open_session.log.id
    facts = [session.config.model] if session else []
    if shown.tab_key or shown.part_of:
        current = shown.part_of or shown.name
        labels = [_tab(number, tab, tab.name == current, is_wide) for number, tab in enumerate(TABS, 1)]
    else:
        labels = [Content.styled(f" {localise(shown.title)} ", _CURRENT)]
    return title, facts, Content.assemble(_state(open_session), "  ", *labels)


def _tab(number: int, tab: ScreenEntry, is_current: bool, is_wide: bool) -> Content:
    title = localise(tab.title)
    if not (is_wide or is_current) and len(title) > 2:
        title = title[0]
    label = Content.styled(f" {number} {title} ", _CURRENT if is_current else MUTED)
    return link(label, f"screen.tab({tab.name!r})")


def _state(open_session: OpenSession) -> tuple[str, str]:
    session, problem = open_session.session, open_session.problem
    if problem and problem.code == Code.NEW_FORMAT:
        return _("newer"), "$text-warning"
    if problem and problem.code == Code.UNREADABLE:
        return _("unreadable"), "$text-error"
    if problem or (session and session.problems and not open_session.held):
        return _("damaged"), "$text-error"
    if open_session.is_archived:
        return _("archived"), "$text-warning"
    if open_session.held and open_session.bridged:
        return _("live in DSH"), "$text-success"
    if open_session.held:
        return _("held by DSH"), "$text-warning"
    return _("free"), MUTED
