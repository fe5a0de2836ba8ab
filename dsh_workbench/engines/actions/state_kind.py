"""The base of each kind of state that a session has besides its log."""

from collections.abc import Callable
from typing import Any

from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.log.session import Session

Clean = Callable[[Any], Any]
"""Gives a JSON value without the text that is being redacted, if any is."""


class StateKind:
    def __init__(self, env: Environment) -> None:
        self.env = env

    def before_write(self, log: Log) -> None:
        """Refuses if the state could not follow a change to the log."""

    def after_write(self, before: Session | None, after: Session) -> None:
        """`before` is None when a backup was restored."""

    def check_cleaning(self, parent: Session, clean: Clean) -> None:
        """Passes all that a branch would inherit through `clean`, and refuses if the result is not valid."""

    def before_publishing(self, parent: Session, blank: Session, clean: Clean) -> None:
        """Gives the branch the state that must be there before DSH can see the branch."""

    def after_publishing(self, parent: Session, branch: Session, clean: Clean) -> None:
        """Gives the branch the state that depends on its rows."""
