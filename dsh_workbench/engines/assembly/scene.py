"""The moment at which a request is assembled: what is history, what is entering, and the variables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from dsh_workbench.engines.log.context import Node
from dsh_workbench.engines.log.events import text_block
from dsh_workbench.engines.log.session import Session

TRIAL_INPUT = "trial-input"


@dataclass(frozen=True)
class Scene:
    session: Session
    history: Sequence[Node]
    entering: Sequence[Node]
    """The messages of this step: the input, and what DSH injects with it."""
    open_turn: int | None
    now: int

    @classmethod
    def of_next_turn(cls, session: Session, now: int, trial_input: str = "") -> "Scene":
        """An empty input still takes its place, so that depths count as they will when there is one."""
        content = [text_block(trial_input)] if trial_input else []
        message = {"id": TRIAL_INPUT, "role": "user", "source": {"kind": "user"}, "content": content}
        turn = session.lifecycle.last_turn + 1
        return cls(session, _audible(session.context), [Node(session.next_seq, turn, message)], turn, now)

    @classmethod
    def of_open_step(cls, session: Session, now: int) -> "Scene":
        """While DSH is about to send a request."""
        context, lifecycle = _audible(session.context), session.lifecycle
        split = len(context)
        while split and context[split - 1].seq > lifecycle.step_started_at and context[split - 1].effect is None:
            split -= 1
        return cls(session, context[:split], context[split:], lifecycle.turn, now)

    @property
    def variables(self) -> Mapping[str, str]:
        session, moment = self.session, datetime.fromtimestamp(self.now / 1000)
        moved_to = session.setup.modes.get("working-directory/change", {}).get("cwd")
        return {
            "cwd": moved_to or session.header.get("cwd", ""),
            "provider": session.setup.provider,
            "model": session.setup.model,
            "date": f"{moment:%Y-%m-%d}",
            "time": f"{moment:%H:%M}",
        }


def _audible(context: Sequence[Node]) -> list[Node]:
    return [node for node in context if node.content or node.role == "tool"]
