"""The command palette's commands: whatever a key can do on the screen below."""

from collections.abc import Iterator
from functools import partial

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content
from textual.types import IgnoreReturnCallbackType

from dsh_workbench.screens.common.base import WorkbenchScreen
from dsh_workbench.ui.i18n import translate
from dsh_workbench.ui.themes import MUTED
from dsh_workbench.widgets.canvas import Canvas


class KeyCommands(Provider):
    async def discover(self) -> Hits:
        for name, key, run in self._commands():
            yield DiscoveryHit(Content.assemble(name, key), run, text=name)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for name, key, run in self._commands():
            if score := matcher.match(name):
                yield Hit(score, Content.assemble(matcher.highlight(name), key), run, text=name)

    def _commands(self) -> Iterator[tuple[str, Content, IgnoreReturnCallbackType]]:
        if not isinstance(self.screen, WorkbenchScreen):
            return
        for node, (binding, *_) in self.screen.documented_keys():
            if not isinstance(node, Canvas):  # leave out the keys that move a cursor or scroll
                key = Content.styled(f"  {self.app.get_key_display(binding)}", MUTED)
                yield translate(binding.tooltip), key, partial(self.app.run_action, binding.action, node)
