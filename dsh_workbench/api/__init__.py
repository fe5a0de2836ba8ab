"""The public API, which the commands use too. docs/api.md describes it."""

from dsh_workbench.api.home import Home, open_home
from dsh_workbench.api.results import (
    ChangeInfo,
    MessageInfo,
    PlanEntry,
    Result,
    SessionInfo,
    Stats,
    Suggestion,
)
from dsh_workbench.api.session import Session
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal

__all__ = [
    "ChangeInfo",
    "Code",
    "Home",
    "MessageInfo",
    "PlanEntry",
    "Refusal",
    "Result",
    "Session",
    "SessionInfo",
    "Stats",
    "Suggestion",
    "open_home",
]
