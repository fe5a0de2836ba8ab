"""A strategy's positions as the user switches and orders them."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any, NamedTuple

from dsh_workbench.engines.assembly.layout import PRIORITIES, Piece, priorities_of
from dsh_workbench.engines.assembly.sources import NATIVE_KINDS
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.strategy.blocks import Place, positions_of
from dsh_workbench.engines.strategy.format import Layout, Position, Strategy


class PositionRow(NamedTuple):
    place: Place
    setting: Position
    pieces: list[Piece]

    @property
    def filled(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.has_text]


def position_rows(strategy: Strategy, pieces: Sequence[Piece]) -> list[PositionRow]:
    """A row for each place, in the order in which the places first occur in `pieces`."""
    settings = positions_of(strategy)
    found: dict[Place, PositionRow] = {}
    for piece in pieces:
        place = piece.place
        if place not in found:
            setting = settings.get(place) or Position(source_id=place.source, position_id=place.position)
            found[place] = PositionRow(place, setting, [])
        found[place].pieces.append(piece)
    return list(found.values())


def switched(strategy: Strategy, row: PositionRow) -> Layout:
    return _with_positions(strategy, {row.place: _editable_setting(row).changed(enabled=not row.setting.enabled)})


def automatic(strategy: Strategy, row: PositionRow) -> Layout:
    return _with_positions(strategy, {row.place: _editable_setting(row).changed(placement="source", anchor=None)})


def moved(strategy: Strategy, rows: Sequence[PositionRow], index: int, target: int) -> Layout:
    """Each position that the user has placed is anchored to the next row, so that anchors never loop."""
    order = list(rows)
    moved_row = order.pop(index)
    order.insert(target, moved_row)
    changes = {}
    for row, following in zip(order, [*order[1:], None], strict=True):
        if row is moved_row or (row.setting.placement == "list" and row.place.source not in NATIVE_KINDS):
            changes[row.place] = _editable_setting(row).changed(placement="list", anchor=_anchor_before(following))
    return _with_positions(strategy, changes)


def _anchor_before(row: PositionRow | None) -> dict[str, str] | str:
    if row is None:
        return "end"
    return {"sourceId": row.place.source, "positionId": row.place.position, "side": "before"}


def with_next_priorities(strategy: Strategy) -> Layout:
    orders = [list(order) for order in permutations(PRIORITIES)]
    current = priorities_of(strategy)
    following = (orders.index(current) + 1) % len(orders) if current else 0
    return _layout(strategy, priority=orders[following])


def _editable_setting(row: PositionRow) -> Position:
    if row.place.source in NATIVE_KINDS:
        raise Refusal(
            Code.READ_ONLY, phrase("These messages are DSH's own."), phrase("Move the other positions around them.")
        )
    return row.setting


def _with_positions(strategy: Strategy, changes: dict[Place, Position]) -> Layout:
    positions = (positions_of(strategy) | changes).values()
    customised = [position for position in positions if not position.enabled or position.placement == "list"]
    return _layout(strategy, positions=customised or None)


def _layout(strategy: Strategy, **fields: Any) -> Layout:
    """The strategy's layout with `fields` changed. A strategy without one starts from a layout that keeps its order."""
    source = "preset-slots" if strategy.placement in ("st", "native-slots") else "manual"
    first = Layout.validated(version=1, source=source, identity="position", priority=priorities_of(strategy))
    return (strategy.layout or first).changed(**fields)
