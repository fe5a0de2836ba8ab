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
    """In the order in which each first occurs."""
    settings = positions_of(strategy)
    found: dict[Place, PositionRow] = {}
    for piece in pieces:
        if (place := piece.place) not in found:
            setting = settings.get(place) or Position(source_id=place.source, position_id=place.position)
            found[place] = PositionRow(place, setting, [])
        found[place].pieces.append(piece)
    return list(found.values())


def switched(strategy: Strategy, row: PositionRow) -> Layout:
    return _with(strategy, {row.place: _own(row).changed(enabled=not row.setting.enabled)})


def automatic(strategy: Strategy, row: PositionRow) -> Layout:
    return _with(strategy, {row.place: _own(row).changed(placement="source", anchor=None)})


def moved(strategy: Strategy, rows: Sequence[PositionRow], index: int, target: int) -> Layout:
    """Each position that the user has placed is anchored to the next row, so that anchors never loop."""
    order = list(rows)
    order.insert(target, row := order.pop(index))
    changes = {}
    for own, following in zip(order, [*order[1:], None], strict=True):
        if own is row or (own.setting.placement == "list" and own.place.source not in NATIVE_KINDS):
            place = following and following.place
            anchor = {"sourceId": place.source, "positionId": place.position, "side": "before"} if place else "end"
            changes[own.place] = _own(own).changed(placement="list", anchor=anchor)
    return _with(strategy, changes)


def with_next_priorities(strategy: Strategy) -> Layout:
    orders = [list(order) for order in permutations(PRIORITIES)]
    current = priorities_of(strategy)
    return _layout(strategy, priority=orders[(orders.index(current) + 1) % len(orders) if current else 0])


def _own(row: PositionRow) -> Position:
    if row.place.source in NATIVE_KINDS:
        raise Refusal(
            Code.READ_ONLY, phrase("These messages are DSH's own."), phrase("Move the other positions around them.")
        )
    return row.setting


def _with(strategy: Strategy, changes: dict[Place, Position]) -> Layout:
    positions = (positions_of(strategy) | changes).values()
    return _layout(strategy, positions=[p for p in positions if not p.enabled or p.placement == "list"] or None)


def _layout(strategy: Strategy, **fields: Any) -> Layout:
    """A first layout leaves the order as it was."""
    source = "preset-slots" if strategy.placement in ("st", "native-slots") else "manual"
    first = Layout.validated(version=1, source=source, identity="position", priority=priorities_of(strategy))
    return (strategy.layout or first).changed(**fields)
