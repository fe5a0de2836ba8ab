"""Spaces out keys that arrive together, as they do over a slow link.

Textual hands a whole burst to the focused widget before any binding has run, so the keys meant for a dialog would act
on the screen behind it.
"""

from collections import deque
from time import monotonic

from textual.app import App
from textual.events import Event, Key
from textual.widgets import Input, TextArea

_PAUSE = 0.06


class PacedApp(App[None]):
    def __init__(self) -> None:
        super().__init__()
        self.waiting_keys: deque[Key] = deque()
        self._last_key, self._free_at = "", 0.0

    async def on_event(self, event: Event) -> None:
        if not isinstance(event, Key) or event.is_forwarded:
            await super().on_event(event)
        elif self.waiting_keys or not self._may_pass(event):
            self.waiting_keys.append(event)
            if len(self.waiting_keys) == 1:
                self._release_later()
        else:
            await self._pass(event)

    def before_key(self, key: Key) -> None:
        """Called just before each key acts."""

    def _may_pass(self, key: Key) -> bool:
        return monotonic() >= self._free_at or key.key == self._last_key

    async def _pass(self, key: Key) -> None:
        is_typed = key.is_printable and isinstance(self.focused, Input | TextArea)
        self._last_key = key.key
        self._free_at = 0 if is_typed else monotonic() + _PAUSE
        self.before_key(key)
        await super().on_event(key)

    def _release_later(self) -> None:
        self.set_timer(max(self._free_at - monotonic(), 0.001), self._release)

    async def _release(self) -> None:
        while self.waiting_keys and self._may_pass(self.waiting_keys[0]):
            await self._pass(self.waiting_keys.popleft())
        if self.waiting_keys:
            self._release_later()
