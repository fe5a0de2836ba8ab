"""What we must know of a provider's protocol."""

from collections.abc import Sequence
from typing import Protocol

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.session_config import SessionConfig


class Dialect(Protocol):
    def is_spoken_by(self, provider: str) -> bool:
        """`provider` is the provider's name as a log spells it."""

    def sent(self, context: Sequence[ContextMessage], config: SessionConfig) -> list[ContextMessage]:
        """The messages that reach the model."""

    def request(self, context: Sequence[ContextMessage], config: SessionConfig) -> Json:
        """The messages that reach the model, as the request's body holds them."""

    def message(self, node: ContextMessage, config: SessionConfig) -> Json:
        """One message, as the request's body holds it."""

    def needs_reasoning_back(self, turn_used_tools: bool) -> bool:
        """Whether a reply of an earlier turn must keep its reasoning."""

    def keeps_replay(self, state: object) -> bool:
        """Whether this `replayState` is the dialect's own, and stays valid when blocks are taken out of the reply."""
