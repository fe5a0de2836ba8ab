"""A scrolling pane for text of any length."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, islice

from rich.cells import cell_len
from rich.segment import Segment
from rich.theme import Theme
from textual.binding import Binding
from textual.geometry import Size
from textual.strip import Strip

from dsh_workbench.engines.messages.describe import search_pattern
from dsh_workbench.ui.passages import SOFT_BREAK, Passage, Styles
from dsh_workbench.widgets.canvas import Canvas

_AHEAD = 1000
"""How many passages are loaded at a time. A whole context can have 200,000."""
_MARKDOWN_STYLES = {
    "code": "tool",
    "block_quote": "muted",
    "hr": "muted",
    "item.bullet": "muted",
    "item.number": "muted",
    "table.border": "muted",
    "table.header": "strong",
    **{f"h{level}": "prompt" for level in range(1, 7)},
}


class ReadingPane(Canvas, inherit_bindings=False):
    """Lays out a passage when it first scrolls into view. Until then its height is an estimate."""

    DEFAULT_CSS = "ReadingPane { padding-left: 1; }"
    BINDINGS = [
        Binding("down,j", "scroll_down", "down", id="reading-pane.down", show=False, tooltip="Scroll down"),
        Binding("up,k", "scroll_up", "up", id="reading-pane.up", show=False, tooltip="Scroll up"),
        Binding(
            "pagedown,ctrl+d", "page_down", "page down", id="reading-pane.page-down", show=False, tooltip="Down a page"
        ),
        Binding("pageup,ctrl+u", "page_up", "page up", id="reading-pane.page-up", show=False, tooltip="Up a page"),
        Binding("home,g", "scroll_home", "top", id="reading-pane.top", show=False, tooltip="To the top"),
        Binding("end,G", "to_end", "bottom", id="reading-pane.bottom", show=False, tooltip="To the bottom"),
    ]

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.passages: list[Passage] = []
        self._rest: Iterator[Passage] = iter(())
        self._query = ""
        self._subject: object = None
        self._pending: tuple[object, Callable[[], Iterable[Passage]], str] | None = None
        self._laid_out: dict[int, list[Strip]] = {}
        self._heights: list[int] = []
        self._tops = [0]
        self._width = 0

    @property
    def text(self) -> str:
        return "\n".join(passage.text for passage in self.passages)

    def show(self, subject: object, passages: Callable[[], Iterable[Passage]], query: str = "") -> None:
        """Shows the passages after the next paint, so that a moving cursor never waits for them.

        The scroll position holds while `subject` stays the same; otherwise it goes to the first match of `query`.
        """
        if self._pending is None:
            self.call_after_refresh(self._show_pending)
        self._pending = subject, passages, query

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._reset_layout())

    def on_resize(self) -> None:
        if self.scrollable_content_region.width != self._width:
            self._reset_layout()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if new_value + 2 * self.size.height > self._tops[-1]:
            self._load_more(_AHEAD)

    def action_to_end(self) -> None:
        self._load_more(None)
        height = 0
        for index in reversed(range(len(self.passages))):
            height += len(self._strips(index))
            if height > self.size.height:
                break
        self._scroll_to_line(self._tops[-1])

    def render_line(self, y: int) -> Strip:
        return self._highlighted(self._line(y + self.scroll_offset.y))

    def _line(self, y: int) -> Strip:
        while y < self._tops[-1] and self._width:
            index = bisect_right(self._tops, y) - 1
            strips = self._strips(index)
            if y < self._tops[index + 1]:
                return strips[y - self._tops[index]]
        return self.blank(self._width)

    def _show_pending(self) -> None:
        if self._pending is None:
            return
        subject, passages, query = self._pending
        is_new = (subject, query) != (self._subject, self._query)
        if query:
            count = None  # the first match may be anywhere
        elif is_new:
            count = _AHEAD
        else:
            count = max(len(self.passages), _AHEAD)
        self._pending = None
        self._subject, self._query = subject, query
        self._rest = iter(passages())
        self.passages = list(islice(self._rest, count))
        self._reset_layout()
        top = max(self._first_match() - 2, 0) if is_new else self.scroll_offset.y
        for y in range(top, top + self.size.height):  # lay these out now, so that one paint is enough
            self._line(y)
        if top != self.scroll_offset.y:
            self._scroll_to_line(top)

    def _reset_layout(self) -> None:
        self._width = self.scrollable_content_region.width
        self._laid_out, self._heights = {}, []
        self._load_more(0)
        self.refresh()

    def _load_more(self, count: int | None) -> None:
        self.passages += islice(self._rest, count)
        texts = (passage.text for passage in self.passages[len(self._heights) :])
        self._heights += [max(text.count("\n"), len(text) // max(self._width, 1)) + 1 for text in texts]
        self._measure()

    def _measure(self) -> None:
        self._tops = [0, *accumulate(self._heights)]
        self.virtual_size = Size(0, self._tops[-1])

    def _scroll_to_line(self, y: int) -> None:
        self.scroll_to(y=y, animate=False, force=True, immediate=y == 0)

    def _strips(self, index: int) -> list[Strip]:
        if index not in self._laid_out:
            passage, console = self.passages[index], self.app.console
            code_theme = "ansi_dark" if self.app.current_theme.dark else "ansi_light"
            styles = Styles(self.style_named, None if self.app.no_color else code_theme)
            with console.use_theme(self._markdown_theme()):
                options = console.options.update(width=max(self._width, 2), height=None)
                lines = console.render_lines(passage.draw(passage.text, styles), options)
            base = self.base_style
            styled = [
                Strip(Segment(text.replace(SOFT_BREAK, ""), base + style) for text, style, _ in row) for row in lines
            ]
            self._laid_out[index] = styled or [self.blank(self._width)]
            if self._heights[index] != len(self._laid_out[index]):
                self._heights[index] = len(self._laid_out[index])
                self._measure()
        return self._laid_out[index]

    def _markdown_theme(self) -> Theme:
        styles = {f"markdown.{element}": self.style_named(name) for element, name in _MARKDOWN_STYLES.items()}
        return Theme(styles, inherit=False)

    def _first_match(self) -> int:
        if self._query:
            matches = search_pattern(self._query).search
            for index, passage in enumerate(self.passages):
                if matches(passage.text):
                    rows = (row for row, strip in enumerate(self._strips(index)) if matches(strip.text))
                    return self._tops[index] + next(rows, 0)
        return 0

    def _highlighted(self, strip: Strip) -> Strip:
        if not self._query:
            return strip
        text = strip.text
        for match in search_pattern(self._query).finditer(text):
            start, end = cell_len(text[: match.start()]), cell_len(text[: match.end()])
            found = Strip(Segment.apply_style(strip.crop(start, end), post_style=self.style_named("match")))
            strip = Strip.join([strip.crop(0, start), found, strip.crop(end)])
        return strip
