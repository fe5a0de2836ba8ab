"""The sources that a rule can name, and the rules that role-play adds to any strategy.

A new built-in source is one more entry in `_BUILT_IN`.
"""

from collections.abc import Iterator, Mapping

from dsh_workbench.engines.assembly.extensions import installed
from dsh_workbench.engines.base.errors import phrase
from dsh_workbench.engines.strategy import template
from dsh_workbench.engines.strategy.blocks import Block, Build
from dsh_workbench.engines.strategy.format import TEXT_KIND, Rule, Strategy
from dsh_workbench.engines.strategy.source import Source
from dsh_workbench.engines.tavern.resources import LORE_POSITIONS

NATIVE_KINDS = ("native-system", "history", "input")


class _Sources(Mapping[str, Source]):
    """The built-in sources, then other packages'. Those are loaded only for a listing, or a kind not built in."""

    def __getitem__(self, kind: str) -> Source:
        return _BUILT_IN.get(kind) or installed()[kind]

    def __iter__(self) -> Iterator[str]:
        return iter({**_BUILT_IN, **installed()})

    def __len__(self) -> int:
        return len(list(iter(self)))


def _tavern(rule: Rule, build: Build) -> list[Block]:
    # 4 ms to import, and most strategies have no Tavern rule.
    from dsh_workbench.engines.tavern.blocks import TavernBlocks

    return build.shared(TavernBlocks).blocks(rule)


def _custom_text(rule: Rule, build: Build) -> list[Block]:
    return [Block("text", template.render(rule.text, build.inputs.variables))]


def _canon(_rule: Rule, build: Build) -> list[Block]:
    return [Block("content", build.inputs.character.prompts.canon())] if build.inputs.character else []


def _story_rules(_rule: Rule, build: Build) -> list[Block]:
    return [Block("content", build.inputs.character.prompts.rules())] if build.inputs.character else []


def _interlude_block(_rule: Rule, build: Build) -> list[Block]:
    return [Block("content", build.inputs.interlude_block(), role="user")]


CANON_KIND, RULES_KIND, BLOCK_KIND = "interlude.canon", "interlude.rules", "interlude.block"
_OWN_TEXT = phrase("This strategy. It is added to each request, never to the log's messages.")
_INTERLUDE = phrase("The Interlude screen. It is empty in a session that is not role-play.")
_RUNTIME_CONTEXT = phrase("DSH's runtime context. Switching it off changes the wording only, never the permissions.")
_ATTACHED = phrase("The Tavern resources attached to this session; t in the Assembly screen.")
_CARD_POSITIONS = ("system", "description", "personality", "scenario", "examples", "greeting", "depth_prompt")
_TAVERN_TEXT = Source(
    phrase("Tavern text"),
    phrase("Your own words, with SillyTavern's macros and slots, and restricted EJS."),
    _OWN_TEXT,
    _tavern,
    is_text=True,
)
_BUILT_IN = {
    "native-system": Source(
        phrase("System prompt"),
        phrase("DSH's own instructions, and each later update of them."),
        phrase("DSH renders it at every step; the preview shows the latest copy in the log."),
    ),
    "history": Source(
        phrase("History"),
        phrase("Every earlier message. When it is off, the turn in progress still stays."),
        phrase("The session's log, after curation and the history filter."),
    ),
    "input": Source(
        phrase("Input"),
        phrase("The messages that enter this step."),
        phrase("What you type in DSH, with whatever DSH injects beside it."),
    ),
    TEXT_KIND: Source(
        phrase("Custom text"),
        phrase("Your own words, with the variables {names}.", names="{{cwd}} {{provider}} {{model}} {{date}} {{time}}"),
        _OWN_TEXT,
        _custom_text,
        is_text=True,
    ),
    "tavern.text": _TAVERN_TEXT,
    "custom": _TAVERN_TEXT,
    "preset": Source(
        phrase("Preset"),
        phrase("The preset's prompts, and its slots for other content."),
        _ATTACHED,
        _tavern,
        _tavern,
        ("main", "body", "jailbreak", "depth"),
    ),
    "persona": Source(
        phrase("Persona"), phrase("Who you are in the story."), _ATTACHED, _tavern, _tavern, ("persona",)
    ),
    "character": Source(
        phrase("Character card"), phrase("The card's fields."), _ATTACHED, _tavern, _tavern, _CARD_POSITIONS
    ),
    "worldbook": Source(
        phrase("World books"),
        phrase("The entries that the latest messages activate."),
        _ATTACHED,
        _tavern,
        _tavern,
        LORE_POSITIONS,
    ),
    "phi": Source(
        phrase("Post-history"),
        phrase("The card's post-history text, unless the preset took it; then your own."),
        _ATTACHED,
        _tavern,
        _tavern,
    ),
    CANON_KIND: Source(phrase("Canon"), phrase("The character, its world and its story."), _INTERLUDE, _canon),
    RULES_KIND: Source(
        phrase("Story rules"), phrase("How to play the character and use its tools."), _INTERLUDE, _story_rules
    ),
    BLOCK_KIND: Source(
        phrase("Interlude block"),
        phrase("The time, and what the character feels, plans and remembers."),
        _INTERLUDE,
        _interlude_block,
    ),
    "dsh.runtime-context": Source(
        phrase("Runtime context"),
        phrase("DSH's notes on the sandbox, approvals, delegation and its own surface."),
        _RUNTIME_CONTEXT,
        sections=("sandbox:policy", "approval:policy", "subagent:delegation", "harness:source", "app:web-surface"),
    ),
    "dsh.sandbox-policy": Source(
        phrase("Sandbox note"),
        phrase("DSH's note on which files may be changed."),
        _RUNTIME_CONTEXT,
        sections=("sandbox:policy",),
    ),
    "dsh.approval-policy": Source(
        phrase("Approval note"),
        phrase("DSH's note on what needs approval."),
        _RUNTIME_CONTEXT,
        sections=("approval:policy",),
    ),
}
SOURCES = _Sources()


def with_character(strategy: Strategy) -> Strategy:
    """Adds the rules for the Canon, the story rules and the interlude block, where the strategy lacks them.

    To leave one of the three out, a strategy has its rule and switches it off.
    """
    rules = list(strategy.rules)
    kinds = [rule.kind for rule in rules]
    at = kinds.index("native-system") + 1 if "native-system" in kinds else 0
    rules[at:at] = [
        Rule(id=kind.replace(".", "-"), kind=kind, role="system")
        for kind in (CANON_KIND, RULES_KIND)
        if kind not in kinds
    ]
    if BLOCK_KIND not in kinds:
        rules.append(Rule(id="interlude-block", kind=BLOCK_KIND, role="user", delivery="pre-step"))
    return strategy if len(rules) == len(kinds) else strategy.model_copy(update={"rules": rules})
