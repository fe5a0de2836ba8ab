"""A question with a few answers, each on its own key."""

from collections.abc import Sequence
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from dsh_workbench.engines.base.terminal_text import visible
from dsh_workbench.ui.i18n import _
from dsh_workbench.ui.passages import wrapped

DIALOG_CSS = """
    align: center middle;
    background: $background 70%;

    & > Vertical {
        width: 72;
        max-width: 100%;
        height: auto;
        max-height: 100%;
        padding: 1 2;
        background: $surface;
        border: round $primary;
        border-title-style: bold;
        border-subtitle-color: $text-muted;
    }
"""


class Answer(NamedTuple):
    key: str
    label: str


class ChoiceScreen(ModalScreen[str | None]):
    """Dismisses with the answer's key, or None."""

    AUTO_FOCUS = "OptionList"
    DEFAULT_CSS = f"""
    ChoiceScreen {{
        {DIALOG_CSS}
        VerticalScroll {{ height: auto; max-height: 11; margin-bottom: 1; }}
        OptionList, OptionList:focus {{ background: $surface; background-tint: transparent; }}
    }}
    """
    BINDINGS = [
        Binding("escape", "dismiss", "cancel"),
        Binding("j", "move(1)", "down"),
        Binding("k", "move(-1)", "up"),
    ]

    def __init__(self, title: str, question: str, answers: Sequence[Answer]) -> None:
        super().__init__()
        self._heading, self.question, self._answers = title, question, answers

    def compose(self) -> ComposeResult:
        with Vertical() as dialog:
            dialog.border_title = Content(visible(self._heading))
            dialog.border_subtitle = _("esc cancel")
            with VerticalScroll():
                yield Static(Content(wrapped(self.question, min(self.app.size.width, 72) - 7, self.app.console)))
            labels = [(Content.assemble((f" {key}  ", "bold"), visible(label)), key) for key, label in self._answers]
            yield OptionList(*(Option(label, key) for label, key in labels), compact=True)

    def on_key(self, event: events.Key) -> None:
        if any(event.character == answer.key for answer in self._answers):
            event.stop()
            self.dismiss(event.character)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_id)

    def action_move(self, rows: int) -> None:
        options = self.query_one(OptionList)
        options.highlighted = ((options.highlighted or 0) + rows) % options.option_count
