"""A filter's effect on a session, for people to look at or to write to the log once."""

from collections.abc import Sequence
from dataclasses import dataclass

from dsh_workbench.engines.base.errors import Phrase, phrase
from dsh_workbench.engines.history.filter import Decision
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.fingerprint import fingerprint
from dsh_workbench.engines.messages.prompt import Prompt, emptied, has_sections
from dsh_workbench.engines.messages.tokens import TokenCache
from dsh_workbench.engines.messages.types import MessageSource
from dsh_workbench.engines.plans.changes import Change, Hide, Rewrite
from dsh_workbench.engines.plans.plan import Plan

REASONS: dict[str, Phrase] = {
    "SOURCE_EXCLUDED": phrase("its source is excluded"),
    "SYSTEM_REASSEMBLED": phrase("an old copy of the system prompt"),
    "CURRENT_SYSTEM_PROMPT": phrase("the current system prompt always stays"),
    "SECTIONS_IN_FORCE": phrase("it now holds every section in force"),
    "CURRENT_RUNTIME_CONTEXT": phrase("the current runtime context always stays"),
    "CURRENT_OR_ASSEMBLED_CONTENT": phrase("part of the turn in progress"),
    "PROTECTED_PROTOCOL_MESSAGE": phrase("protected, as the request needs it"),
    "PERSON_THROUGH_PLUGIN": phrase("a person's own words, relayed by a plugin"),
    "NATIVE_REPLACEMENT_RETAINED": phrase("it stands for earlier messages"),
    "SOURCE_REPLAY_RETAINED": phrase("its provider needs it back unchanged"),
    "REASONING_REQUIRED_OR_UNVERIFIED": phrase("reasoning stays in a turn that used tools"),
    "REASONING_EXCLUDED": phrase("reasoning is excluded"),
    "IMAGE_EXCLUDED": phrase("images are excluded"),
    "TEXT_EXCLUDED": phrase("text is excluded"),
    "FRAGMENT_REMOVED": phrase("a fragment is cut"),
    "AMBIGUOUS_FRAGMENT": phrase("a fragment's delimiters are nested or stray, so it stays"),
    "UNCLOSED_FRAGMENT": phrase("a fragment is never closed, so it stays"),
    "EMPTY_AFTER_FILTER": phrase("nothing is left of it"),
}


@dataclass
class SourceUse:
    kind: str
    messages: int = 0
    tokens: int = 0
    saved: int = 0


def saving(decision: Decision, tokens: TokenCache) -> int:
    return tokens.of(decision.node) - (tokens.of(decision.result) if decision.result else 0)


def source_uses(decisions: Sequence[Decision], also: Sequence[str], tokens: TokenCache) -> list[SourceUse]:
    """Each source kind in the session, largest first, and then those that only the policy names."""
    uses: dict[str, SourceUse] = {}
    regenerated = ("system-prompt", "runtime-context")
    current = {decision.node.source: decision for decision in decisions if decision.node.source in regenerated}
    prompts = [decision.node for decision in decisions if decision.node.role == "system"]
    if has_sections(prompts):
        current["system-prompt"] = next(decision for decision in decisions if decision.node is prompts[0])
    for decision in decisions:
        kind = decision.node.source
        if kind not in uses:
            uses[kind] = SourceUse(kind)
        use = uses[kind]
        if decision.result is not decision.node:
            use.saved += saving(decision, tokens)
        if decision is not current.get(kind):  # only the old copies can be excluded
            use.messages += 1
            use.tokens += tokens.of(decision.node)
    return [
        *sorted(uses.values(), key=lambda use: -use.tokens),
        *(SourceUse(kind) for kind in also if kind not in uses),
    ]


def exclusion_plan(plan_id: str, context: Sequence[ContextMessage], decisions: Sequence[Decision]) -> Plan:
    """The same exclusions as an ordinary change to the log."""
    results = {
        decision.node.seq: decision.result.content if decision.result else []
        for decision in decisions
        if decision.action != "keep"
    }
    sources: dict[int, MessageSource] = {}
    prompts = [node for node in context if node.role == "system"]
    if any(node.seq in results for node in prompts):  # the first node must stay, so the current prompt moves there
        current = next(node for node in reversed(prompts) if node.content)
        if has_sections([current]):  # a source says which block is which section, so it changes with the content
            current = Prompt.of(prompts).as_one_message(prompts[0])
            sources = {node.seq: node.message["source"] for node in (*map(emptied, prompts), current)}
        results |= {node.seq: [] for node in prompts} | {prompts[0].seq: current.content}
    changes: list[Change] = []
    for node in context:
        if node.seq in results:
            content, source, expect = results[node.seq], sources.get(node.seq), fingerprint([node])
            if content:
                changes.append(Rewrite(node.seq, content, source, expect=expect))
            else:
                changes.append(Hide(node.seq, source, expect=expect))
    return Plan(plan_id, tuple(changes))
