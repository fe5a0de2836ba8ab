"""See exactly what the model reads next in a DeepSeek Harness session, and change it safely."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dsh_workbench.api import (
        ChangeInfo,
        Code,
        Home,
        MessageInfo,
        PlanEntry,
        Refusal,
        Result,
        Session,
        SessionInfo,
        Stats,
        Suggestion,
        open_home,
    )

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


if not TYPE_CHECKING:  # or mypy would accept any name

    def __getattr__(name: str) -> object:
        """The API is imported when it is first used, so that importing the package costs nothing."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from dsh_workbench import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__
