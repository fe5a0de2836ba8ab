"""What every screen has in common."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar, cast

from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen
from textual.worker import get_current_worker

from dsh_workbench.engines.refusal import Refusal
from dsh_workbench.widgets.bars import KeyBar

if TYPE_CHECKING:
    from dsh_workbench.app import WorkbenchApp

Result = TypeVar("Result")
Value = TypeVar("Value")


def stop_if_cancelled(_share: float = 0) -> None:
    """A progress callback that ends a worker thread once its screen has gone."""
    if get_current_worker().is_cancelled:
        raise asyncio.CancelledError


class WorkbenchScreen(Screen[Result]):
    ABOUT = ""
    """What the screen is for, at the top of its help."""
    BINDINGS = [Binding("tab", "app.focus_next", "next pane", show=False, tooltip="Move to the next pane")]

    is_writing = False

    @property
    def workbench(self) -> "WorkbenchApp":
        return cast("WorkbenchApp", self.app)

    def refresh_view(self) -> None:
        """Brings every widget up to date with the state behind it and with the language."""

    def poll(self) -> None:
        """Called every second or two while the screen is on top."""

    def redraw(self) -> None:
        self.refresh_view()
        for widget in self.query("Canvas, Bar"):
            widget.refresh()

    def on_screen_resume(self) -> None:
        self.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return None if self.is_writing else True

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """An action that is refused says why."""
        try:
            yield
        except Refusal as refusal:
            self.workbench.refuse(refusal)

    async def write(self, job: Callable[[], Value]) -> Value:
        """Runs a write off the event loop, with the screen's own keys off until it ends."""
        self.is_writing = True
        self.query_one(KeyBar).refresh()
        try:
            return await asyncio.to_thread(job)
        finally:
            self.is_writing = False
            self.query(KeyBar).refresh()

    def documented_keys(self) -> list[tuple[DOMNode, list[Binding]]]:
        """Each action that a key reaches now, with all of its keys."""
        actions: dict[tuple[DOMNode, str], list[Binding]] = {}
        for node, binding, _enabled, _tooltip in self.active_bindings.values():
            if binding.tooltip and type(node).__module__.startswith("dsh_workbench"):
                actions.setdefault((node, binding.action), []).append(binding)
        own = {binding.action for binding in Binding.make_bindings(self.BINDINGS)}
        own_first = sorted(actions.items(), key=lambda action: (action[0][0] is not self, action[0][1] not in own))
        return [(node, bindings) for (node, _action), bindings in own_first]
