"""The `snapshot` lifetime: each new version of a text is added, and every earlier one stays where it was sent."""

from collections.abc import Sequence

import msgspec

from dsh_workbench.engines.assembly.diagnostics import Diagnostic
from dsh_workbench.engines.assembly.placed import Placed, added_message, clear_of_exchange
from dsh_workbench.engines.assembly.scene import Scene
from dsh_workbench.engines.refusal import say

_VANISHED = "The earlier copies of “{name}” above no longer apply."


class Snapshot(msgspec.Struct, frozen=True):
    rule: str
    name: str
    """The rule's id and the block's."""
    role: str
    text: str
    after: str | None
    """The id of the logged message that preceded it; None before them all."""
    has_vanished: bool = False


def retain(
    placed: list[Placed], scene: Scene, earlier: Sequence[Snapshot], rules: set[str], diagnostics: list[Diagnostic]
) -> tuple[list[Placed], list[Snapshot]]:
    """`rules` are those with this lifetime. Returns the request, and the snapshots for the next one."""
    logged = [node.message["id"] for node in (*scene.history, *scene.entering)]
    kept = []
    for snapshot in (snapshot for snapshot in earlier if snapshot.rule in rules):
        if snapshot.after is None or snapshot.after in logged:
            kept.append(snapshot)
        else:
            message = say("A copy of rule {id} is left out: the message before it has gone.", id=snapshot.rule)
            diagnostics.append(Diagnostic("SNAPSHOT_ANCHOR_NO_LONGER_ACTIVE", message, snapshot.rule))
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
    route = scene.session.setup.provider, scene.session.setup.model
    for number, snapshot in reversed(list(enumerate([*kept, *notices]))):
        copy = added_message(f"{snapshot.name}:{number}", snapshot.role, snapshot.text, route)
        result.insert(_point_after(result, logged, snapshot.after), Placed(copy, (snapshot.rule,)))
    return result, [*kept, *notices, *new]


def _point_after(placed: list[Placed], logged: list[str], anchor: str | None) -> int:
    """Right after the anchor or, if the filter took that, the nearest message before it that is left."""
    earlier = set(logged[: logged.index(anchor) + 1] if anchor in logged else ())
    for index in reversed(range(len(placed))):
        if placed[index].node.role != "system" and placed[index].node.message["id"] in earlier:
            return clear_of_exchange(placed, index + 1)
    return int(bool(placed) and placed[0].node.role == "system" and not placed[0].is_added)
