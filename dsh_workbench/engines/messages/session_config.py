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
    """Tokens per character."""

    latin: float
    wide: float


USUAL_RATES = Rates(0.3, 0.6)


class SessionConfig(msgspec.Struct, frozen=True):
    title: str = ""
    sidebar_title: str = ""
    """The title that DSH's sidebar shows. For a subagent, `title` is its label instead."""
    provider: str = ""
    model: str = ""
    request_header: Json = {}
    request_context: Json = {}
    series_start: int = 0
    """The seq of the request header that began the current series, a run of requests that only adds to its tools.

    DSH sends no developer message from before it.
    """
    declared: dict[str, Json] = {}
    """The tools of this series, by name."""
    offered: frozenset[str] = frozenset()
    """The tools of the series' first request header. DSH sends no tool addition for these."""
    tool_updates: tuple[int, ...] = ()
    """The developer messages of this series. Once one of them is hidden, DSH sends none."""
    modes: dict[str, Json] = {}
    """The latest data of each of `MODES`, oldest first."""
    ignorable_modes: frozenset[str] = frozenset()
    """The modes whose latest row is marked ignorable, so that an older DSH opens the log."""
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
        """The rates to store in our records, so that figures hold steady until the provider counts the new context."""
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
            other_modes = {name: old for name, old in self.modes.items() if name != kind}
            changes["modes"] = {**other_modes, kind: data}
            changes["ignorable_modes"] = (
                self.ignorable_modes | {kind} if is_ignorable else self.ignorable_modes - {kind}
            )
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
            restarted = {"create": (data,), "clear": ()}  # any other operation adds to the current goal
            changes["goal"] = restarted.get(data["operation"], (*self.goal, data))
        return msgspec.structs.replace(self, **changes)
