"""A session's character: its state, its settings, and whether the workbench runs it."""

from dataclasses import dataclass
from functools import cached_property

from dsh_workbench.engines.interlude.config import Config
from dsh_workbench.engines.interlude.prompts import Prompts
from dsh_workbench.engines.interlude.state import State


@dataclass
class Character:
    state: State
    config: Config
    language: str
    is_run: bool = True
    """Whether the workbench runs it. False while dsh-hds-interlude does, or if the session is not role-play."""
    wakes_up: bool = False

    @cached_property
    def prompts(self) -> Prompts:
        return Prompts(self.config, self.language)

    def block(self, now: int, after_own_prompt: bool = False) -> str:
        """`after_own_prompt` says that the person's latest message opened the turn in progress."""
        spoke_at = self.state.previous_user_at if after_own_prompt else self.state.last_user_at
        return self.prompts.block(self.state, now, spoke_at)
