"""Puts every rule's blocks in one order: by the user's list, a slot, their own anchor or depth, or rule order."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from dsh_workbench.engines.assembly.sources import NATIVE_KINDS, SOURCES
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.strategy.blocks import HISTORY, INPUT, Anchor, Block, Build, Place
from dsh_workbench.engines.strategy.diagnostics import DiagnosticCode
from dsh_workbench.engines.strategy.format import Position, Rule, Strategy

PRIORITIES = ("preset", "resource", "default")
"""What can place a block: a preset's slot, the resource's own anchor or depth, or the order of the rules."""
PlacedBy = Literal["list", "preset", "resource", "default"]


@dataclass(eq=False)
class Piece:
    """A block on its way into the request. An empty one holds the place of a position without content."""

    rule: Rule
    block: Block
    place: Place
    depth: int | None
    placed_by: PlacedBy = "default"
    slot: "Piece | None" = None
    role: str = "system"
    delivery: str | None = None
    is_inlined: bool = False

    @property
    def is_native(self) -> bool:
        return self.rule.kind in NATIVE_KINDS

    @property
    def has_text(self) -> bool:
        return bool(self.block.text) and not self.block.text.isspace()


def priorities_of(strategy: Strategy) -> list[str] | None:
    """`PRIORITIES` in the strategy's order, strongest first. None if rule order alone places the content."""
    layout = strategy.layout
    if layout and isinstance(layout.priority, list):
        return list(dict.fromkeys(name for name in (*layout.priority, *PRIORITIES) if name in PRIORITIES))
    is_by_rule = strategy.placement == "modules" or (layout and layout.source == "manual" and not layout.priority)
    return None if is_by_rule else list(PRIORITIES)


def arrange(build: Build, rules: Sequence[Rule]) -> list[Piece]:
    from_rules = [piece for rule in rules for piece in _resolve(build, rule)]
    slot_only = _slot_only_pieces(build, from_rules)
    for piece in (*from_rules, *slot_only):
        if piece.place in build.inlined or not (piece.is_native or piece.block.slot or build.is_on(piece.place)):
            piece.is_inlined = piece.has_text and piece.place in build.inlined
            piece.block = Block(piece.block.id, "")
    priorities = priorities_of(build.strategy)
    pieces = _with_slots_filled(build, from_rules, slot_only, priorities)
    pieces = _by_own_anchors(build, pieces, priorities)
    return _by_list(build, pieces)


def _slot_only_pieces(build: Build, from_rules: list[Piece]) -> list[Piece]:
    """The content of the sources that a slot names, but that have no rule in the strategy."""
    ruled = {rule.kind for rule in build.strategy.rules} | {*NATIVE_KINDS}
    named = dict.fromkeys(place.source for piece in from_rules for place in piece.block.slot)
    pieces = []
    for kind in named:
        if kind not in ruled and kind in SOURCES:
            pieces += _resolve(build, Rule(id="slot", kind=kind))
    return pieces


def _by_own_anchors(build: Build, pieces: list[Piece], priorities: list[str] | None) -> list[Piece]:
    """Places what no slot took by its own depth or anchor, unless rule order outranks those."""
    anchors: dict[tuple[Place, Anchor], list[Piece]] = defaultdict(list)
    for piece in pieces:
        if piece.placed_by != "default":
            continue
        if priorities and not _outranks(priorities, "resource", "default"):
            piece.depth = piece.rule.depth
        elif piece.depth is not None:
            piece.placed_by = "resource"
        elif priorities and piece.block.anchor:
            anchors[piece.place, piece.block.anchor].append(piece)
        elif priorities and piece.has_text and "author_note" in piece.place.position:
            message = phrase("The preset has no author's note, so its world-book entries keep their rule's place.")
            build.warn(DiagnosticCode.WORLD_BOOK_SLOT_MISSING, message, is_fallback=True)
    for (_place, anchor), anchored in anchors.items():
        pieces = _moved(pieces, anchored, anchor, "resource") or pieces
    return pieces


def _resolve(build: Build, rule: Rule) -> list[Piece]:
    source = SOURCES[rule.kind]
    resolve = source.parse if rule.input_mode == "text" and source.parse else source.blocks
    try:
        blocks = list(resolve(rule, build)) if resolve else []
    except Refusal as refusal:
        build.fail(refusal.code, phrase("Rule {id}: {cause}", id=rule.id, cause=refusal.cause), rule)
        blocks = []
    filled = {block.position for block in blocks if not block.slot and not block.source}
    blocks += [Block(name, "", position=name) for name in source.positions if name not in filled]
    pieces = []
    for block in blocks:
        place = Place(block.source or rule.kind, block.position)
        depth = block.depth if rule.depth is None else rule.depth
        pieces.append(Piece(rule, block, place, depth))
    return pieces


def _outranks(priorities: list[str], name: str, other: str) -> bool:
    return priorities.index(name) < priorities.index(other)


def _with_slots_filled(
    build: Build, from_rules: list[Piece], slot_only: list[Piece], priorities: list[str] | None
) -> list[Piece]:
    """Each piece goes to the first slot that names its place, and so is emitted once."""
    free: dict[Place, list[Piece]] = defaultdict(list)
    slots_beat_rules = priorities and _outranks(priorities, "preset", "default")
    own_place_beats_slots = priorities and _outranks(priorities, "resource", "preset")
    candidates = [*from_rules, *slot_only] if slots_beat_rules else slot_only
    for piece in candidates:
        has_own_place = piece.block.anchor or piece.depth is not None
        keeps_place = piece.rule.depth is not None or (has_own_place and own_place_beats_slots)
        if not (piece.block.slot or keeps_place or build.is_listed(piece.place)):
            free[piece.place].append(piece)
    contents: dict[Piece, list[Piece]] = {}
    taken: set[Place] = set()
    slots = [piece for piece in from_rules if piece.block.slot]
    for slot in slots:
        places = [place for place in slot.block.slot if slot.depth is None or place not in (HISTORY, INPUT)]
        if taken.intersection(places):
            build.warn(
                DiagnosticCode.LAYOUT_DUPLICATE_SLOT,
                phrase("The slot {name} repeats an earlier one.", name=slot.block.id),
            )
        for kind in {place.source for place in places if place.source not in SOURCES}:
            message = phrase("A slot names the source “{kind}”, which is not installed.", kind=kind)
            build.warn(DiagnosticCode.ASSEMBLY_REFERENCE_UNAVAILABLE, message, slot.rule, is_fallback=True)
        taken.update(places)
        contents[slot] = [piece for place in places for piece in free.pop(place, ())]
        for piece in contents[slot]:
            piece.placed_by, piece.slot, piece.depth = "preset", slot, slot.depth
    pieces: list[Piece] = []
    for piece in from_rules:
        if not piece.slot:  # one that a slot took appears in that slot's contents
            pieces += contents.get(piece, (piece,))
    placed_by_user = [piece for piece in slot_only if build.is_listed(piece.place)]
    return pieces + placed_by_user


def _moved(pieces: list[Piece], moving: list[Piece], anchor: Anchor | None, by: PlacedBy) -> list[Piece] | None:
    """`pieces` with `moving` at the anchor, or at the end if none is given. None if the anchor's place is absent."""
    chosen = set(moving)
    rest = [piece for piece in pieces if piece not in chosen]
    at = len(rest)
    if anchor:
        points = [index for index, piece in enumerate(rest) if piece.place == anchor.place]
        if not points:
            return None
        at = points[0] if anchor.side == "before" else points[-1] + 1
    for piece in moving:
        piece.placed_by, piece.depth = by, None
    return [*rest[:at], *moving, *rest[at:]]


def _by_list(build: Build, pieces: list[Piece]) -> list[Piece]:
    """Moves the positions that the user has placed by hand, each after the one that it is anchored to has moved."""
    if build.strategy.layout and build.strategy.layout.overrides:
        message = phrase("The layout's old moves are kept but not followed; set the positions instead.")
        build.warn(DiagnosticCode.LAYOUT_TARGET_MISSING, message, is_fallback=True)
    anchors = _listed_anchors(build)
    depends_on = {place: [anchor.place] if anchor else [] for place, anchor in anchors.items()}
    try:
        order = list(TopologicalSorter(depends_on).static_order())
    except CycleError:
        build.fail(
            DiagnosticCode.POSITION_ANCHOR_CYCLE,
            phrase("The positions that you placed are anchored to each other in a loop."),
        )
        return pieces
    for place in order:
        if place not in anchors:
            continue
        moving = [piece for piece in pieces if piece.place == place]
        name = "/".join(place)
        if place.source not in SOURCES:
            build.warn(
                DiagnosticCode.POSITION_SOURCE_MISSING,
                phrase("No source has the position {name}.", name=name),
                is_fallback=True,
            )
        elif place.source in NATIVE_KINDS:
            build.warn(DiagnosticCode.POSITION_CONFLICT, phrase("{name} is DSH's own, and does not move.", name=name))
        elif (result := _moved(pieces, moving, anchors[place], "list")) is None:
            build.warn(
                DiagnosticCode.POSITION_ANCHOR_MISSING,
                phrase("What {name} is anchored to is not there.", name=name),
                is_fallback=True,
            )
        else:
            pieces = result
    return pieces


def _listed_anchors(build: Build) -> dict[Place, Anchor | None]:
    """Without an anchor of its own, a position follows the one before it in the list."""
    anchors: dict[Place, Anchor | None] = {}
    previous = Place("native-system")
    for place, position in build.positions.items():
        if position.placement == "list":
            anchors[place] = _anchor_of(position, previous)
        previous = place
    return anchors


def _anchor_of(position: Position, previous: Place) -> Anchor | None:
    """None stands for the end of the request."""
    own = position.anchor
    if isinstance(own, dict):
        place = Place(own.get("sourceId", ""), own.get("positionId", ""))
        return Anchor(place, own.get("side", "after"))
    return None if own == "end" else Anchor(previous, "after")
