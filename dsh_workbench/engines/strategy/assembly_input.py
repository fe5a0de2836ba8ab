"""The moment at which a request is assembled: what is history, what is entering, and the variables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from random import Random
from typing import TYPE_CHECKING

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.types import text_message

if TYPE_CHECKING:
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
    """If the session is role-play, and ours to run."""
    error: Refusal | None = None
    """Why its character could not be read."""
    chance: Callable[[], float] = lambda: 0.5
    """A preview's dice always fall the same."""

    @classmethod
    def of_next_turn(cls, session: Session, now: int, trial_input: str = "") -> "AssemblyInput":
        """An empty input still takes its place, so that depths count as they will when there is one."""
        message = text_message(TRIAL_INPUT, "user", {"kind": "user"}, trial_input)
        turn = session.lifecycle.last_turn + 1
        history = sendable(session.config.prompt.at_next_request(session.context))
        return cls(session, history, [ContextMessage(session.next_seq, turn, message)], turn, now)._with_character()

    @classmethod
    def of_open_step(cls, session: Session, now: int) -> "AssemblyInput":
        """While DSH is about to send a request."""
        context, lifecycle = sendable(session.context), session.lifecycle
        split = len(context)
        while split and context[split - 1].seq > lifecycle.step_started_at and context[split - 1].effect is None:
            split -= 1
        chance = Random(
            f"{session.header.get('createdAt')}:{lifecycle.turn}"
        ).random  # one throw a turn keeps the cache
        return cls(session, context[:split], context[split:], lifecycle.turn, now, chance=chance)._with_character()

    def _with_character(self) -> "AssemblyInput":
        if not self.session.log.home.interlude_file(self.session.id).exists():  # spares importing the interlude
            return self
        from dsh_workbench.engines.interlude.store import running_character
        from dsh_workbench.engines.interlude.upkeep import is_superseded

        try:
            if not (character := running_character(self.session)):
                return self
        except Refusal as refusal:
            return replace(self, error=refusal)
        history = [node for node in self.history if not is_superseded(node, character)]
        return replace(self, history=history, character=character)

    def interlude_block(self) -> str:
        """A trial input is not in the log yet; a real one is, and must not count as the last time that they wrote."""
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
    """Whether its requests are assembled even with no strategy applied."""
    inputs = AssemblyInput(session, (), (), None, 0)._with_character()
    return bool(inputs.character or inputs.error)


def sendable(context: Sequence[ContextMessage]) -> list[ContextMessage]:
    return [node for node in context if node.is_sendable]
