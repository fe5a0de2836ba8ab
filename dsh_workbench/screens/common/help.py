"""What the screen below is for, and every key that works on it."""

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen

from dsh_workbench.screens.common.base import WorkbenchScreen
from dsh_workbench.ui import passages
from dsh_workbench.ui.i18n import _, translate
from dsh_workbench.widgets.reading_pane import ReadingPane


class HelpScreen(ModalScreen[None]):
    DEFAULT_CSS = """
    HelpScreen {
        align: center middle;
        background: $background 70%;

        ReadingPane { width: 92; max-width: 100%; height: 90%; }
    }
    """
    BINDINGS = [Binding("escape,question_mark,q,f1", "dismiss", "close")]

    def __init__(self, screen: WorkbenchScreen[object]) -> None:
        super().__init__()
        self._about = screen.ABOUT
        self._keys = [
            (" ".join(dict.fromkeys(map(screen.app.get_key_display, bindings))), bindings[0].tooltip)
            for _node, bindings in screen.documented_keys()
        ]

    def compose(self) -> ComposeResult:
        yield ReadingPane()

    def on_mount(self) -> None:
        pane = self.query_one(ReadingPane)
        pane.set_title(_("Help"))
        pane.border_subtitle = _("↑↓ scroll · esc close")
        width = max(cell_len(keys) for keys, _tooltip in self._keys) + 2
        rows = [passages.line((keys.ljust(width), "prompt"), (translate(tooltip), "")) for keys, tooltip in self._keys]
        pane.show(self, lambda: [*passages.markdown(translate(self._about)), passages.GAP, *rows])
