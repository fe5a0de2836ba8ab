"""The base of the Line API widgets: a titled panel with named inks from the theme."""

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.content import Content
from textual.scroll_view import ScrollView
from textual.strip import Strip

from dsh_workbench.engines.visible import visible

INKS = "muted strong keep summarise drop mask edit prompt reply tool added removed match cursor selected"


def fit(text: str, width: int) -> str:
    """One safe line of exactly `width` cells."""
    line = visible(text[: width + 1]).replace("\n", " ").replace("\t", " ")
    if width > 0 and cell_len(line) > width:
        return set_cell_size(line, width - 1) + "…"
    return set_cell_size(line, max(width, 0))


class Canvas(ScrollView, can_focus=True):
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

    def ink(self, name: str) -> Style:
        """The named style, with no background unless it sets its own."""
        if not name:
            return Style.null()
        style = self.get_component_rich_style(f"ink--{name}")
        if style.bgcolor != self.rich_style.bgcolor:
            return style
        return style.without_color + Style(color=style.color)

    def set_title(self, title: str) -> None:
        self.border_title = Content(visible(title))

    def blank(self, width: int) -> Strip:
        return Strip([Segment(" " * width, self.rich_style)], width)
