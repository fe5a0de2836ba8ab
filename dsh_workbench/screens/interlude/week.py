"""The character's week, and the dates that differ from it."""

from datetime import date, timedelta
from typing import Any, NamedTuple

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.reactive import var

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.interlude import replanning, schedule
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.interlude.clock import WEEKDAYS, local
from dsh_workbench.engines.interlude.state import BLOCK_KINDS, DayException, Regime, ScheduleBlock
from dsh_workbench.screens.common.form import Field, switch
from dsh_workbench.screens.interlude.base import CharacterScreen
from dsh_workbench.screens.interlude.forms import choice
from dsh_workbench.screens.interlude.terms import word
from dsh_workbench.ui.i18n import _
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import Cell, LineList

_STYLE_OF_KIND = {"fixed": "prompt", "routine": "tool", "flexible": "keep"}
_MINUTES_PER_CELL = 30


class Row(NamedTuple):
    day: str
    """A weekday's name, or a date."""
    blocks: list[ScheduleBlock]
    day_before: list[ScheduleBlock]
    """The blocks of the day before, which may run into this one."""
    block: ScheduleBlock | None = None
    exception: DayException | None = None


class WeekScreen(CharacterScreen):
    ABOUT = (
        "The week that is in force today, then the dates that differ from it. A block that ends before it starts runs "
        "overnight. The start and end of a **fixed** block advance the story.\n\n"
        "A schedule can hold several weeks, such as term and holidays. Of those whose dates cover a day, the one that "
        "starts latest is in force."
    )
    AUTO_FOCUS = "LineList"
    DEFAULT_CSS = "WeekScreen LineList { height: 1fr; }"
    BINDINGS = [
        Binding("a", "edit(True)", "add", id="week.add", tooltip="Add a block, on one day or several"),
        Binding("enter,e", "edit(False)", "edit", id="week.edit", tooltip="Edit the block"),
        Binding(
            "x,delete",
            "remove",
            "delete",
            id="week.delete",
            tooltip="Delete the block, or all that differs on this date",
        ),
        Binding("s", "skip", "skip once", id="week.skip-once", tooltip="Leave the block out on its next date"),
        Binding(
            "n", "regime(True)", "new week", id="week.new-week", tooltip="Add a copy of this week, for other dates"
        ),
        Binding("r", "regime(False)", "rename", id="week.rename", tooltip="Change this week's name and dates"),
        Binding(
            "v", "next_regime", "other week", id="week.other-week", tooltip="Show the next of the schedule's weeks"
        ),
        Binding(
            "X", "remove_regime", "delete week", id="week.delete-week", show=False, tooltip="Delete this whole week"
        ),
        Binding("escape,q,w", "dismiss", "back", id="week.back", tooltip="Back"),
    ]

    chosen_regime: var[str | None] = var(None, init=False)
    """The id of the week to show in place of the one in force. The stored format calls a week a regime."""

    def __init__(self, open_session: OpenSession) -> None:
        super().__init__(open_session)
        self.listing: LineList[Row] = LineList(self._cells, _hours)

    @property
    def _today(self) -> date:
        return local(self.moment, self.character.config.zone).date()

    @property
    def _regimes(self) -> list[Regime]:
        return self.loaded.state.preplan.regimes if self.loaded and self.loaded.state.preplan else []

    @property
    def _in_force(self) -> Regime | None:
        plan = self.loaded.state.preplan if self.loaded else None
        return schedule.regime_on(plan, self._today) if plan else None

    @property
    def _regime(self) -> Regime | None:
        return next((regime for regime in self._regimes if regime.id == self.chosen_regime), self._in_force)

    @property
    def _regime_id(self) -> str | None:
        return self._regime.id if self._regime else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "next_regime":
            return any(regime is not self._regime for regime in self._regimes)
        if action in ("edit", "regime", "skip") and self.loaded is None:
            return False
        return super().check_action(action, parameters)

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield self.listing
        yield KeyBar()

    def refresh_view(self) -> None:
        self.load()
        self.show_title()
        plan = self.loaded.state.preplan if self.loaded else None
        regime = self._regime
        week = [regime.weekly.get(day, []) if regime else [] for day in WEEKDAYS]
        days = [Row(day, week[index], week[index - 1]) for index, day in enumerate(WEEKDAYS)]
        days += [Row(found.date, found.blocks, [], exception=found) for found in (plan.exceptions if plan else ())]
        self.listing.set_title(self._title(regime) if regime else _("Week"))
        self.refresh_bindings()
        rows = []
        for day in days:
            in_order = sorted(day.blocks, key=lambda block: schedule.minutes_of(block).start)
            rows += [day, *(day._replace(block=block) for block in in_order)]
        self.listing.set_rows(rows)

    def _title(self, regime: Regime) -> str:
        state = _("in force") if regime is self._in_force else _("not in force today")
        return f"{regime.label} · {regime.first_day} → {regime.last_day or '…'} · {state}"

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
                Cell(f"  {block.start}–{block.end}  ", _STYLE_OF_KIND.get(block.kind, "edit")),
                Cell(block.label[:200], "muted" if is_dropped else ""),
                Cell("  " + " · ".join(note for note in notes if note), "muted", 0),
            ]
        is_today = self.loaded and row.day in (WEEKDAYS[self._today.weekday()], self._today.isoformat())
        cells = [Cell(f"{word(row.day)} ◂", "prompt", 15) if is_today else Cell(word(row.day), "strong", 15)]
        spans = [(block, 0) for block in row.blocks] + [(block, 1440) for block in row.day_before]
        for minute in range(0, 1440, _MINUTES_PER_CELL):
            block = next((b for b, since in spans if minute + since in schedule.minutes_of(b)), None)
            if block:
                cells.append(Cell("━", _STYLE_OF_KIND.get(block.kind, "edit")))
            else:
                cells.append(Cell("┼" if minute % 360 == 0 else "┄", "muted"))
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
        with self.showing_refusals():
            row = self.listing.current
            if not row:
                return
            old = None if is_new else row.block
            block = old or ScheduleBlock(id="", start="09:00", end="10:00", label="", kind="routine")
            repeats = replanning.days_with(self._regime, old) if old and self._regime and not row.exception else []
            fields = [
                Field("label", _("What"), block.label),
                Field("start", _("Starts"), block.start),
                Field("end", _("Ends"), block.end),
                Field(
                    "days",
                    _("Days, or a date"),
                    _days_text(repeats or [row.day]),
                    hint="daily, mon-fri, 周六 周日, 2026-09-21",
                ),
                choice("kind", _("Kind"), block.kind, BLOCK_KINDS),
                Field("location", _("Location"), block.location),
                switch("tentative", _("Tentative"), bool(block.tentative)),
            ]
            if len(repeats) > 1:
                choices = [(_("keep it as it was"), []), (_("lose it"), repeats)]
                fields.insert(4, Field("taken_from", _("Days taken out"), [], choices))
            regime_id = self._regime_id

            def put(character: Character, now: int, days: str, **typed: Any) -> None:
                chosen = replanning.parse_days(days, character.config, now)
                replaced = (row.day, old.id) if old else None
                replanning.put_block(character.state, character.config, now, chosen, replaced, regime_id, **typed)

            self.app.push_screen(self.forms.on_state(_("Block"), fields, put))

    @work(group="dialog")
    async def action_remove(self) -> None:
        row, now, regime_id = self.listing.current, self.moment, self._regime_id
        if row and (block := row.block):
            if await self.confirm_deletion(f"{word(row.day)} {block.start}–{block.end} {block.label}"):
                self.change(lambda c: replanning.remove_block(c.state, c.config, now, row.day, block.id, regime_id))
        elif row and row.exception and await self.confirm_deletion(_("All that differs on {date}", date=row.day)):
            self.change(lambda c: replanning.remove_exception(c.state, c.config, now, row.day))

    def action_skip(self) -> None:
        row = self.listing.current
        if row and (block := row.block) and row.day in WEEKDAYS and self._regime is self._in_force:
            days_ahead = (WEEKDAYS.index(row.day) - self._today.weekday()) % 7
            day = (self._today + timedelta(days_ahead)).isoformat()
            done = _("“{label}” is left out on {date}; that date is listed below.", label=block.label, date=day)
            self.change(lambda c: replanning.skip_block(c.state, c.config, self.moment, day, block.id), done)
        else:
            self.app.refuse(Refusal(Code.INVALID, phrase("Only a block of the week in force can be skipped.")))

    def action_regime(self, is_new: bool) -> None:
        old = None if is_new else self._regime
        regime_id = self._regime_id
        fields = [
            Field("label", _("Name"), old and old.label),
            Field("first", _("First day"), old.first_day if old else self._today),
            Field("last", _("Last day"), old and old.last_day, hint=_("none")),
        ]

        def put(character: Character, now: int, **typed: str) -> None:
            saved_id = replanning.put_regime(character.state, character.config, now, regime_id, is_new, **typed)
            self.set_reactive(WeekScreen.chosen_regime, saved_id)  # no watcher: the change is not on disk yet

        about = _("Of the weeks that cover a day, the one that starts latest is in force.")
        self.app.push_screen(self.forms.on_state(_("Week"), fields, put, about=about))

    def action_next_regime(self) -> None:
        ids: list[str | None] = [regime.id for regime in self._regimes]
        following = ids.index(self._regime_id) + 1 if self._regime else 0
        self.chosen_regime = ids[following % len(ids)]

    def watch_chosen_regime(self) -> None:
        self.refresh_view()

    @work(group="dialog")
    async def action_remove_regime(self) -> None:
        if (regime := self._regime) and await self.confirm_deletion(self._title(regime)):
            self.change(lambda c: replanning.remove_regime(c.state, c.config, self.moment, regime.id))


def _hours() -> list[Cell]:
    return [Cell("", "", 15), *(Cell(str(hour), "muted", 180 // _MINUTES_PER_CELL) for hour in range(0, 25, 3))]


def _days_text(days: list[str]) -> str:
    """In the interface's language, and as `parse_days` reads it."""
    return _("daily") if len(days) == len(WEEKDAYS) else " ".join(map(word, days))
