"""The messages that a change names, and the checks that several kinds of change share."""

from collections.abc import Sequence

import msgspec

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.types import ToolCall


class Span(msgspec.Struct, frozen=True, gc=False):
    context: Sequence[ContextMessage]
    start: int
    stop: int
    call: ToolCall | None = None
    """The call that the first message answers, if that is a tool result."""

    @property
    def nodes(self) -> Sequence[ContextMessage]:
        return self.context[self.start : self.stop]

    @property
    def first(self) -> ContextMessage:
        return self.context[self.start]

    def require_removable(self) -> None:
        """Refuses the system prompt and the last message. A span may run across system updates, which stay."""
        nodes, way_out = self.nodes, phrase("Leave it out of the change.")
        if (self.start == 0 and self.first.role == "system") or all(map(is_system_update, nodes)):
            cause = phrase("Message {seq} is a system prompt, which always stays.", seq=self.first.seq)
            raise Refusal(Code.FIXED, cause, way_out)
        last = last_message(self.context)
        if last and any(node is last for node in nodes):
            cause = phrase("Message {seq} is the last message, which always stays.", seq=last.seq)
            raise Refusal(Code.FIXED, cause, way_out)

    def require_whole_exchanges(self) -> None:
        """Refuses a span that starts or ends between a tool call and one of its results."""
        for edge in (self.start, self.stop):
            for position in range(edge, len(self.context)):
                node = self.context[position]
                if node.role == "assistant":
                    break
                if node.role == "tool":
                    raise Refusal(
                        Code.TOOL_PAIR,
                        phrase("The span would part tool result {seq} from its call.", seq=node.seq),
                        phrase("Include the call and all its results, or mask the result instead."),
                    )


def is_system_update(node: ContextMessage) -> bool:
    return node.role == "system" and bool(node.content)


def last_message(context: Sequence[ContextMessage]) -> ContextMessage | None:
    return next((node for node in reversed(context) if node.content and node.role != "system"), None)
