"""The seven tools through which the model keeps its character's state. Their schemas are for the model to read."""

from functools import cache
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, StringConstraints

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.base.models import PluginModel, Word
from dsh_workbench.engines.interlude import agency, memory, mood, replanning, todos
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.interlude.clock import MINUTE, local, parse_moment

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
SAY, PLAN = "interlude_say", "interlude_plan"


class Tool(PluginModel, allow_inf_nan=False):
    name: ClassVar[str]

    def run(self, character: Character, now: int) -> str:
        raise NotImplementedError


class Plan(Tool):
    """Put something on your list, to be woken for when it comes due."""

    name = PLAN
    summary: Text = Field(description="What to do or say then.")
    after_minutes: float = Field(description="From now: 1 to 10080.")
    kind: Annotated[Literal["reply", "reminder", "followup", "contact", "promise"], Word] = "followup"

    def run(self, character: Character, now: int) -> str:
        due_at = now + round(max(1, min(self.after_minutes, todos.MAX_MINUTES_AHEAD)) * MINUTE)
        intent = todos.add_todo(character.state, now, self.summary, due_at, self.kind)
        return f"{intent.id} is due at {local(due_at, character.config.zone):%Y-%m-%d %H:%M}."


class Alter(Tool):
    """Note how the last exchange moved the mood."""

    name = "interlude_alter"
    shift: int = Field(description="From -5 (much lighter) to 5 (much more serious).")
    note: str = Field(default="", description="How your character now feels, in a sentence.")

    def run(self, character: Character, now: int) -> str:
        if not character.config.alter_system.enabled:
            return "Mood is not tracked in this story."
        tipped = mood.shift(character.state, character.config.alter_system, now, self.shift, self.note)
        return "The mood has turned." if tipped else "Noted."


class Memory(Tool):
    """Remember a fact (add), mark one as over (close), override a layer of the Canon (overlay), or rewrite the
    recap of the story so far (continuity)."""

    name = "interlude_memory"
    action: Annotated[Literal["add", "close", "overlay", "continuity"], Word]
    content: str = ""
    scope: Annotated[Literal["promise", "event", "world", "relationship", "general"], Word] = "general"
    importance: float = Field(default=0.5, description="From 0 to 1.")
    id: str = Field(default="", description="The fact to close.")
    layer: Annotated[Literal["character", "perspective", "relationship", "world"], Word] = "character"

    def run(self, character: Character, now: int) -> str:
        state = character.state
        if self.action == "close":
            fact = next((fact for fact in state.facts if fact.id == self.id), None)
            if not fact:
                raise Refusal(Code.NOT_FOUND, phrase("There is no fact “{id}”.", id=self.id))
            fact.status, fact.updated_at = "resolved", now
        elif not self.content.strip():
            raise Refusal(Code.INVALID, phrase("The content is empty."))
        elif self.action == "add":
            fact = memory.add_fact(state, now, self.content, self.scope, max(0, min(self.importance, 1)))
            return f"Remembered as {fact.id}."
        elif self.action == "overlay":
            memory.set_overlay(state, now, self.layer, self.content)
        else:
            memory.set_continuity(state, now, self.content)
        return "Done."


class Agency(Tool):
    """Say how free your character is to get in touch for the next few hours."""

    name = "interlude_agency"
    activity_load: Annotated[Literal["free", "occupied", "overloaded"], Word]
    privacy: Annotated[Literal["private", "shared", "public"], Word]
    device_access: Annotated[Literal["available", "limited", "unavailable"], Word]
    basis: str = Field(default="", description="Why.")
    next_opportunity_at: str = Field(default="", description="When that should change, in ISO 8601.")

    def run(self, character: Character, now: int) -> str:
        config = character.config
        opportunity_at = parse_moment(self.next_opportunity_at, config.zone, now) if self.next_opportunity_at else None
        agency.set_window(
            character.state, config.agency, now, opportunity_at, **self.model_dump(exclude={"next_opportunity_at"})
        )
        return "Noted."


_BLOCKS = "Blocks are {id, start, end (HH:mm), label, kind (fixed, routine, flexible, open), location?, tentative?}."


class Preplan(Tool):
    """Confirm or change your schedule. extend and patch merge by regime id and date; replace starts over."""

    name = "interlude_preplan"
    outcome: Annotated[Literal["unchanged", "extend", "patch", "replace"], Word]
    reason: Text
    regimes: list[Any] = Field(
        default=[], description=f"{{id, label, from, to?, weekly: {{monday: [blocks], …}}}}. {_BLOCKS}"
    )
    exceptions: list[Any] = Field(
        default=[], description="{date, mode (patch, replace), reason, removeBlockIds, blocks}."
    )

    def run(self, character: Character, now: int) -> str:
        if replanning.propose(
            character.state, character.config, now, self.outcome, self.reason, self.regimes, self.exceptions
        ):
            return "The schedule is updated."
        if self.outcome == "unchanged":
            return "The schedule is as it was."
        return "The schedule is as it was. Nothing valid and new was given."


class Say(Tool):
    """Send your character's words to the other person. Nothing else that you write reaches them as a message."""

    name = SAY
    text: Text = Field(description="Only the spoken words, one message a line.")

    def run(self, character: Character, now: int) -> str:
        return "It is sent when this turn ends."


class Show(Tool):
    """Read your character's state: the time, mood, plans, facts and list."""

    name = "interlude_state"

    def run(self, character: Character, now: int) -> str:
        zone = character.config.zone
        pending = [intent for intent in character.state.intents if intent.status == "pending" and intent.due_at > now]
        ahead = [f"- {intent.id} {local(intent.due_at, zone):%Y-%m-%d %H:%M}: {intent.summary}" for intent in pending]
        return "\n".join([character.block(now) or f"{local(now, zone):%Y-%m-%d %H:%M}", *ahead])


TOOLS = {tool.name: tool for tool in (Plan, Alter, Memory, Agency, Preplan, Say, Show)}


@cache
def definitions() -> list[Json]:
    """The tools in the form that DSH registers. Cached, as DSH asks at every step."""
    return [_definition(tool) for tool in TOOLS.values()]


def _definition(tool: type[Tool]) -> Json:
    schema = tool.model_json_schema()
    kept = ("type", "description", "enum")
    properties = {}
    for name, member in schema["properties"].items():
        properties[name] = {key: value for key, value in member.items() if key in kept}
        if member["type"] == "array":
            properties[name]["items"] = {"type": "object"}
    parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
    return {"name": tool.name, "description": " ".join(schema["description"].split()), "parameters": parameters}
