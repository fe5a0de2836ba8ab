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
from dsh_workbench.engines.messages.types import text_block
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
    """Why the session's character could not be read. The diagnostics report this too."""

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
        placed = _messages_of(pieces, strategy, inputs, surviving(decisions))
        retained: list[Snapshot] = []
        if snapshot_rules := {rule.id for rule in rules if rule.lifetime == "snapshot"}:
            earlier = msgspec.convert(inputs.session.requests.snapshots(), list[Snapshot])
            placed, retained = snapshots.retain(placed, inputs, earlier, snapshot_rules, diagnostics)
        placed, moved = merge_system(placed, inputs.session.config)
        for rule_id in dict.fromkeys(moved):
            message = phrase(
                "This model takes no system text at that point, so rule {id} joins the prompt.", id=rule_id
            )
            diagnostics.append(Diagnostic(DiagnosticCode.ASSEMBLY_SYSTEM_UPDATES_UNSUPPORTED, message, rule_id))
        diagnostics += _check_result(placed, inputs.session.config.prompt.is_sectioned)
        diagnostics.sort(key=lambda found: not found.is_error)
        return Assembly(placed, diagnostics, decisions, retained, pieces, build.notes, inputs.error)


def _messages_of(
    pieces: Sequence[Piece], strategy: Strategy, inputs: AssemblyInput, history: list[ContextMessage]
) -> list[Placed]:
    """Turns the ordered pieces into messages: DSH's own, and one for each text."""
    native_order = [piece.rule.kind for piece in pieces if piece.is_native]
    natives = _native_modules(strategy, inputs, history, native_order)
    route = inputs.session.config.provider, inputs.session.config.model
    placed: list[Placed] = []
    at_depth: list[tuple[int, float, Placed]] = []
    for piece in pieces:
        if piece.is_native:
            placed += natives.pop(piece.rule.kind, ())
        elif piece.has_text:
            node = added_message(f"{piece.rule.id}:{piece.block.id}", piece.role, piece.block.text, route)
            item = Placed(node, (piece.rule.id,))
            if piece.depth is None:
                placed.append(item)
            else:
                at_depth.append((piece.depth, piece.block.order, item))
    _keep_turn_in_progress(placed, natives.get("history", []), inputs)
    return _with_depths(placed, at_depth)


def _native_modules(
    strategy: Strategy, inputs: AssemblyInput, history: list[ContextMessage], order: list[str]
) -> dict[str, list[Placed]]:
    """DSH's own messages, by the kind of rule that places them. Later system updates stay in the conversation."""
    ids = {rule.kind: rule.id for rule in reversed(strategy.rules) if rule.enabled}
    switched_off: set[str] = set()
    for rule in strategy.rules:
        if not rule.enabled and rule.kind in SOURCES:
            switched_off.update(SOURCES[rule.kind].sections)
    prompts = [node for node in (*history, *inputs.entering) if node.role == "system"]
    # Only in DSH's own order of the three: in any other, an old prompt could come last.
    keeps_updates = order == [*NATIVE_KINDS] and len(prompts) > 1
    head = prompts[:1] if keeps_updates else prompts[-1:]
    if not keeps_updates and len(prompts) > 1 and has_sections(prompts):
        head = [Prompt.of(prompts).as_one_message(prompts[0])]
    system = (ids.get("native-system", ""),)

    def module(kind: str, nodes: Sequence[ContextMessage]) -> list[Placed]:
        own = (ids.get(kind, kind),)
        if switched_off:
            nodes = [kept for node in nodes if (kept := _without_sections(node, switched_off))]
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
    """A runtime-context message without the named sections; None if that leaves none."""
    if node.source != "runtime-context":
        return node
    sections = node.message["source"].get("sections") or ()
    removed = [section.get("text", "") for section in sections if section.get("name") in names]
    if not removed:
        return node
    if len(removed) == len(sections):
        return None
    text = node.text
    for section in removed:
        text = text.replace(f"\n\n{section}", "", 1)
    return node.with_content([text_block(text)])


def _keep_turn_in_progress(placed: list[Placed], unplaced_history: list[Placed], inputs: AssemblyInput) -> None:
    """Keeps the open turn when history is off: without its prompt and tool results, the model could only start over."""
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
    insertions = []
    for depth, _order, item in sorted(at_depth, key=lambda entry: (-entry[0], entry[1])):
        if depth and counted:
            reach = min(depth, len(counted))
            insertions.append((clear[counted[-reach]], item))
        else:
            insertions.append((len(placed), item))
    return with_insertions(placed, insertions)


def _check_result(placed: Sequence[Placed], is_sectioned: bool) -> list[Diagnostic]:
    if not placed:
        message = phrase("The request would hold no message at all.")
        return [Diagnostic(DiagnosticCode.ASSEMBLY_EMPTY, message, is_error=True)]
    if all(item.node.role == "system" for item in placed):
        message = phrase("The request holds only system text, which models refuse.")
        return [Diagnostic(DiagnosticCode.ASSEMBLY_SYSTEM_ONLY, message)]
    if sum(len(item.node.text) for item in placed if item.is_added) > MAX_ADDED_CHARACTERS:
        message = phrase("The added text is past the limit of 2 MiB.")
        return [Diagnostic(DiagnosticCode.ASSEMBLY_TOO_LARGE, message, is_error=True)]
    if is_sectioned:
        return []
    copies = sum(item.is_added and item.node.role == "system" for item in placed[1:])
    if copies > 2:
        message = phrase(
            "Each later system text must repeat the whole prompt: {n} copies. User text need not.", n=copies
        )
        return [Diagnostic(DiagnosticCode.ASSEMBLY_SYSTEM_REPEATED, message)]
    return []


def is_trial_input(node: ContextMessage) -> bool:
    return bool(node.message["id"] == TRIAL_INPUT)
