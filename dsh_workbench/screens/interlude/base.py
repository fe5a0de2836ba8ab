"""The base of the screens that show a character. DSH may change the character on disk at any time."""

from collections.abc import Callable

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.interlude import store
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.screens.common.session_screen import SessionScreen
from dsh_workbench.screens.interlude.forms import Forms
from dsh_workbench.ui.i18n import _


class CharacterScreen(SessionScreen[None]):
    def __init__(self, open_session: OpenSession) -> None:
        super().__init__(open_session)
        self.loaded: Character | None = None
        self.problem: Refusal | None = None

    @property
    def character(self) -> Character:
        if self.loaded is None:
            raise self.problem or store.no_state()
        return self.loaded

    @property
    def moment(self) -> int:
        return self.open_session.env.now()

    @property
    def forms(self) -> Forms:
        return Forms(self.open_session.env, self.session, self.character, self.moment)

    def load(self) -> None:
        try:
            with store.naming_backups(self.open_session.env, self.session):
                self.loaded, self.problem = store.load_character(self.session), None
        except Refusal as refusal:
            self.loaded, self.problem = None, refusal

    def change(self, change: Callable[[Character], object], done: str = "") -> None:
        with self.showing_refusals():
            with store.changing(self.open_session.env, self.session) as character:
                change(character)
            if done:
                self.app.inform(done)
        self.refresh_view()

    async def confirm_deletion(self, what: str) -> bool:
        return await self.confirm(_("Delete it?"), what, _("Yes, delete it"))
