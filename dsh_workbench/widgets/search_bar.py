"""A line to type a search in, which then counts its matches."""

from bisect import bisect_left, bisect_right

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.message import Message
from textual.widgets import Input, Label

from dsh_workbench.ui.i18n import _


class SearchBar(Horizontal):
    DEFAULT_CLASSES = "prompt"
    DEFAULT_CSS = "SearchBar { display: none; }"

    class Submitted(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.query_text = ""
        self.matches: list[int] = []
        self._input, self._count = Input(compact=True), Label()

    def compose(self) -> ComposeResult:
        yield Label("/")
        yield self._input
        yield self._count

    def open(self) -> None:
        self.display = True
        self._input.placeholder = _("Search the context, then press Enter")
        self._input.focus()

    def close(self) -> None:
        self.display, self.query_text = False, ""
        self._input.clear()

    def set_matches(self, matches: list[int]) -> None:
        self.matches = matches
        self._count.update(_("no match") if self.query_text and not matches else "")

    def step(self, start: int, direction: int) -> int:
        """The match after `start`, before it, or for direction 0 at or after it. It wraps around."""
        index = bisect_right(self.matches, start) if direction > 0 else bisect_left(self.matches, start) + direction
        index %= len(self.matches)
        self._count.update(_("{n} of {total} · n next · N previous", n=index + 1, total=len(self.matches)))
        return self.matches[index]

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.query_text = event.value
        self.display = bool(event.value)
        self.post_message(self.Submitted())
