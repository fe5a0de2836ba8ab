"""The one-line bars at the top and bottom of every screen."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from textual.binding import ActiveBinding
from textual.content import Content
from textual.reactive import reactive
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

    # `Content` compares by text alone, so without `always_update` a change of style would not repaint.
    left = reactive(Content(), always_update=True)
    right = reactive(Content(), always_update=True)

    def show(self, title: str, facts: Sequence[str] = (), right: Content | None = None) -> None:
        details = "".join(f" · {fact}" for fact in facts if fact)
        title = " ".join(visible(title).split())
        self.left = Content.assemble((title, "bold"), (visible(details), MUTED))
        self.right = right or Content()

    def render(self) -> Content:
        return self.spread(self.left, self.right)


class KeyBar(Bar):
    """The keys that matter now, as many as fit. Textual's footer can neither translate nor drop them."""

    DEFAULT_CSS = "KeyBar { dock: bottom; background: $panel; }"

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Content:
        hints: dict[str, Content] = {}
        for _node, binding, enabled, _tooltip in self._bindings_in_order():
            if binding.show and binding.action not in hints:
                key = (self.app.get_key_display(binding), "bold $text-primary" if enabled else FAINT)
                hint = Content.assemble(key, (f" {translate(binding.description)}", "" if enabled else FAINT))
                hints[binding.action] = link(hint, f"app.simulate_key({binding.key!r})")
        last = hints.pop("app.help", None) or hints.get("help", Content())
        hints.pop("help", None)
        room = self.size.width - last.cell_length
        shown = []
        for hint in hints.values():
            room -= hint.cell_length + 2
            if room >= 0:
                shown.append(hint)
        return self.spread(Content("  ").join(shown), last)

    def _bindings_in_order(self) -> Iterator[ActiveBinding]:
        """Each node's bindings in the order of declaration. Textual would list a rebound key last."""
        order = {name: index for index, name in enumerate(Rebindable.declared)}
        for _node, group in groupby(self.screen.active_bindings.values(), lambda active: active.node):
            yield from sorted(group, key=lambda active: order.get(str(active.binding.id), 0))
