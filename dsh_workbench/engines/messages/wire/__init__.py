"""What reaches the model, in the shape of its provider's protocol. A new protocol is one more entry in `_DIALECTS`."""

from collections.abc import Sequence

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.session_config import SessionConfig
from dsh_workbench.engines.messages.wire.deepseek import DeepSeek
from dsh_workbench.engines.messages.wire.dialect import Dialect


class _Unknown(DeepSeek):
    """Any other provider. Its request is shown in DeepSeek's shape, and we assume that it needs everything back."""

    def needs_reasoning_back(self, turn_used_tools: bool) -> bool:
        return True


_DIALECTS: tuple[Dialect, ...] = (DeepSeek(),)
_UNKNOWN = _Unknown()


def dialect_of(config: SessionConfig) -> Dialect:
    return next((dialect for dialect in _DIALECTS if dialect.is_spoken_by(config.provider)), _UNKNOWN)


def dialect_of_message(node: ContextMessage) -> Dialect | None:
    """The dialect that can keep the message's replay state valid through a change, if any can."""
    state = node.message["source"].get("replayState")
    for dialect in _DIALECTS:  # a plain loop, as the history filter asks this of every message
        if state is None or dialect.keeps_replay(state):
            return dialect
    return None


def sent_nodes(context: Sequence[ContextMessage], config: SessionConfig) -> list[ContextMessage]:
    return dialect_of(config).sent(context, config)


def wire_request(context: Sequence[ContextMessage], config: SessionConfig) -> Json:
    return dialect_of(config).request(context, config)


def wire_message(node: ContextMessage, config: SessionConfig) -> Json:
    return dialect_of(config).message(node, config)
