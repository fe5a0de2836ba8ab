"""The character's week, and the dates that differ from it."""

from datetime import timedelta
from typing import Any, NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding

from dsh_workbench.engines.curation.desk import Desk
from dsh_workbench.engines.interlude import replanning, schedule
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.interlude.clock import WEEKDAYS, local
from dsh_workbench.engines.interlude.state import BLOCK_KINDS, DayException, ScheduleBlock
from dsh_workbench.i18n import _
from dsh_workbench.screens.character_screen import CharacterScreen
from dsh_workbench.screens.form import Field, switch
from dsh_workbench.screens.interlude_forms import choice
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.interlude_terms import word
from dsh_workbench.widgets.line_list import Cell, LineList

_INKS = {"fixed": "prompt", "routine": "tool", "flexible": "keep"}
_MINUTES_A_CELL = 30


class Row(NamedTuple):
    day: str
    """A weekday's name, or a date."""
    blocks: list[ScheduleBlock]
    block: ScheduleBlock | None = None
    exception: DayException | None = None


class WeekScreen(CharacterScreen):
    ABOUT = (
        "The week that is in force today, then the dates that differ from it. A block that ends before it starts runs "
        "overnight. The start and end of a **fixed** block advance the story."
    )
    AUTO_FOCUS = "LineList"
    DEFAULT_CSS = "WeekScreen LineList { height: 1fr; }"
    BINDINGS = [
        Binding("a", "edit(True)", "add", tooltip="Add a block, on one day or several"),
        Binding("enter,e", "edit(False)", "edit", tooltip="Edit the block"),
        Binding("x,delete", "remove", "delete", tooltip="Delete the block, or all that differs on this date"),
        Binding("s", "skip", "skip once", tooltip="Leave the block out on its next date"),
        Binding("escape,q,w", "dismiss", "back", tooltip="Back"),
    ]

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self.listing: LineList[Row] = LineList(self._cells)

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield self.listing
        yield KeyBar()

    def refresh_view(self) -> None:
        self.load()
        self.show_title(_("Week"))
        plan = self.loaded.state.preplan if self.loaded else None
        regime = (
            plan
            and self.loaded
            and schedule.regime_on(plan, local(self.desk.bench.now(), self.loaded.config.zone).date())
        )
        days = [Row(day, regime.weekly.get(day, []) if regime else []) for day in WEEKDAYS]
        days += [Row(found.date, found.blocks, exception=found) for found in (plan.exceptions if plan else ())]
        self.listing.set_title(regime.label if regime else _("Week"))
        self.listing.set_rows(
            [row for day in days for row in (day, *(day._replace(block=block) for block in day.blocks))]
        )

    def _cells(self, row: Row) -> list[Cell]:
        if block := row.block:
            is_dropped = block not in schedule.without_conflicts(row.blocks)
            notes = [
                block.location,
                word(block.kind),
                block.tentative and _("tentative"),
                is_dropped and _("overlaps, so it is left out"),
            ]
            return [
                Cell(f"  {block.start}–{block.end}  ", _INKS.get(block.kind, "edit")),
                Cell(block.label[:200], "muted" if is_dropped else ""),
                Cell("  " + " · ".join(note for note in notes if note), "muted", 0),
            ]
        cells = [Cell(word(row.day), "strong", 15)]
        for minute in range(0, 1440, _MINUTES_A_CELL):
            block = next(
                (b for b in row.blocks if any(m in schedule.minutes_of(b) for m in (minute, minute + 1440))), None
            )
            cells.append(
                Cell("━", _INKS.get(block.kind, "edit")) if block else Cell("┼" if minute % 360 == 0 else "┄", "muted")
            )
        if exception := row.exception:
            removed = (
                _("instead of the usual")
                if exception.mode == "replace"
                else " ".join(f"−{name}" for name in self._names(exception))
            )
            cells.append(Cell(f"  {removed} {exception.reason}", "muted", 0))
        return cells

    def _names(self, exception: DayException) -> list[str]:
        labels = {row.block.id: row.block.label for row in self.listing.rows if row.block}
        return [labels.get(block_id, block_id) for block_id in exception.remove_block_ids]

    @on(LineList.Activated)
    def _activated(self) -> None:
        self.action_edit(False)

    def action_edit(self, is_new: bool) -> None:
        with self.explaining():
            if not (row := self.listing.current):
                return
            old = None if is_new else row.block
            block = old or ScheduleBlock(id="", start="09:00", end="10:00", label="", kind="routine")
            fields = [
                Field("label", _("What"), block.label),
                Field("start", _("Starts"), block.start),
                Field("end", _("Ends"), block.end),
                Field(
                    "days",
                    _("Days, or a date"),
                    row.day[:3] if row.day in WEEKDAYS else row.day,
                    hint="mon-fri, 周六 周日, 2026-09-21",
                ),
                choice("kind", _("Kind"), block.kind, BLOCK_KINDS),
                Field("location", _("Location"), block.location),
                switch("tentative", _("Tentative"), bool(block.tentative)),
            ]

            def put(character: Character, now: int, days: str, **typed: Any) -> None:
                chosen = replanning.parse_days(days, character.config, now)
                replanning.put_block(
                    character.state, character.config, now, chosen, (row.day, old.id) if old else None, **typed
                )

            self.app.push_screen(self.forms.on_state(_("Block"), fields, put))

    def action_remove(self) -> None:
        row, now = self.listing.current, self.desk.bench.now()
        if row and (block := row.block):
            self.change(
                lambda character: replanning.remove_block(character.state, character.config, now, row.day, block.id)
            )
        elif row and row.exception:
            self.change(lambda character: replanning.remove_exception(character.state, character.config, now, row.day))

    def action_skip(self) -> None:
        row, now = self.listing.current, self.desk.bench.now()
        if row and (block := row.block) and row.day in WEEKDAYS:
            today = local(now, self.character.config.zone).date()
            day = (today + timedelta((WEEKDAYS.index(row.day) - today.weekday()) % 7)).isoformat()
            self.change(lambda character: replanning.skip_block(character.state, character.config, now, day, block.id))
