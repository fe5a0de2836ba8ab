"""Tavern resources, positions and world-book verdicts as list rows and as passages."""

from collections.abc import Sequence

from dsh_workbench.engines.assembly.layout import Piece
from dsh_workbench.engines.assembly.positions import PositionRow
from dsh_workbench.engines.assembly.sources import SOURCES
from dsh_workbench.engines.messages.describe import one_line
from dsh_workbench.engines.messages.tokens import text_tokens
from dsh_workbench.engines.tavern.lore import Verdict
from dsh_workbench.engines.tavern.resources import Book, Card, Persona, Preset, Resource, kind_of
from dsh_workbench.ui import passages
from dsh_workbench.ui.format import count
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.passages import GAP, Passage, line
from dsh_workbench.widgets.line_list import Cell


def resource_cells(resource: Resource, is_attached: bool, label: str) -> list[Cell]:
    kinds = {"preset": _("preset"), "card": _("card"), "persona": _("persona"), "book": _("world book")}
    return [
        Cell("● " if is_attached else "○ ", "keep" if is_attached else "muted"),
        Cell(kinds[kind_of(resource)], "tool", 12),
        Cell(resource.name, "strong" if is_attached else "", 0),
        Cell(f" {label}", "muted"),
        Cell(_("attached") if is_attached else "", "keep", 9, right=True),
    ]


def resource_details(resource: Resource, greeting: int) -> list[Passage]:
    match resource:
        case Persona():
            return passages.plain(resource.description)
        case Preset():
            return [
                p
                for prompt in resource.prompts
                for p in _switchable(prompt.enabled, prompt.name or prompt.identifier, prompt.role, prompt.content)
            ]
        case Book():
            return [
                p
                for entry in resource.entries
                for p in _switchable(entry.enabled, entry.title, ", ".join(entry.keys), entry.content)
            ]
        case Card():
            texts = {
                name: getattr(resource, name)
                for name in ("description", "personality", "scenario", "examples", "system", "phi")
            }
            if resource.greetings:
                texts[f"greeting {greeting + 1}/{len(resource.greetings)}"] = resource.greetings[greeting]
            own = [
                p for name, text in texts.items() if text for p in (line((name, "strong")), *passages.plain(text), GAP)
            ]
            return own + (resource_details(resource.book, 0) if resource.book else [])


def _switchable(is_on: bool, name: str, about: str, text: str) -> list[Passage]:
    heading = line(("● " if is_on else "○ ", "keep" if is_on else "muted"), (name, "strong"), (f"  {about}", "muted"))
    if not text:
        return [heading]
    return [heading, *passages.plain(text, "" if is_on else "muted"), GAP]


def verdicts(found: Sequence[Verdict]) -> list[Passage]:
    """The included entries come first."""
    return [
        line(
            ("✓ " if is_in else "✗ ", "keep" if is_in else "muted"),
            (entry.title, "strong" if is_in else ""),
            (f"  {localise(reason)}", "muted"),
        )
        for entry, is_in, reason in sorted(found, key=lambda verdict: not verdict.is_in)
    ]


def priority_name(name: str) -> str:
    return {"list": _("you"), "preset": _("a slot"), "resource": _("its own place"), "default": _("rule order")}[name]


def _position_name(position: str) -> str:
    names = {
        "phi": _("post-history"),
        "depth_prompt": _("depth note"),
        "body": _("other prompts"),
        "depth": _("at a depth"),
    }
    return names.get(position) or position.replace("_", " ")


def position_cells(row: PositionRow) -> list[Cell]:
    is_on, filled, first = row.setting.enabled, row.filled, row.pieces[0]
    has_content = bool(filled) or first.is_native
    if any(piece.is_inlined for piece in row.pieces):
        tokens = _("inlined")
    elif filled:
        tokens = count(sum(text_tokens(piece.block.text) for piece in filled))
    else:
        tokens = "" if first.is_native else _("empty")
    name_style = "strong" if filled else "muted"
    by = (filled or row.pieces)[0].placed_by
    return [
        Cell("● " if is_on else "○ ", "keep" if is_on and has_content else "muted"),
        Cell(localise(SOURCES[row.place.source].name), "tool" if first.is_native else name_style),
        Cell(
            "" if row.place.position == "content" else f" › {_position_name(row.place.position)}",
            "" if filled else "muted",
            0,
        ),
        Cell(f" {priority_name(by)}", "edit" if by == "list" else "muted", 14),
        Cell(tokens if is_on else _("off"), "muted", 8, right=True),
    ]


def position_details(row: PositionRow) -> list[Passage]:
    blocks = [passage for piece in row.filled for passage in (_heading(piece), *passages.plain(piece.block.text), GAP)]
    return blocks or [line((localise(SOURCES[row.place.source].holds), "muted")), GAP]


def _heading(piece: Piece) -> Passage:
    by = _("the slot {name}", name=piece.slot.block.id) if piece.slot else priority_name(piece.placed_by)
    depth = "" if piece.depth is None else _("depth {n}", n=piece.depth)
    facts = " · ".join(filter(None, (piece.role, depth, _("rule {id}, placed by {by}", id=piece.rule.id, by=by))))
    return line((one_line(piece.block.title or piece.block.id, 60), "strong"), (f"  {facts}", "muted"))
