"""Runs a strategy: its history filter, and then its rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from dsh_workbench.engines.assembly import snapshots
from dsh_workbench.engines.assembly.checks import check_strategy, running_rules
from dsh_workbench.engines.assembly.layout import Piece, arrange
from dsh_workbench.engines.assembly.placed import Placed, added_message, clear_points, with_insertions
from dsh_workbench.engines.assembly.roles import with_roles
from dsh_workbench.engines.assembly.snapshots import Snapshot
from dsh_workbench.engines.assembly.sources import NATIVE_KINDS, SOURCES, with_character
from dsh_workbench.engines.assembly.system_text import merge_system
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.history.filter import Decision, HistoryFilter, surviving
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.prompt import Prompt, has_sections
from dsh_workbench.engines.messages.types import (
    text_block,
)
from dsh_workbench.engines.strategy.assembly_input import TRIAL_INPUT, AssemblyInput
from dsh_workbench.engines.strategy.blocks import Build
from dsh_workbench.engines.strategy.diagnostics import Diagnostic, DiagnosticCode
from dsh_workbench.engines.strategy.format import Strategy

MAX_ADDED_CHARACTERS = 2 << 20


@dataclass(frozen=True)
class Assembly:
    placed: Sequence[Placed]
    diagnostics: Sequence[Diagnostic]
    decisions: Sequence[Decision]
    snapshots: Sequence[Snapshot]
    pieces: Sequence[Piece]
    """Each block as the layout placed it, before depths, snapshots and merging."""
    notes: Mapping[str, Sequence[Any]]
    """See `Build.notes`."""
    character_error: Refusal | None
    """Why the session's character could not be read. It is among the diagnostics too."""

    @property
    def nodes(self) -> list[ContextMessage]:
        return [item.node for item in self.placed]

    def require_no_error(self) -> None:
        for diagnostic in self.diagnostics:
            if diagnostic.is_error:
                way_out = phrase("Correct the strategy in the workbench's Assembly screen, or turn it off.")
                raise Refusal(diagnostic.code, diagnostic.message, way_out)


class Assembler:
    """Keep one for a session: it remembers the filter's decisions while the policy stays the same."""

    def __init__(self) -> None:
        self._filter = HistoryFilter(None, False)

    def filter_for(self, strategy: Strategy) -> HistoryFilter:
        if (self._filter.policy, self._filter.advanced) != (strategy.history_policy, not strategy.is_standard):
            self._filter = HistoryFilter(strategy.history_policy, not strategy.is_standard)
        return self._filter

    def assemble_next(self, strategy: Strategy, session: Session, now: int, trial_input: str = "") -> Assembly:
        if session.is_live:
            return self.assemble(strategy, AssemblyInput.of_open_step(session, now))
        return self.assemble(strategy, AssemblyInput.of_next_turn(session, now, trial_input))

    def assemble(self, strategy: Strategy, inputs: AssemblyInput) -> Assembly:
        strategy = with_character(strategy) if inputs.character else strategy
        build = Build(strategy, inputs)
        diagnostics = build.diagnostics
        diagnostics += check_strategy(strategy)
        if inputs.error:
            build.fail(DiagnosticCode.INTERLUDE_STATE_UNREADABLE, inputs.error.cause)
        decisions = self.filter_for(strategy).decide(inputs.history, inputs.entering, inputs.open_turn)
        rules = running_rules(strategy)
        pieces = with_roles(build, arrange(build, rules))
        natives = _native_modules(strategy, inputs, surviving(decisions), [p.rule.kind for p in pieces if p.is_native])
        route = inputs.session.config.provider, inputs.session.config.model
        placed: list[Placed] = []
        at_depth: list[tuple[int, float, Placed]] = []
        for piece in pieces:
            if piece.is_native:
                placed += natives.pop(piece.rule.kind, ())
            elif piece.has_text:
                node = added_message(f"{piece.rule.id}:{piece.block.id}", piece.role, piece.block.text, route)
                if piece.depth is None:
                    placed.append(Placed(node, (piece.rule.id,)))
                else:
                    at_depth.append((piece.depth, piece.block.order, Placed(node, (piece.rule.id,))))
        _keep_turn_in_progress(placed, natives.get("history", []), inputs)
        placed = _with_depths(placed, at_depth)
        retained: list[Snapshot] = []
        if lasting := {rule.id for rule in rules if rule.lifetime == "snapshot"}:
            earlier = msgspec.convert(inputs.session.requests.snapshots(), list[Snapshot])
            placed, retained = snapshots.retain(placed, inputs, earlier, lasting, diagnostics)
        placed, moved = merge_system(placed, inputs.session.config)
        for rule_id in dict.fromkeys(moved):
            message = phrase(
                "This model takes no system text at that point, so rule {id} joins the prompt.", id=rule_id
            )
            diagnostics.append(Diagnostic(DiagnosticCode.ASSEMBLY_SYSTEM_UPDATES_UNSUPPORTED, message, rule_id))
        diagnostics += _check_result(placed, inputs.session.config.prompt.is_sectioned)
        diagnostics.sort(key=lambda found: not found.is_error)
        return Assembly(placed, diagnostics, decisions, retained, pieces, build.notes, inputs.error)


def _native_modules(
    strategy: Strategy, inputs: AssemblyInput, history: list[ContextMessage], order: list[str]
) -> dict[str, list[Placed]]:
    """DSH's messages by the module that holds them. Its later system updates keep their place in the conversation."""
    ids = {rule.kind: rule.id for rule in reversed(strategy.rules) if rule.enabled}
    silenced = {
        name
        for rule in strategy.rules
        if not rule.enabled and rule.kind in SOURCES
        for name in SOURCES[rule.kind].sections
    }
    prompts = [node for node in (*history, *inputs.entering) if node.role == "system"]
    keeps_updates = order == [*NATIVE_KINDS] and len(prompts) > 1  # in any other, an old prompt could come last
    head = prompts[:1] if keeps_updates else prompts[-1:]
    if not keeps_updates and len(prompts) > 1 and has_sections(prompts):
        head = [Prompt.of(prompts).as_one_message(prompts[0])]
    system = (ids.get("native-system", ""),)

    def module(kind: str, nodes: Sequence[ContextMessage]) -> list[Placed]:
        own = (ids.get(kind, kind),)
        if silenced:
            nodes = [kept for node in nodes if (kept := _without_sections(node, silenced))]
        return [
            Placed(node, own if node.role != "system" else system)
            for node in nodes
            if node.role != "system" or (keeps_updates and node is not head[0])
        ]

    return {
        "native-system": [Placed(node, system) for node in head],
        "history": module("history", history),
        "input": module("input", inputs.entering),
    }


def _without_sections(node: ContextMessage, names: set[str]) -> ContextMessage | None:
    sections = node.message["source"].get("sections") if node.source == "runtime-context" else None
    silenced = [section.get("text", "") for section in sections or () if section.get("name") in names]
    if not silenced:
        return node
    text = node.text
    for section in silenced:
        text = text.replace(f"\n\n{section}", "", 1)
    return node.with_content([text_block(text)]) if len(silenced) < len(sections or ()) else None


def _keep_turn_in_progress(placed: list[Placed], unplaced_history: list[Placed], inputs: AssemblyInput) -> None:
    """Without its own prompt and tool results, a turn's second step could only start over."""
    turn = [item for item in unplaced_history if item.node.turn == inputs.open_turn]
    if turn:
        conversation = (index for index, item in enumerate(placed) if item.node.role != "system")
        start = next(conversation, len(placed))
        placed[start:start] = turn


def _with_depths(placed: list[Placed], at_depth: list[tuple[int, float, Placed]]) -> list[Placed]:
    """Depth N lies before the Nth-last of DSH's conversation messages; 0 is the very end."""
    if not at_depth:
        return placed
    counted = [
        index
        for index, item in enumerate(placed)
        if not item.is_added and item.node.role not in ("system", "developer")
    ]
    clear = clear_points(placed)
    insertions = [
        (clear[counted[max(-depth, -len(counted))]] if depth and counted else len(placed), item)
        for depth, _order, item in sorted(at_depth, key=lambda entry: (-entry[0], entry[1]))
    ]
    return with_insertions(placed, insertions)


def _check_result(placed: Sequence[Placed], is_sectioned: bool) -> list[Diagnostic]:
    if not placed:
        return [
            Diagnostic(
                DiagnosticCode.ASSEMBLY_EMPTY, phrase("The request would hold no message at all."), is_error=True
            )
        ]
    if all(item.node.role == "system" for item in placed):
        return [
            Diagnostic(
                DiagnosticCode.ASSEMBLY_SYSTEM_ONLY, phrase("The request holds only system text, which models refuse.")
            )
        ]
    if sum(len(item.node.text) for item in placed if item.is_added) > MAX_ADDED_CHARACTERS:
        return [
            Diagnostic(
                DiagnosticCode.ASSEMBLY_TOO_LARGE, phrase("The added text is past the limit of 2 MiB."), is_error=True
            )
        ]
    copies = 0 if is_sectioned else sum(item.is_added and item.node.role == "system" for item in placed[1:])
    if copies > 2:
        message = phrase(
            "Each later system text must repeat the whole prompt: {n} copies. User text need not.", n=copies
        )
        return [Diagnostic(DiagnosticCode.ASSEMBLY_SYSTEM_REPEATED, message)]
    return []


def is_trial_input(node: ContextMessage) -> bool:
    return bool(node.message["id"] == TRIAL_INPUT)
