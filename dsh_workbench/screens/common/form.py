"""A dialog of labelled fields, which stays open until what is in them is valid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.reactive import reactive
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Label, Static, TextArea

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.base.terminal_text import Editable, visible
from dsh_workbench.screens.common.choice import DIALOG_CSS
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.themes import MUTED

Result = TypeVar("Result")


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    value: Any = ""
    options: Sequence[tuple[str, Any]] = ()
    """Labels and values to choose from, in place of typing."""
    hint: str = ""
    multiline: bool = False
    group: str = ""
    """A heading above this field."""
    note: str = ""
    """Shown under the fields while this one has the focus."""


def switch(name: str, label: str, value: bool) -> Field:
    return Field(name, label, value, [(_("yes"), True), (_("no"), False)])


class Chooser(Widget, can_focus=True):
    """One of a few values, changed with the arrows, space or a click."""

    DEFAULT_CSS = "Chooser { height: 1; &:focus { background: $primary 28%; } }"
    BINDINGS = [Binding("right,l,space", "cycle(1)", show=False), Binding("left,h", "cycle(-1)", show=False)]

    index = reactive(0)

    def __init__(self, field: Field) -> None:
        super().__init__()
        self._options = field.options
        values = [value for _label, value in field.options]
        if field.value in values:
            self.index = values.index(field.value)

    @property
    def value(self) -> Any:
        return self._options[self.index][1]

    def render(self) -> Content:
        return Content.assemble(("‹ ", MUTED), visible(self._options[self.index][0]), (" ›", MUTED))

    def action_cycle(self, by: int) -> None:
        self.index = (self.index + by) % len(self._options)

    def on_click(self) -> None:
        self.action_cycle(1)


class FormScreen(ModalScreen[Result | None], Generic[Result]):
    """Calls `accept` with the values and dismisses with its result. A refusal is shown under the fields."""

    AUTO_FOCUS = "Input, TextArea, Chooser"
    DEFAULT_CSS = f"""
    FormScreen {{
        {DIALOG_CSS}
        & > Vertical {{ width: 84; }}
        VerticalScroll {{ height: auto; max-height: 70vh; }}
        Horizontal {{ height: auto; }}
        Label {{ color: $text-muted; padding-right: 2; }}
        Input, TextArea {{ width: 1fr; background: $background; }}
        Input:focus, TextArea:focus {{ background: $primary 18%; }}
        TextArea {{ height: auto; min-height: 2; max-height: 8; margin-bottom: 1; }}
        .group {{ color: $text-primary; text-style: bold; }}
        &.-noted VerticalScroll {{ max-height: 55vh; }}
        #note {{ color: $text-muted; margin-top: 1; height: 2; }}
        #about {{ margin-bottom: 1; }}
        #problem {{ color: $text-error; margin-top: 1; display: none; }}
    }}
    """
    BINDINGS = [
        Binding("escape", "cancel", show=False),
        Binding("enter,ctrl+s", "submit", show=False),
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]

    def __init__(self, title: str, fields: Sequence[Field], accept: Callable[..., Result], about: str = "") -> None:
        super().__init__()
        self._heading, self._fields, self._accept, self._about = title, fields, accept, about
        self._texts = {field.name: Editable("" if field.value is None else str(field.value)) for field in fields}
        self._editors = {field.name: self._editor(field) for field in fields}
        self._warned_of: list[str] | None = None
        self.set_class(any(field.note for field in fields), "-noted")

    def compose(self) -> ComposeResult:
        width = max(Content(field.label).cell_length for field in self._fields) + 2
        has_areas = any(field.multiline for field in self._fields)
        with Vertical() as dialog:
            dialog.border_title = Content(visible(self._heading))
            dialog.border_subtitle = _("tab next · ^s save · esc cancel") if has_areas else _("⏎ OK · esc cancel")
            if self._about:
                yield Static(Content(self._about), id="about")
            with VerticalScroll(can_focus=False):
                for field in self._fields:
                    if field.group:
                        yield Static(Content(field.group), classes="group")
                    label = Label(Content(field.label))
                    label.styles.width = width
                    yield Horizontal(label, self._editors[field.name])
            if self.has_class("-noted"):
                yield Static(id="note")
            yield Static(id="problem")

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        note = next((field.note for field in self._fields if self._editors[field.name] is event.widget), "")
        for place in self.query("#note").results(Static):
            place.update(Content(note))

    def action_cancel(self) -> None:
        """Prose is slow to type again, so losing it takes a second Escape."""
        written = [
            editor.text
            for name, editor in self._editors.items()
            if isinstance(editor, TextArea) and editor.text != self._texts[name].text
        ]
        if written and written != self._warned_of:
            self._warned_of = written
            self._show_problem(_("What you wrote is not saved. Esc again discards it; ^s saves it."))
        else:
            self.dismiss(None)

    def _show_problem(self, text: str) -> None:
        problem = self.query_one("#problem", Static)
        problem.update(Content(text))
        problem.display = True

    @on(Input.Submitted)
    def action_submit(self) -> None:
        try:
            result = self._accept(**{name: self._value(name) for name in self._editors})
        except Refusal as refusal:
            self._show_problem(localise(refusal))
        else:
            self.dismiss(result)

    def _editor(self, field: Field) -> Input | TextArea | Chooser:
        text = self._texts[field.name].text
        if field.options:
            return Chooser(field)
        if field.multiline:
            return TextArea(text, compact=True, placeholder=field.hint, highlight_cursor_line=False)
        return Input(text, placeholder=field.hint, compact=True)

    def _value(self, name: str) -> Any:
        editor = self._editors[name]
        if isinstance(editor, Chooser):
            return editor.value
        return self._texts[name].restore(editor.text if isinstance(editor, TextArea) else editor.value)
