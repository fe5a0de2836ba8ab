"""What the interlude screen and its week editor have in common: a character that may change on disk at any time."""

from collections.abc import Callable

from dsh_workbench.engines.curation.desk import Desk
from dsh_workbench.engines.interlude import store
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.refusal import Refusal
from dsh_workbench.screens.desk_screen import DeskScreen
from dsh_workbench.screens.interlude_forms import Forms


class CharacterScreen(DeskScreen[None]):
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self.loaded: Character | None = None
        self.problem: Refusal | None = None

    @property
    def character(self) -> Character:
        if self.loaded is None:
            raise self.problem or store.no_state()
        return self.loaded

    @property
    def forms(self) -> Forms:
        return Forms(self.desk.bench, self.draft.outline.session, self.character)

    def load(self) -> None:
        try:
            self.loaded, self.problem = store.load_character(self.draft.outline.session), None
        except Refusal as refusal:
            self.loaded, self.problem = None, refusal

    def change(self, change: Callable[[Character], object]) -> None:
        with self.explaining(), store.changing(self.desk.bench, self.draft.outline.session) as character:
            change(character)
        self.refresh_view()
