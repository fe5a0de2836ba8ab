"""What a log says about its session besides the conversation: title, model, tools and modes."""

from typing import NamedTuple

import msgspec

from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.releases import ROW_TYPES
from dsh_workbench.engines.messages.prompt import Prompt
from dsh_workbench.engines.messages.types import Message

MODES = {name for name, row in ROW_TYPES.items() if row.is_carried}
CONFIG_TYPES = {*MODES, "goal/change", "request/header", "request/context", "session/title", "subagent/descriptor"}


class Rates(NamedTuple):
    """Tokens a character."""

    latin: float
    wide: float


USUAL_RATES = Rates(0.3, 0.6)


class SessionConfig(msgspec.Struct, frozen=True):
    title: str = ""
    sidebar_title: str = ""
    """DSH's own, which for a subagent is not its label."""
    provider: str = ""
    model: str = ""
    request_header: Json = {}
    request_context: Json = {}
    series_start: int = 0
    """DSH sends no developer message from before this seq."""
    declared: dict[str, Json] = {}
    """The tools of this series, by name."""
    offered: frozenset[str] = frozenset()
    """Those that it began with, which no addition announces again."""
    tool_updates: tuple[int, ...] = ()
    """The developer messages of this series. Once one of them is hidden, DSH sends none."""
    modes: dict[str, Json] = {}
    """The latest data of each of `MODES`, oldest first."""
    ignorable_modes: frozenset[str] = frozenset()
    """Those marked so that an older DSH opens the log."""
    prompt: Prompt = Prompt()
    goal: tuple[Json, ...] = ()
    """The `goal/change` rows of the current goal."""
    rates: Rates = USUAL_RATES

    @property
    def window(self) -> int | None:
        window = self.request_context.get("contextWindow")
        return window if isinstance(window, int) and window > 0 else None

    @property
    def system_in_history(self) -> bool:
        return self.request_context.get("systemPromptUpdate") == "in-history"

    @property
    def tools(self) -> list[Json]:
        return self.request_header.get("tools") or []

    @property
    def recorded_rates(self) -> Json:
        """For our records, so that figures hold steady until the provider counts the changed context."""
        return {} if self.rates == USUAL_RATES else {"rates": list(self.rates)}

    def with_rates(self, rates: Rates) -> "SessionConfig":
        return msgspec.structs.replace(self, rates=rates)

    def after_summary(self) -> "SessionConfig":
        return msgspec.structs.replace(self, prompt=self.prompt.after_summary())

    def after_message(self, seq: int, message: Message) -> "SessionConfig":
        """For a system or developer message."""
        if message["role"] == "system":
            return msgspec.structs.replace(self, prompt=self.prompt.after(message))
        return msgspec.structs.replace(self, tool_updates=(*self.tool_updates, seq))

    def after(self, kind: str, seq: int, data: Json, is_ignorable: bool = False) -> "SessionConfig":
        changes: Json = {}
        if kind in MODES:
            changes["modes"] = {**{name: old for name, old in self.modes.items() if name != kind}, kind: data}
            changes["ignorable_modes"] = self.ignorable_modes - {kind} | ({kind} if is_ignorable else set())
        if kind in ("request/header", "model/selection"):
            route = data["header"]["config"] if kind == "request/header" else data
            changes |= {"provider": str(route["provider"]), "model": str(route["model"])}
        if kind == "request/header":
            changes["request_header"] = data["header"]
            tools = {tool["name"]: tool for tool in data["header"].get("tools") or ()}
            redeclares = any(self.declared.get(name, tool) != tool for name, tool in tools.items())
            if data.get("reason") == "series" or data.get("startsSeries") or redeclares or not self.request_header:
                changes |= {"series_start": seq, "declared": tools, "offered": frozenset(tools), "tool_updates": ()}
            else:
                changes["declared"] = self.declared | tools
        elif kind == "request/context":
            changes["request_context"] = {**data}  # raises if it is no object
        elif kind == "session/title":
            changes["title"] = changes["sidebar_title"] = str(data["title"])
        elif kind == "subagent/descriptor" and data.get("label"):
            changes["title"] = str(data["label"])  # a forked subagent otherwise has its parent's title
        elif kind == "goal/change":
            changes["goal"] = {"create": (data,), "clear": ()}.get(data["operation"], (*self.goal, data))
        return msgspec.structs.replace(self, **changes)
