"""A list with a cursor that draws only the rows in view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.reactive import reactive, var
from textual.strip import Strip

from dsh_workbench.widgets.canvas import Canvas, fit

Row = TypeVar("Row")


class Cell(NamedTuple):
    text: str
    style: str = ""
    width: int | None = None
    """None takes the text's own width; cells of width 0 share the remaining space."""
    right: bool = False


def lay_out(cells: Sequence[Cell], width: int) -> list[tuple[str, str]]:
    widths = [cell_len(cell.text) if cell.width is None else cell.width for cell in cells]
    flexible = [index for index, cell in enumerate(cells) if cell.width == 0]
    spare = max(width - sum(widths), 0)
    for done, index in enumerate(reversed(flexible)):
        widths[index] = spare // (len(flexible) - done)
        spare -= widths[index]
    return [(_aligned(cell, cell_width), cell.style) for cell, cell_width in zip(cells, widths, strict=True)]


def _aligned(cell: Cell, width: int) -> str:
    padding = " " * (width - cell_len(cell.text)) if cell.right else ""
    return fit(padding + cell.text, width)


class LineList(Canvas, Generic[Row], inherit_bindings=False):
    BINDINGS = [
        Binding("down,j", "move(1)", "down", id="list.down", show=False, tooltip="Next row"),
        Binding("up,k", "move(-1)", "up", id="list.up", show=False, tooltip="Previous row"),
        Binding("pagedown,ctrl+d", "page(1)", "page down", id="list.page-down", show=False, tooltip="Down a page"),
        Binding("pageup,ctrl+u", "page(-1)", "page up", id="list.page-up", show=False, tooltip="Up a page"),
        Binding("home,g", "jump(0)", "top", id="list.top", show=False, tooltip="To the top"),
        Binding("end,G", "jump(-1)", "bottom", id="list.bottom", show=False, tooltip="To the bottom"),
    ]

    cursor = var(0, init=False, always_update=True)
    """Setting it always posts `Moved`, because the same index may now hold another row."""
    anchor_row: reactive[int | None] = reactive(None)
    """The other end of a range selection."""
    placeholder = reactive("")
    """Shown when there are no rows."""

    @dataclass
    class Moved(Message):
        """The cursor is on another row."""

        control_list: "LineList[Any]"

    @dataclass
    class Activated(Message):
        """A row was double-clicked."""

        control_list: "LineList[Any]"

    def __init__(
        self,
        cells: Callable[[Row], Sequence[Cell]],
        heading: Callable[[], Sequence[Cell]] | None = None,
        id: str | None = None,
    ) -> None:
        super().__init__(id=id)
        self._cells, self._heading = cells, heading
        self._pinned = 1 if heading else 0
        self.rows: Sequence[Row] = ()

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def selection_rows(self) -> range:
        other = self.cursor if self.anchor_row is None else self.anchor_row
        return range(min(self.cursor, other), min(max(self.cursor, other) + 1, len(self.rows)))

    def set_rows(self, rows: Sequence[Row], cursor: int | None = None) -> None:
        self.rows = rows
        self.virtual_size = Size(0, len(rows) + self._pinned)
        self.move_to(self.cursor if cursor is None else cursor)
        self.call_after_refresh(self._reveal)  # the scroll range is updated only at the next layout
        self.refresh()

    def move_to(self, index: int) -> None:
        self.cursor = index

    def validate_cursor(self, index: int) -> int:
        return max(0, min(index, len(self.rows) - 1))

    def watch_cursor(self, previous: int, cursor: int) -> None:
        self._reveal()
        if self.anchor_row is None:
            self.refresh_line(previous + self._pinned)
            self.refresh_line(cursor + self._pinned)
        else:
            self.refresh()
        self.post_message(self.Moved(self))

    def action_move(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.scrollable_content_region.height - 1, 1))

    def action_jump(self, index: int) -> None:
        self.move_to(index % max(len(self.rows), 1))

    def on_resize(self) -> None:
        self._reveal()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y >= self._pinned:
            index = offset.y - self._pinned + self.scroll_offset.y
            if index < len(self.rows):
                self.move_to(index)
                if event.chain == 2:
                    self.post_message(self.Activated(self))

    def render_line(self, y: int) -> Strip:
        width = self.scrollable_content_region.width
        index = y - self._pinned + self.scroll_offset.y
        if not self.rows:
            lines = Text(self.placeholder).wrap(self.app.console, max(width - 4, 2))
            if 0 < y <= len(lines):
                return self._strip([Cell(f"  {lines[y - 1].plain}", "muted", 0)], width)
            return self.blank(width)
        if self._heading and y == 0:
            return self._strip([Cell(" "), *self._heading()], width)
        if index >= len(self.rows):
            return self.blank(width)
        # The gutter mark shows the cursor and the range where there is no colour.
        mark, background = (" ", "")
        if index in self.selection_rows:
            mark, background = ("▌", "cursor") if index == self.cursor else ("│", "selected")
        return self._strip([Cell(mark, "prompt"), *self._cells(self.rows[index])], width, background)

    def _strip(self, cells: Sequence[Cell], width: int, background: str = "") -> Strip:
        base = self.base_style + self.style_named(background)
        segments = [Segment(text, base + self.style_named(style)) for text, style in lay_out(cells, width)]
        return Strip(segments).adjust_cell_length(width, base)

    def _reveal(self) -> None:
        self.scroll_to_region(Region(0, self.cursor, 1, 1 + self._pinned), animate=False, force=True, immediate=True)
