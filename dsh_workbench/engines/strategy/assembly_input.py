"""What a request is assembled from: the history, the messages that enter this step, and the variables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from random import Random
from typing import TYPE_CHECKING

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.types import text_message

if TYPE_CHECKING:  # 20 ms to import, and only role-play needs it
    from dsh_workbench.engines.interlude.character import Character

TRIAL_INPUT = "trial-input"


@dataclass(frozen=True)
class AssemblyInput:
    session: Session
    history: Sequence[ContextMessage]
    entering: Sequence[ContextMessage]
    """The messages of this step: the input, and what DSH injects with it."""
    open_turn: int | None
    now: int
    character: "Character | None" = None
    """Set if the session is role-play and the workbench, not dsh-hds-interlude, runs its character."""
    error: Refusal | None = None
    """Why the session's character could not be read."""
    chance: Callable[[], float] = lambda: 0.5
    """Gives random numbers from 0 to 1. The default is constant, so that a preview does not change between keys."""

    @classmethod
    def of_next_turn(cls, session: Session, now: int, trial_input: str = "") -> "AssemblyInput":
        """For a session between turns. An empty input is still a message, so that depths count as with a real one."""
        message = text_message(TRIAL_INPUT, "user", {"kind": "user"}, trial_input)
        turn = session.lifecycle.last_turn + 1
        history = sendable(session.config.prompt.at_next_request(session.context))
        return cls(session, history, [ContextMessage(session.next_seq, turn, message)], turn, now)._with_character()

    @classmethod
    def of_open_step(cls, session: Session, now: int) -> "AssemblyInput":
        """For a session in the middle of a step, whose request DSH is about to send."""
        context, lifecycle = sendable(session.context), session.lifecycle
        split = len(context)
        while split and context[split - 1].seq > lifecycle.step_started_at and context[split - 1].effect is None:
            split -= 1
        # Seeded by the turn: other random values at each step would lose the provider's cache.
        chance = Random(f"{session.header.get('createdAt')}:{lifecycle.turn}").random
        return cls(session, context[:split], context[split:], lifecycle.turn, now, chance=chance)._with_character()

    def _with_character(self) -> "AssemblyInput":
        if not self.session.log.home.interlude_file(self.session.id).exists():
            return self
        # 30 ms to import, and only role-play needs them.
        from dsh_workbench.engines.interlude.store import running_character
        from dsh_workbench.engines.interlude.upkeep import is_superseded

        try:
            character = running_character(self.session)
        except Refusal as refusal:
            return replace(self, error=refusal)
        if not character:
            return self
        history = [node for node in self.history if not is_superseded(node, character)]
        return replace(self, history=history, character=character)

    def interlude_block(self) -> str:
        """The character's news for this request.

        A real input is in the log already, unlike a trial one, and must not count as the user's previous message.
        """
        logged = (node for node in (*self.history, *self.entering) if node.seq < self.session.next_seq)
        has_prompt = any(node.turn == self.open_turn and node.is_prompt for node in logged)
        return self.character.block(self.now, after_own_prompt=has_prompt) if self.character else ""

    @property
    def variables(self) -> Mapping[str, str]:
        session, moment = self.session, datetime.fromtimestamp(self.now / 1000)
        return {
            "cwd": session.cwd,
            "provider": session.config.provider,
            "model": session.config.model,
            "date": f"{moment:%Y-%m-%d}",
            "time": f"{moment:%H:%M}",
        }


def is_role_play(session: Session) -> bool:
    """A role-play session's requests are assembled even with no strategy applied."""
    inputs = AssemblyInput(session, (), (), None, 0)._with_character()
    return bool(inputs.character or inputs.error)


def sendable(context: Sequence[ContextMessage]) -> list[ContextMessage]:
    return [node for node in context if node.is_sendable]
