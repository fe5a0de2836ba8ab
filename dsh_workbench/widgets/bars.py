"""The one-line bars at the top and bottom of every screen."""

from collections.abc import Sequence
from itertools import chain, groupby

from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from dsh_workbench.engines.base.terminal_text import visible
from dsh_workbench.ui.i18n import translate
from dsh_workbench.ui.keymap import Rebindable
from dsh_workbench.ui.themes import FAINT, MUTED


def link(content: Content, action: str) -> Content:
    return content.stylize(Style.from_meta({"@click": action}))


class Bar(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; padding: 0 1; }"

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False

    def spread(self, left: Content, right: Content) -> Content:
        """`right` against the right edge, and as much of `left` as then fits."""
        room = max(self.size.width - right.cell_length - 2, 0)
        return Content.assemble(left.truncate(room, ellipsis=True, pad=True), "  ", right)


class TitleBar(Bar):
    DEFAULT_CSS = "TitleBar { background: $panel; }"

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._left = self._right = Content()

    def show(self, title: str, facts: Sequence[str] = (), right: Content | None = None) -> None:
        details = "".join(f" · {fact}" for fact in facts if fact)
        title = " ".join(visible(title).split())
        self._left, self._right = (
            Content.assemble((title, "bold"), (visible(details), MUTED)),
            right or Content(),
        )
        self.refresh()

    def render(self) -> Content:
        return self.spread(self._left, self._right)


class KeyBar(Bar):
    """The keys that matter now, as many as fit. Textual's footer can neither translate nor drop them."""

    DEFAULT_CSS = "KeyBar { dock: bottom; background: $panel; }"

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Content:
        hints: dict[str, Content] = {}
        places = {name: place for place, name in enumerate(Rebindable.declared)}  # Textual lists a changed key last
        by_node = (group for _node, group in groupby(self.screen.active_bindings.values(), lambda active: active.node))
        ordered = (sorted(group, key=lambda active: places.get(str(active.binding.id), 0)) for group in by_node)
        for _node, binding, enabled, _tooltip in chain.from_iterable(ordered):
            if binding.show and binding.action not in hints:
                key = (self.app.get_key_display(binding), "bold $text-primary" if enabled else FAINT)
                hint = Content.assemble(key, (f" {translate(binding.description)}", "" if enabled else FAINT))
                hints[binding.action] = link(hint, f"app.simulate_key({binding.key!r})")
        last = hints.pop("app.help", None) or hints.get("help", Content())
        hints.pop("help", None)
        room = self.size.width - last.cell_length
        shown = []
        for hint in hints.values():
            if (room := room - hint.cell_length - 2) >= 0:
                shown.append(hint)
        return self.spread(Content("  ").join(shown), last)
