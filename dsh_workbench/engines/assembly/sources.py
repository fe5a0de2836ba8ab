"""Where a rule's content comes from. A new source is one more entry in `SOURCES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dsh_workbench.engines.assembly import template
from dsh_workbench.engines.assembly.scene import Scene
from dsh_workbench.engines.assembly.strategy import TEXT_KIND, Rule
from dsh_workbench.engines.refusal import Phrase, say


@dataclass(frozen=True)
class Block:
    """A text that a source adds. Its rule's role and depth override its own."""

    id: str
    text: str
    role: str = "system"
    depth: int | None = None
    order: int = 100


@dataclass(frozen=True)
class Source:
    name: Phrase
    holds: Phrase
    comes_from: Phrase
    blocks: Callable[[Rule, Scene], Sequence[Block]] | None = None
    """None for DSH's own messages, and for a switch."""
    sections: tuple[str, ...] = ()
    """What a switch removes from the runtime context when it is off."""


def _custom_text(rule: Rule, scene: Scene) -> list[Block]:
    return [Block("text", template.render(rule.text, scene.variables))]


def _canon(_rule: Rule, scene: Scene) -> list[Block]:
    return [Block("content", scene.character.prompts.canon())] if scene.character else []


def _story_rules(_rule: Rule, scene: Scene) -> list[Block]:
    return [Block("content", scene.character.prompts.rules())] if scene.character else []


def _interlude_block(_rule: Rule, scene: Scene) -> list[Block]:
    return [Block("content", scene.interlude_block(), role="user")]


CANON_KIND, RULES_KIND, BLOCK_KIND = "interlude.canon", "interlude.rules", "interlude.block"
_INTERLUDE = say("The Interlude screen. It is empty in a session that is not role-play.")
_RUNTIME_CONTEXT = say("DSH's runtime context. Switching it off changes the wording only, never the permissions.")
SOURCES: dict[str, Source] = {
    "native-system": Source(
        say("System prompt"),
        say("DSH's own instructions, and each later update of them."),
        say("DSH renders it at every step; the preview shows the latest copy in the log."),
    ),
    "history": Source(
        say("History"),
        say("Every earlier message. When it is off, the turn in progress still stays."),
        say("The session's log, after curation and the history filter."),
    ),
    "input": Source(
        say("Input"),
        say("The messages that enter this step."),
        say("What you type in DSH, with whatever DSH injects beside it."),
    ),
    TEXT_KIND: Source(
        say("Custom text"),
        say("Your own words, with the variables {names}.", names="{{cwd}} {{provider}} {{model}} {{date}} {{time}}"),
        say("This strategy. It is added to each request, never to the log's messages."),
        _custom_text,
    ),
    CANON_KIND: Source(say("Canon"), say("The character, its world and its story."), _INTERLUDE, _canon),
    RULES_KIND: Source(
        say("Story rules"), say("How to play the character and use its tools."), _INTERLUDE, _story_rules
    ),
    BLOCK_KIND: Source(
        say("Interlude block"),
        say("The time, and what the character feels, plans and remembers."),
        _INTERLUDE,
        _interlude_block,
    ),
    "dsh.runtime-context": Source(
        say("Runtime context"),
        say("DSH's notes on the sandbox, approvals, delegation and its own surface."),
        _RUNTIME_CONTEXT,
        sections=("sandbox:policy", "approval:policy", "subagent:delegation", "harness:source", "app:web-surface"),
    ),
    "dsh.sandbox-policy": Source(
        say("Sandbox note"),
        say("DSH's note on which files may be changed."),
        _RUNTIME_CONTEXT,
        sections=("sandbox:policy",),
    ),
    "dsh.approval-policy": Source(
        say("Approval note"), say("DSH's note on what needs approval."), _RUNTIME_CONTEXT, sections=("approval:policy",)
    ),
}
