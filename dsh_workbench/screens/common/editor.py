"""Edits a text in place or in $EDITOR. Each keystroke goes to the draft, so leaving loses nothing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual import on
from textual.app import ComposeResult, SuspendNotSupported
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content
from textual.reactive import var
from textual.widgets import TextArea

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.terminal_text import Editable
from dsh_workbench.engines.curation.diff import word_diff
from dsh_workbench.screens.common.base import WorkbenchScreen
from dsh_workbench.ui import passages
from dsh_workbench.ui.external_editor import edit_externally
from dsh_workbench.ui.i18n import _
from dsh_workbench.ui.themes import MUTED
from dsh_workbench.widgets.bars import KeyBar, TitleBar, link
from dsh_workbench.widgets.reading_pane import ReadingPane

IN_PLACE_LIMIT = 200_000
"""The most characters that a text area can hold without lagging."""
_DIFF_DELAY = 0.1


class Part(NamedTuple):
    name: str
    original: str
    text: str


class EditorScreen(WorkbenchScreen[None]):
    ABOUT = (
        "Your edit is staged as you type, and written only when you review and apply. Attachments and call arguments "
        "stay as they are. Symbols such as ␛ stand for control characters, which are kept."
    )
    AUTO_FOCUS = "TextArea"
    DEFAULT_CSS = """
    EditorScreen {
        TextArea, TextArea:focus { background: $background; border: round $primary; }
        &.-narrow .split > TextArea { height: 2fr; }
    }
    """
    BINDINGS = [
        Binding("escape,ctrl+s", "done", "done", id="editor.done", priority=True, tooltip="Keep the edit and go back"),
        Binding(
            "tab",
            "part",
            "next part",
            id="editor.next-part",
            priority=True,
            tooltip="Switch between reasoning and text",
        ),
        Binding("ctrl+r", "revert", "revert", id="editor.revert", tooltip="Back to the text as it was"),
        Binding("ctrl+o", "externally", "$EDITOR", id="editor.editor", tooltip="Continue in $EDITOR"),
        Binding("f1", "app.help", "help", id="editor.help"),
    ]

    part_index = var(0, init=False, always_update=True)

    def __init__(
        self,
        title: str,
        parts: Sequence[Part],
        first: int,
        on_change: Callable[[Sequence[str]], None],
        externally: bool = False,
    ) -> None:
        super().__init__()
        self._heading, self._parts, self._on_change = title, parts, on_change
        self.set_reactive(EditorScreen.part_index, first)
        self._texts = [part.text for part in parts]
        self._starts_externally = externally
        self._editable = Editable("")
        self.area, self.pane = TextArea(), ReadingPane()
        self.pane.can_focus = False

    def compose(self) -> ComposeResult:
        yield TitleBar()
        yield Container(self.area, self.pane, classes="split")
        yield KeyBar()

    def on_mount(self) -> None:
        self._diff_timer = self.set_interval(_DIFF_DELAY, self._show_changes, pause=True)
        self._load()
        if self._starts_externally:
            self.call_after_refresh(self.action_externally, then_leave=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "part" or len(self._parts) > 1

    def refresh_view(self) -> None:
        tabs = [
            link(Content.styled(f" {part.name} ", "bold reverse" if i == self.part_index else ""), f"screen.part({i})")
            for i, part in enumerate(self._parts)
        ]
        self.area.border_title = Content("").join(tabs)
        self.query_one(TitleBar).show(_("Edit"), [self._heading], Content.styled(_("staged as you type"), MUTED))
        self.pane.set_title(_("Changes"))
        self._show_changes()

    @on(TextArea.Changed)
    def _typed(self) -> None:
        if not self.area.read_only:
            self._set_text(self._editable.restore(self.area.text))
            self._diff_timer.reset()

    def action_part(self, index: int | None = None) -> None:
        self._typed()
        self.part_index = (self.part_index + 1) % len(self._parts) if index is None else index

    def watch_part_index(self) -> None:
        self._load()

    def action_revert(self) -> None:
        self._set_text(self._parts[self.part_index].original)
        self._load()

    def action_externally(self, then_leave: bool = False) -> None:
        with self.showing_refusals():
            try:
                with self.app.suspend():
                    try:
                        edited: str | Refusal = edit_externally(self._texts[self.part_index], self.app.env.environ)
                    except Refusal as refusal:  # raised inside `suspend`, it would leave the terminal suspended
                        edited = refusal
            except SuspendNotSupported:
                edited = Refusal(Code.EDITOR_FAILED, phrase("This terminal cannot hand over to another editor."))
            if isinstance(edited, Refusal):
                raise edited
            self._set_text(edited)
            self._load()
        if then_leave:
            self.action_done()

    def action_done(self) -> None:
        self._typed()
        if any(not text.strip() and part.original for text, part in zip(self._texts, self._parts, strict=True)):
            self.app.refuse(
                Refusal(Code.EMPTY_TEXT, phrase("An empty text is not staged. To remove a message, drop it."))
            )
        self.dismiss()

    def _set_text(self, text: str) -> None:
        if text != self._texts[self.part_index]:
            self._texts[self.part_index] = text
            self._on_change(self._texts)

    def _load(self) -> None:
        text = self._texts[self.part_index]
        self.area.read_only = len(text) > IN_PLACE_LIMIT
        too_long = _("This text is too long to edit here. Press ctrl+o to open it in $EDITOR.")
        self._editable = Editable(too_long if self.area.read_only else text)
        with self.area.prevent(TextArea.Changed):
            self.area.load_text(self._editable.text)
        self.refresh_view()

    def _show_changes(self) -> None:
        self._diff_timer.pause()
        original, text = self._parts[self.part_index].original, self._texts[self.part_index]
        unchanged = [passages.line((_("No change yet."), "muted"))]
        self.pane.show(
            self.part_index, lambda: unchanged if text == original else passages.differences(word_diff(original, text))
        )
