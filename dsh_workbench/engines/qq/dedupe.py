"""Drops an incoming message that a channel delivers more than once."""

import msgspec

from dsh_workbench.engines.interlude.clock import MINUTE


class SeenMessages(msgspec.Struct, rename="camel"):
    ttl_minutes: float = 10
    max_entries: int = 2000
    accepted_at: dict[str, int] = {}
    """By message id, oldest first."""

    def accept(self, message_id: str | None, now: int) -> bool:
        """Whether the message is new. One without an id always is. A repeat does not extend its id's lifetime."""
        if not message_id:
            return True
        live = {seen: at for seen, at in self.accepted_at.items() if now - at < self.ttl_minutes * MINUTE}
        if message_id in live:
            return False
        self.accepted_at = dict([*live.items(), (message_id, now)][-max(self.max_entries, 1) :])
        return True
