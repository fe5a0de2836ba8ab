"""The base of the Line API widgets: a titled panel with named styles from the theme."""

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.content import Content
from textual.scroll_view import ScrollView
from textual.strip import Strip

from dsh_workbench.engines.base.terminal_text import visible
from dsh_workbench.ui.keymap import Rebindable

STYLE_NAMES = "muted strong keep summarise drop mask edit prompt reply tool added removed match cursor selected"


def fit(text: str, width: int) -> str:
    """One line of exactly `width` cells, with control characters made visible."""
    line = visible(text[: width + 1]).replace("\n", " ").replace("\t", " ")
    if width > 0 and cell_len(line) > width:
        return set_cell_size(line, width - 1) + "…"
    return set_cell_size(line, max(width, 0))


class Canvas(Rebindable, ScrollView, can_focus=True):
    COMPONENT_CLASSES = {f"style--{name}" for name in STYLE_NAMES.split()}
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

        & > .style--muted { color: $foreground 58%; }
        &:light > .style--muted { color: $foreground 72%; }
        & > .style--strong { text-style: bold; }
        & > .style--keep { color: $text-success; }
        & > .style--summarise { color: $text-warning; }
        & > .style--drop { color: $text-error; }
        & > .style--mask { color: $text-secondary; }
        & > .style--edit { color: $text-accent; }
        & > .style--prompt { color: $text-primary; text-style: bold; }
        & > .style--reply { color: $text-accent; }
        & > .style--tool { color: $text-secondary; }
        & > .style--added { color: $text-success; background: $success 20%; text-style: underline; }
        & > .style--removed { color: $text-error; background: $error 20%; text-style: strike; }
        & > .style--match { color: $text-warning; text-style: reverse; }
        & > .style--cursor { background: $primary 28%; }
        & > .style--selected { background: $primary 14%; }
    }
    """

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._named_styles: dict[str, Style] = {}
        self._title = ""

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._named_styles.clear()

    @property
    def base_style(self) -> Style:
        """`rich_style`, cached: it is too slow to compute for every cell."""
        if "base" not in self._named_styles:
            self._named_styles["base"] = self.rich_style
        return self._named_styles["base"]

    def style_named(self, name: str) -> Style:
        """The named style, with no background unless it sets its own."""
        if name not in self._named_styles:
            style = self.get_component_rich_style(f"style--{name}") if name else Style.null()
            has_background = style.bgcolor != self.base_style.bgcolor
            self._named_styles[name] = style if has_background else style.without_color + Style(color=style.color)
        return self._named_styles[name]

    def set_title(self, title: str) -> None:
        if title != self._title:  # setting it repaints the whole panel
            self._title, self.border_title = title, Content(visible(title))

    def blank(self, width: int) -> Strip:
        return Strip([Segment(" " * width, self.base_style)], width)
