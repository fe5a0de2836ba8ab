"""What we must know of a provider's protocol."""

from collections.abc import Sequence
from typing import Protocol

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.session_config import SessionConfig


class Dialect(Protocol):
    def is_spoken_by(self, provider: str) -> bool:
        """`provider` is its name in a log."""

    def sent(self, context: Sequence[ContextMessage], config: SessionConfig) -> list[ContextMessage]:
        """The messages that reach the model."""

    def request(self, context: Sequence[ContextMessage], config: SessionConfig) -> Json:
        """Those messages as the request's body holds them."""

    def message(self, node: ContextMessage, config: SessionConfig) -> Json:
        """One message's share of that."""

    def needs_reasoning_back(self, turn_used_tools: bool) -> bool:
        """Whether a reply of an earlier turn must keep its reasoning."""

    def keeps_replay(self, state: object) -> bool:
        """Whether this `replayState` is its own, and stays valid when blocks are taken out of the reply."""
