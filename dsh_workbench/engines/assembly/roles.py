"""Gives each piece its role and, in a standard strategy, its region."""

from dsh_workbench.engines.assembly.checks import standard_region, unsupported
from dsh_workbench.engines.assembly.layout import Piece
from dsh_workbench.engines.base.errors import phrase
from dsh_workbench.engines.strategy.blocks import HISTORY, INPUT, Build
from dsh_workbench.engines.strategy.diagnostics import DiagnosticCode


def with_roles(build: Build, pieces: list[Piece]) -> list[Piece]:
    for piece in pieces:
        piece.role, piece.delivery = _own_role(build, piece), piece.rule.delivery
    if not build.strategy.is_standard:
        places = [piece.place for piece in pieces if piece.is_native or piece.has_text]
        if INPUT in places and ("character", "greeting") in places[places.index(INPUT) :]:
            build.warn(DiagnosticCode.GREETING_AFTER_INPUT, phrase("The greeting comes after the input."))
        return pieces
    if build.strategy.placement == "native-slots":
        _follow_slots(build, pieces)
    pieces = _without_depths(build, pieces)
    for piece in pieces:
        # `check_strategy` has already reported a rule that itself asks for this role.
        if piece.has_text and piece.role == "assistant" and piece.rule.role != "assistant":
            build.note(unsupported(piece.rule, phrase("no text has the assistant's role")))
            break
    return _in_regions(build, pieces)


def _keeps_identity(build: Build) -> bool:
    return bool(build.strategy.layout and build.strategy.layout.identity == "preserve")


def _own_role(build: Build, piece: Piece) -> str:
    own = piece.block.role
    chosen = None if piece.rule.role == "preserve" else piece.rule.role
    placement = build.strategy.placement
    if _keeps_identity(build) or (placement == "native-roles" and piece.rule.kind == "worldbook"):
        return own or chosen or "system"
    holder = piece.slot or piece
    if placement.startswith("native-") and holder.rule.kind == "preset":
        return holder.block.role or "system"
    return chosen or own or "system"


def _follow_slots(build: Build, pieces: list[Piece]) -> None:
    """Slot-first: what the preset or the user places before the history is system text, and after it user text."""
    natives = [piece for piece in pieces if piece.place in (HISTORY, INPUT)]
    is_slotted = any(piece.slot for piece in natives)
    if not is_slotted and any(piece.has_text and piece.rule.kind == "preset" for piece in pieces):
        build.warn(
            DiagnosticCode.NATIVE_SLOTS_ABSENT,
            phrase("The preset has no slot for the history or the input."),
            is_fallback=True,
        )
    has_history_slot = any(piece.slot for piece in natives if piece.place == HISTORY)
    boundary = next((piece for piece in natives if piece.slot), natives[0] if natives else None)
    is_after = False
    for piece in pieces:
        is_after |= piece is boundary
        is_preset = is_slotted and (piece.slot or piece.rule.kind == "preset") and piece.depth is None
        if piece.has_text and (piece.placed_by == "list" or (is_preset and (is_after or has_history_slot))):
            _force_role(build, piece, "user" if is_after else "system")


def _force_role(build: Build, piece: Piece, role: str) -> None:
    if piece.role != role and _keeps_identity(build):
        limit = phrase("the place of {name} changes its role", name=piece.block.title or piece.block.id)
        build.note(unsupported(None, limit))
    elif piece.role != role:
        build.warn(
            DiagnosticCode.NATIVE_ROLE_ADJUSTED,
            phrase("Text takes the role of its place: system before the history, user after."),
        )
    if role == "user" and piece.delivery == "context":
        build.warn(
            DiagnosticCode.NATIVE_DELIVERY_ADJUSTED,
            phrase("Rule {id} is delivered pre-step.", id=piece.rule.id),
            piece.rule,
        )
    piece.role, piece.delivery = role, "pre-step"


def _without_depths(build: Build, pieces: list[Piece]) -> list[Piece]:
    """Removes depths, which a standard strategy lacks. Slot-first puts world-book depths 1 and 0 around the history."""
    edges: dict[int | None, list[Piece]] = {0: [], 1: []}
    has_edges = build.strategy.placement == "native-slots" and any(piece.place == HISTORY for piece in pieces)
    rest = []
    for piece in pieces:
        if has_edges and piece.has_text and piece.rule.kind == "worldbook" and piece.depth in edges:
            _force_role(build, piece, "system" if piece.depth else "user")
            build.warn(
                DiagnosticCode.NATIVE_DEPTH_BOUNDARY,
                phrase("Entries at depth 1 go before the history, and at 0 after it."),
            )
            edges[piece.depth].append(piece)
        else:
            if piece.has_text and piece.depth is not None and piece.rule.depth is None:
                build.warn(
                    DiagnosticCode.NATIVE_DEPTH_APPROXIMATED,
                    phrase("A standard strategy ignores depths; an advanced one keeps them."),
                )
                if has_edges and piece.role == "assistant":
                    _force_role(build, piece, "system")
            rest.append(piece)
        piece.depth = None
    result = []
    for piece in rest:
        if piece.place == HISTORY:
            result += [*edges[1], piece, *edges[0]]
        else:
            result.append(piece)
    return result


def _in_regions(build: Build, pieces: list[Piece]) -> list[Piece]:
    regions, seen = {}, set()
    for piece in pieces:
        if piece.place == HISTORY and INPUT in seen and piece.slot:
            limit = phrase("history and then input must both be on")
            build.note(unsupported(None, limit))
        regions[piece] = standard_region(piece.rule.kind, piece.role, piece.delivery, INPUT in seen)
        seen.add(piece.place)
    # An empty position stays beside its neighbour, so that it can be ordered.
    region = 0
    for piece in pieces:
        if piece.has_text or piece.is_native:
            region = regions[piece]
        else:
            regions[piece] = region
    ordered = sorted(pieces, key=regions.__getitem__)
    before = [piece for piece in pieces if piece.is_native or piece.placed_by == "list"]
    after = [piece for piece in ordered if piece.is_native or piece.placed_by == "list"]
    if before != after and any(piece.placed_by == "list" for piece in before):
        build.warn(
            DiagnosticCode.POSITION_CONFLICT,
            phrase("A position that you placed had to move to the region of its role."),
        )
    return ordered
