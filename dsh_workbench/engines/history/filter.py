"""Decides, message by message, what a policy leaves of the history."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dsh_workbench.engines.history.fragments import cut_fragments
from dsh_workbench.engines.history.policy import ContentTypes, Fragment, Policy
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.editing import with_blocks
from dsh_workbench.engines.messages.prompt import Prompt, has_sections
from dsh_workbench.engines.messages.types import ContentBlock, with_text
from dsh_workbench.engines.messages.wire import dialect_of_message


class Decision(Struct, frozen=True, gc=False):
    node: ContextMessage
    result: ContextMessage | None
    reasons: tuple[str, ...] = ()

    @property
    def action(self) -> Literal["keep", "cut", "exclude"]:
        if self.result is None:
            return "exclude"
        return "keep" if self.result is self.node else "cut"


class HistoryFilter:
    """Remembers its decisions, as each request repeats nearly all of the one before."""

    def __init__(self, policy: Policy | None, advanced: bool) -> None:
        self.policy, self.advanced = policy, advanced
        self._excluded = policy.excluded_kinds if policy else set()
        self._types = ContentTypes(reasoning=True)
        self._fragments: list[Fragment] = []
        if policy and advanced:
            self._types = policy.content_types
            self._fragments = [fragment for fragment in policy.fragments if fragment.enabled]
        self._known: dict[tuple[int, bool], Decision] = {}

    def decide(
        self, history: Sequence[ContextMessage], entering: Sequence[ContextMessage] = (), open_turn: int | None = None
    ) -> list[Decision]:
        """`entering` are the messages of this very step, which always stay; so does the dialogue of `open_turn`."""
        if not (self.policy and self.policy.enabled):
            return [Decision(node, node) for node in history]
        everything = [*history, *entering]
        prompts = self._decide_prompts(history, entering)
        current_context = next((node for node in reversed(everything) if node.source == "runtime-context"), None)
        turns_with_tools = {node.turn for node in history if node.role == "tool"}
        known, self._known = self._known, {}
        decisions = []
        for node in history:
            if node.seq in prompts:
                decision = prompts[node.seq]
            elif node is current_context:
                decision = Decision(node, node, ("CURRENT_RUNTIME_CONTEXT",) if node.source in self._excluded else ())
            elif node.turn == open_turn and (node.role == "assistant" or node.is_prompt):
                decision = Decision(node, node, ("CURRENT_OR_ASSEMBLED_CONTENT",))
            else:
                turn_has_tools = node.turn in turns_with_tools
                key = node.seq, turn_has_tools
                earlier = known.get(key)
                decision = earlier if earlier and earlier.node is node else self._decide(node, turn_has_tools)
                self._known[key] = decision
            decisions.append(decision)
        return decisions

    def _decide_prompts(
        self, history: Sequence[ContextMessage], entering: Sequence[ContextMessage]
    ) -> dict[int, Decision]:
        """The decisions on system messages, by seq.

        Excluding them still leaves what is in force: the newest whole prompt, or all sections in one message.
        """
        prompts = [node for node in history if node.role == "system"]
        new = [node for node in entering if node.role == "system"]
        if "system-prompt" not in self._excluded:
            return {node.seq: Decision(node, node) for node in prompts}
        decisions = {node.seq: Decision(node, None, ("SYSTEM_REASSEMBLED",)) for node in prompts}
        if len(prompts) > 1 and has_sections(prompts):
            joined = Prompt.of(prompts).as_one_message(prompts[0])
            decisions[joined.seq] = Decision(prompts[0], joined, ("SECTIONS_IN_FORCE",))
        elif prompts and (not new or has_sections(new)):
            decisions[prompts[-1].seq] = Decision(prompts[-1], prompts[-1], ("CURRENT_SYSTEM_PROMPT",))
        return decisions

    def _decide(self, node: ContextMessage, turn_has_tools: bool) -> Decision:
        is_excluded = node.source in self._excluded
        if protection := self._protection(node):
            return Decision(node, node, (protection,) if is_excluded else ())
        reasons = []
        if is_excluded:
            if not node.calls:
                return Decision(node, None, ("SOURCE_EXCLUDED",))
            reasons.append("PROTECTED_PROTOCOL_MESSAGE")
        blocks = {}
        for index, block in enumerate(node.content):
            kept = self._block(node, block, turn_has_tools, reasons)
            if kept is not None:
                blocks[index] = kept
        unique = tuple(dict.fromkeys(reasons))
        if not blocks:
            return Decision(node, None, (*unique, "EMPTY_AFTER_FILTER"))
        if list(blocks.values()) == node.content:
            return Decision(node, node, unique)
        return Decision(node, replace(node, message=with_blocks(node.message, blocks)), unique)

    def _protection(self, node: ContextMessage) -> str | None:
        if node.role in ("tool", "developer") or (node.source in ("user", "model") and not self.advanced):
            return "PROTECTED_PROTOCOL_MESSAGE"
        if node.is_prompt and node.source != "user":
            return "PERSON_THROUGH_PLUGIN"
        if node.source == "compact-checkpoint" or node.effect in ("summarise", "replace"):
            return "NATIVE_REPLACEMENT_RETAINED"
        return None if dialect_of_message(node) else "SOURCE_REPLAY_RETAINED"

    def _block(
        self, node: ContextMessage, block: ContentBlock, turn_has_tools: bool, reasons: list[str]
    ) -> ContentBlock | None:
        kind = block["type"]
        if kind in ("text", "image", "reasoning") and not getattr(self._types, kind):
            if kind == "reasoning" and _needs_reasoning(node, turn_has_tools):
                reasons.append("REASONING_REQUIRED_OR_UNVERIFIED")
                return block
            reasons.append(f"{kind.upper()}_EXCLUDED")
            return None
        if block["type"] != "text":
            return block
        fragments = [fragment for fragment in self._fragments if fragment.source_kind == node.source]
        if fragments:
            text, problems = cut_fragments(block["text"], fragments)
            reasons += problems
            if text != block["text"]:
                reasons.append("FRAGMENT_REMOVED")
                return with_text(block, text) if text.strip() else None
        return block


def _needs_reasoning(node: ContextMessage, turn_has_tools: bool) -> bool:
    dialect = dialect_of_message(node)
    return dialect is None or dialect.needs_reasoning_back(turn_has_tools)


def surviving(decisions: Sequence[Decision]) -> list[ContextMessage]:
    return [decision.result for decision in decisions if decision.result]
