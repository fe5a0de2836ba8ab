"""The `snapshot` lifetime: each new version of a text is added, and every earlier one stays where it was sent."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

import msgspec

from dsh_workbench.engines.assembly.placed import Placed, added_message, clear_points, with_insertions
from dsh_workbench.engines.base.errors import phrase
from dsh_workbench.engines.strategy.assembly_input import AssemblyInput
from dsh_workbench.engines.strategy.diagnostics import Diagnostic, DiagnosticCode

_VANISHED = "The earlier copies of “{name}” above no longer apply."


class Snapshot(msgspec.Struct, frozen=True):
    rule: str
    name: str
    """The rule's id and the block's."""
    role: str
    text: str
    after: str | None
    """The id of the logged message that preceded the text; None if the text came before them all."""
    has_vanished: bool = False


def retain(
    placed: list[Placed],
    inputs: AssemblyInput,
    earlier: Sequence[Snapshot],
    rules: set[str],
    diagnostics: list[Diagnostic],
) -> tuple[list[Placed], list[Snapshot]]:
    """`rules` are the ids of the rules with this lifetime. Returns the request, and the snapshots for the next one."""
    logged = dict.fromkeys(node.message["id"] for node in (*inputs.history, *inputs.entering))
    kept, orphaned = [], []
    for snapshot in earlier:
        if snapshot.rule not in rules:
            continue
        if snapshot.after is None or snapshot.after in logged:
            kept.append(snapshot)
        else:
            orphaned.append(snapshot.rule)
    for rule_id in dict.fromkeys(orphaned):
        message = phrase("A copy of rule {id} is left out: the message before it has gone.", id=rule_id)
        diagnostics.append(Diagnostic(DiagnosticCode.SNAPSHOT_ANCHOR_NO_LONGER_ACTIVE, message, rule_id))
    latest = {snapshot.name: snapshot for snapshot in kept}
    result: list[Placed] = []
    new: list[Snapshot] = []
    after: str | None = None
    for item in placed:
        node = item.node
        if item.is_added and item.rules[0] in rules:
            name = node.message["id"].removeprefix("workbench:")
            previous = latest.pop(name, None)
            if previous and (previous.role, previous.text) == (node.role, node.text):
                continue
            new.append(Snapshot(item.rules[0], name, node.role, node.text, after))
        elif not item.is_added and node.role != "system":
            after = node.message["id"]
        result.append(item)
    notices = [
        Snapshot(gone.rule, gone.name, "system", _VANISHED.format(name=gone.rule), after, has_vanished=True)
        for gone in latest.values()
        if not gone.has_vanished
    ]
    route = inputs.session.config.provider, inputs.session.config.model
    points = _points_after(result, logged)
    copies = []
    for number, old in enumerate([*kept, *notices]):
        copy = added_message(f"{old.name}:{number}", old.role, old.text, route)
        copies.append((points[old.after], Placed(copy, (old.rule,))))
    return with_insertions(result, copies), [*kept, *notices, *new]


def _points_after(placed: list[Placed], logged: Iterable[str]) -> dict[str | None, int]:
    """The index just after each logged message, by id. For one that the filter took, that of the nearest before it."""
    clear = clear_points(placed)
    has_leading_prompt = bool(placed) and placed[0].node.role == "system" and not placed[0].is_added
    start = 1 if has_leading_prompt else 0
    own: dict[str | None, int] = {
        item.node.message["id"]: clear[index + 1] for index, item in enumerate(placed) if item.node.role != "system"
    }
    anchors = [None, *logged]
    points = accumulate((own.get(anchor, start) for anchor in anchors), max)
    return dict(zip(anchors, points, strict=True))
