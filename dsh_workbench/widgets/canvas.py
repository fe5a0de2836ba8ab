"""The base of the Line API widgets: a titled panel with named inks from the theme."""

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.content import Content
from textual.scroll_view import ScrollView
from textual.strip import Strip

from dsh_workbench.engines.base.terminal_text import visible
from dsh_workbench.ui.keymap import Rebindable

INKS = "muted strong keep summarise drop mask edit prompt reply tool added removed match cursor selected"


def fit(text: str, width: int) -> str:
    """One safe line of exactly `width` cells."""
    line = visible(text[: width + 1]).replace("\n", " ").replace("\t", " ")
    if width > 0 and cell_len(line) > width:
        return set_cell_size(line, width - 1) + "…"
    return set_cell_size(line, max(width, 0))


class Canvas(Rebindable, ScrollView, can_focus=True):
    COMPONENT_CLASSES = {f"ink--{name}" for name in INKS.split()}
    DEFAULT_CSS = """
    Canvas {
        background: $background;
        border: round $panel-lighten-1;
        border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
        overflow-x: hidden;
        overflow-y: auto;
        scrollbar-gutter: stable;

        &:focus {
            border: round $primary;
            border-title-color: $text-primary;
            border-title-style: bold;
        }
        &:light:blur { border: round $panel-darken-2; }

        & > .ink--muted { color: $foreground 58%; }
        &:light > .ink--muted { color: $foreground 72%; }
        & > .ink--strong { text-style: bold; }
        & > .ink--keep { color: $text-success; }
        & > .ink--summarise { color: $text-warning; }
        & > .ink--drop { color: $text-error; }
        & > .ink--mask { color: $text-secondary; }
        & > .ink--edit { color: $text-accent; }
        & > .ink--prompt { color: $text-primary; text-style: bold; }
        & > .ink--reply { color: $text-accent; }
        & > .ink--tool { color: $text-secondary; }
        & > .ink--added { color: $text-success; background: $success 20%; text-style: underline; }
        & > .ink--removed { color: $text-error; background: $error 20%; text-style: strike; }
        & > .ink--match { color: $text-warning; text-style: reverse; }
        & > .ink--cursor { background: $primary 28%; }
        & > .ink--selected { background: $primary 14%; }
    }
    """

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._inks: dict[str, Style] = {}
        self._title = ""

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._inks.clear()

    @property
    def paper(self) -> Style:
        """`rich_style`, which is too slow to work out for every cell."""
        if "paper" not in self._inks:
            self._inks["paper"] = self.rich_style
        return self._inks["paper"]

    def ink(self, name: str) -> Style:
        """The named style, with no background unless it sets its own."""
        if name not in self._inks:
            style = self.get_component_rich_style(f"ink--{name}") if name else Style.null()
            has_own_ground = style.bgcolor != self.paper.bgcolor
            self._inks[name] = style if has_own_ground else style.without_color + Style(color=style.color)
        return self._inks[name]

    def set_title(self, title: str) -> None:
        if title != self._title:  # setting it repaints the whole panel
            self._title, self.border_title = title, Content(visible(title))

    def blank(self, width: int) -> Strip:
        return Strip([Segment(" " * width, self.paper)], width)
