"""What every screen has in common."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from textual.binding import Binding
from textual.dom import DOMNode
from textual.reactive import var
from textual.screen import Screen
from textual.widget import Widget
from textual.worker import get_current_worker

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.screens.common.choice import Answer, ChoiceScreen
from dsh_workbench.screens.registry import entry_of
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.keymap import Rebindable
from dsh_workbench.widgets.bars import KeyBar, TitleBar
from dsh_workbench.widgets.reading_pane import ReadingPane

if TYPE_CHECKING:
    from dsh_workbench.app import WorkbenchApp

WIDE = 110
"""The terminal width, in columns, from which panes are shown side by side."""

Result = TypeVar("Result")
Value = TypeVar("Value")


def stop_if_cancelled(_share: float = 0) -> None:
    """A progress callback that ends a worker thread once its screen has gone."""
    if get_current_worker().is_cancelled:
        raise asyncio.CancelledError


class WorkbenchScreen(Rebindable, Screen[Result]):
    ABOUT = ""
    """What the screen is for, at the top of its help."""
    BINDINGS = [
        Binding("tab", "app.focus_next", "next pane", id="app.next-pane", show=False, tooltip="Move to the next pane")
    ]

    is_writing = var(False, init=False)

    app: "WorkbenchApp"

    @property
    def heading(self) -> str:
        """The screen's title from the registry, translated."""
        return localise(entry_of(type(self)).title)

    def watch_is_writing(self) -> None:
        self.query(KeyBar).refresh()

    def refresh_view(self) -> None:
        """Updates the widgets from the engines' state, which is not reactive, and in the current language."""

    def poll(self) -> None:
        """Called every second or two while the screen is on top."""

    def redraw(self) -> None:
        self.refresh_view()
        for widget in self.query("Canvas, Bar"):
            widget.refresh()

    def on_screen_resume(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        if self.is_active:
            self.refresh_view()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return None if self.is_writing else True

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """Shows a `Refusal` raised in the block as a warning."""
        try:
            yield
        except Refusal as refusal:
            self.app.refuse(refusal)

    async def write(self, job: Callable[[], Value]) -> Value:
        """Runs a write off the event loop, with the screen's own keys off until it ends."""
        self.is_writing = True
        try:
            return await asyncio.to_thread(job)
        finally:
            self.is_writing = False

    async def confirm(self, title: str, question: str, yes: str) -> bool:
        """Asks a yes-or-no question, from a worker. "No" comes first, so that Enter alone declines."""
        answers = [Answer("n", _("No, leave it")), Answer("y", yes)]
        return await self.app.push_screen_wait(ChoiceScreen(title, question, answers)) == "y"

    def documented_keys(self) -> list[tuple[DOMNode, list[Binding]]]:
        """Each available action with all of its keys, the screen's own actions first."""
        actions: dict[tuple[DOMNode, str], list[Binding]] = {}
        for node, binding, _enabled, _tooltip in self.active_bindings.values():
            if binding.tooltip and type(node).__module__.startswith("dsh_workbench"):
                actions.setdefault((node, binding.action), []).append(binding)
        own = {binding.action for binding in Binding.make_bindings(self.BINDINGS)}

        def own_first(reached: tuple[DOMNode, str]) -> tuple[bool, bool]:
            node, action = reached
            return node is not self, action not in own

        return [(node, actions[node, action]) for node, action in sorted(actions, key=own_first)]


class SplitScreen(WorkbenchScreen[Result]):
    """A list or two, and a pane that reads the current row."""

    BINDINGS = [
        Binding(
            "z",
            "zoom",
            "zoom",
            id="pane.zoom",
            show=False,
            tooltip="Give the reading pane the whole screen, or take it back",
        ),
        Binding(
            "ctrl+f", "scroll_pane(1)", "read on", id="pane.read-on", show=False, tooltip="Scroll the reading pane down"
        ),
        Binding(
            "ctrl+b",
            "scroll_pane(-1)",
            "read back",
            id="pane.read-back",
            show=False,
            tooltip="Scroll the reading pane up",
        ),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.title_bar, self.pane = TitleBar(), ReadingPane()
        self._zoomed_from: Widget | None = None

    def action_zoom(self) -> None:
        split = self.query_one(".split")
        if split.has_class("-zoomed"):
            self.leave_pane()
        else:
            self._zoomed_from = None if self.pane.has_focus else self.focused
            split.add_class("-zoomed")
            self.set_focus(self.pane)

    def action_scroll_pane(self, pages: int) -> None:
        self.pane.scroll_relative(y=pages * max(self.pane.size.height - 1, 1), animate=False)

    def action_back(self) -> None:
        if not self.leave_pane():
            self.leave_screen()

    def leave_screen(self) -> None:
        """What `action_back` does once the list has the focus."""
        self.dismiss()

    def leave_pane(self) -> bool:
        """Ends any zoom and focuses the list. Returns whether the focus was elsewhere."""
        split = self.query_one(".split").remove_class("-zoomed")
        target = self._zoomed_from or split.children[0]
        self._zoomed_from = None
        was_elsewhere = not target.has_focus
        self.set_focus(target)
        return was_elsewhere
