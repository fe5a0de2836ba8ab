"""The context by turn, with what the draft will do to each row."""

from typing import NamedTuple

from textual import events
from textual.binding import Binding
from textual.reactive import reactive, var

from dsh_workbench.engines.curation.draft import Draft
from dsh_workbench.engines.curation.outline import Turn
from dsh_workbench.engines.messages.describe import call_subject, first_words, is_dialogue, one_line
from dsh_workbench.engines.messages.placeholders import unframed_summary
from dsh_workbench.engines.messages.provenance import is_listed
from dsh_workbench.ui.format import count, speaker, term
from dsh_workbench.ui.i18n import _
from dsh_workbench.widgets.line_list import Cell, LineList

_STYLE_OF_MARK = {"mixed": "edit", "strip": "mask", "recent": "muted", "fixed": "muted", "unmarked": ""}


class Row(NamedTuple):
    turn: Turn | None
    position: int | None
    """None for the turn's own row."""

    @property
    def positions(self) -> range:
        if self.position is not None:
            return range(self.position, self.position + 1)
        return self.turn.positions if self.turn else range(0)


class TurnList(LineList[Row]):
    BINDINGS = [
        Binding("right,l", "unfold", "unfold", id="turns.unfold", show=False, tooltip="Unfold the turn"),
        Binding("left,h", "fold", "fold", id="turns.fold", show=False, tooltip="Fold the turn"),
        Binding("Z", "toggle_all", "fold all", id="turns.fold-all", show=False, tooltip="Fold or unfold every turn"),
        Binding("right_square_bracket", "turn(1)", "next turn", id="turns.next-turn", show=False, tooltip="Next turn"),
        Binding(
            "left_square_bracket",
            "turn(-1)",
            "previous turn",
            id="turns.previous-turn",
            show=False,
            tooltip="Previous turn",
        ),
    ]

    dialogue_only = var(False, init=False)
    by_size = var(False, init=False)
    """Lists every message, largest first, in place of the turns."""
    matches: reactive[set[int]] = reactive(set)
    """The positions that a search found."""

    def __init__(self) -> None:
        super().__init__(self._row_cells)
        self._draft: Draft | None = None
        self._unfolded: set[int] = set()

    @property
    def selected_positions(self) -> list[int]:
        """A turn's row selects the whole turn, unless the range ends at one of that turn's messages."""
        rows = [self.rows[index] for index in self.selection_rows]
        if len(rows) < 2 or self.by_size:
            return [position for row in rows for position in row.positions]
        return list(range(rows[0].positions.start, rows[-1].positions.stop))

    def show(self, draft: Draft) -> None:
        previous, self._draft = self._draft, draft
        if previous is None or previous.outline is not draft.outline:
            self._rebuild(self._same_place(previous) if previous else None)
        self.refresh()

    def update_title(self) -> None:
        if self.by_size:
            self.set_title(_("Messages, largest first"))
        else:
            self.set_title(_("Turns · dialogue only") if self.dialogue_only else _("Turns"))

    def watch_dialogue_only(self) -> None:
        self._rebuild()

    def watch_by_size(self, by_size: bool) -> None:
        row = self.current
        self._rebuild()
        if by_size:
            self.move_to(0)
        elif row:
            self.reveal(row.positions.start)

    def go_to_turn(self, number: int) -> None:
        """Moves to the turn, or to the summary that replaced it."""
        self.set_reactive(TurnList.by_size, False)  # no watcher: the rows are rebuilt below
        turns = self._draft.outline.turns if self._draft else []
        self._rebuild(next((Row(turn, None) for turn in reversed(turns) if turn.number <= number), None))

    def reveal(self, position: int) -> None:
        if self._draft:
            turns = self._draft.outline.turns
            self._unfolded |= {turn.number for turn in turns if position in turn.positions}
            if not is_dialogue(self._draft.outline.nodes[position]):
                self.set_reactive(TurnList.dialogue_only, False)  # no watcher: the rows are rebuilt below
            self._rebuild(Row(None, position))

    def action_toggle_fold(self) -> None:
        if (row := self.current) and row.turn:
            self._unfolded ^= {row.turn.number}
            self._rebuild(Row(row.turn, None))

    def action_unfold(self) -> None:
        if (row := self.current) and row.turn and row.turn.number not in self._unfolded:
            self.action_toggle_fold()

    def action_fold(self) -> None:
        if (row := self.current) and row.turn and row.turn.number in self._unfolded:
            self.action_toggle_fold()

    def action_toggle_all(self) -> None:
        if self._draft:
            self._unfolded = set() if self._unfolded else {turn.number for turn in self._draft.outline.turns}
            self._rebuild()

    def action_turn(self, direction: int) -> None:
        ahead = range(self.cursor + direction, len(self.rows) if direction > 0 else -1, direction)
        self.move_to(next((index for index in ahead if self.rows[index].position is None), self.cursor))

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        super().on_click(event)
        offset = event.get_content_offset(self)
        row = self.current
        if not offset or not row or event.chain != 1:
            return
        is_on_arrow = offset.x <= 2 and offset.y + self.scroll_offset.y == self.cursor
        if is_on_arrow and row.position is None:
            self.action_toggle_fold()

    def _same_place(self, previous: Draft) -> Row | None:
        """Where the cursor's message, or else its turn, is in the new outline."""
        row = self.current
        if not row or not row.turn or not self._draft:
            return row
        outline = self._draft.outline
        if row.position is not None:
            seq = previous.outline.nodes[row.position].seq
            if seq in outline.position_of:
                return Row(None, outline.position_of[seq])
        return next((Row(turn, None) for turn in reversed(outline.turns) if turn.number <= row.turn.number), None)

    def _rebuild(self, target: Row | None = None) -> None:
        self.update_title()
        if not self._draft:
            return
        target = target or self.current
        outline = self._draft.outline
        shown = is_dialogue if self.dialogue_only else is_listed
        self.anchor_row = None
        if self.by_size:
            order = sorted(range(len(outline.nodes)), key=lambda position: -outline.tokens[position])
            order = [position for position in order if shown(outline.nodes[position])]
            wanted = target.position if target else None
            self.set_rows([Row(None, p) for p in order], next((i for i, p in enumerate(order) if p == wanted), 0))
            return
        before_turns = outline.turns[0].positions.start if outline.turns else len(outline.nodes)
        rows = [] if self.dialogue_only else [Row(None, position) for position in range(before_turns)]
        for turn in outline.turns:
            rows.append(Row(turn, None))
            if turn.number in self._unfolded:
                rows += [Row(turn, position) for position in turn.positions if shown(outline.nodes[position])]
        if target:
            cursor = _nearest(rows, target)
        elif len(rows) > 1 and rows[0].turn is None:
            cursor = 1  # start below the system prompt
        else:
            cursor = 0
        self.set_rows(rows, cursor)

    def _row_cells(self, row: Row) -> list[Cell]:
        assert self._draft
        draft, outline, positions = self._draft, self._draft.outline, row.positions
        effective = draft.turn_mark(positions) if row.position is None else draft.effective_marks[row.position]
        nodes = outline.nodes[positions.start : positions.stop]
        if row.turn and row.position is None:
            arrow = "▾" if row.turn.number in self._unfolded else "▸"
            digits = len(str(outline.turns[-1].number))
            lead = outline.title_message(positions)
            start, style = [Cell(f"{arrow} {row.turn.number:>{digits}}  ", "muted")], "strong"
        else:
            lead = positions.start
            name, name_style = speaker(nodes[0], outline.calls.get(nodes[0].seq))
            start = [Cell("    " if row.turn else "  "), Cell(name, name_style, 8), Cell(" ")]
            style = "muted" if name_style == "muted" else ""
        if any(node.seq in draft.marks.edits for node in nodes):
            badge = Cell("✎", "edit", 2)
        elif any(node.patched for node in nodes):
            badge = Cell("!", "summarise", 2)
        else:
            badge = Cell("•" if any(node.effect for node in nodes) else "", "muted", 2)
        is_default = effective == "summarise" and not any(node.seq in draft.marks.by_seq for node in nodes)
        return [
            *start,
            Cell(self._preview(lead), "muted" if effective == "drop" else style, 0),
            Cell("" if self.matches.isdisjoint(positions) else " ◆", "summarise"),
            Cell(" "),
            badge,
            Cell(term(effective), "muted" if is_default else _STYLE_OF_MARK.get(effective, effective), 9),
            Cell(count(draft.tokens_of(positions)), "muted", 6, right=True),
        ]

    def _preview(self, position: int) -> str:
        assert self._draft
        node = self._draft.edited(position)
        if call := self._draft.outline.calls.get(node.seq):
            return call_subject(call) or one_line(node.text, 160)
        return unframed_summary(first_words(node))


def _nearest(rows: list[Row], target: Row) -> int:
    """The index of `target`, or of the last row before where it would be."""

    def order(row: Row) -> tuple[int, bool]:
        return row.positions.start, row.position is not None

    wanted = order(target)
    return next((index for index in reversed(range(len(rows))) if order(rows[index]) <= wanted), 0)
