"""A role-play character at a glance, beside the exact block that the model will read."""

from collections.abc import Sequence

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content
from textual.reactive import var
from textual.widgets import Static

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.interlude import corrections, dsh_hds_interlude, memory, store
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.interlude.clock import DAY, MINUTE, WEEKDAYS, local, parse_moment
from dsh_workbench.engines.interlude.forecast import Outlook, outlook
from dsh_workbench.engines.interlude.outbox import OutboxEntry, load_outbox
from dsh_workbench.engines.interlude.state import Fact, Intent, Overlay
from dsh_workbench.screens.common.base import WIDE, stop_if_cancelled
from dsh_workbench.screens.common.bridge_dialog import manage_bridge
from dsh_workbench.screens.common.form import Field, FormScreen
from dsh_workbench.screens.interlude import character_text
from dsh_workbench.screens.interlude.base import CharacterScreen
from dsh_workbench.screens.interlude.character_text import Row
from dsh_workbench.screens.interlude.day_bar import DayBar
from dsh_workbench.screens.interlude.terms import word
from dsh_workbench.screens.registry import TAB_KEYS, make_screen
from dsh_workbench.ui import passages
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.passages import GAP, Passage, line
from dsh_workbench.ui.themes import MUTED
from dsh_workbench.widgets.bars import KeyBar, TitleBar
from dsh_workbench.widgets.line_list import LineList


class InterludeScreen(CharacterScreen):
    ABOUT = (
        "What a role-play character remembers, feels and plans, and the block that tells the model so. A change is "
        "saved at once, and DSH sees it at its next request.\n\n"
        "Moving the clock writes nothing: it shows what would happen until then. **Wake-ups** call the model without "
        "you, at your cost, so they are off until you switch them on for this session."
    )
    AUTO_FOCUS = "LineList"
    BACK_TO = "curate"
    DEFAULT_CSS = "InterludeScreen #clock { background: transparent; }"
    BINDINGS = [
        Binding("s", "start", "start", id="interlude.start", tooltip="Make this a role-play session"),
        Binding("enter,e", "edit(False)", "edit", id="interlude.edit", tooltip="Edit this"),
        Binding("a", "edit(True)", "add", id="interlude.add", tooltip="Add a fact, to-do or overlay to this section"),
        Binding("x,delete", "remove", "delete", id="interlude.delete", tooltip="Delete the fact, to-do or overlay"),
        Binding("0", "now", "now", id="interlude.now", show=False, tooltip="Bring the clock back to now"),
        Binding(
            "right,l",
            "travel(60)",
            "±hour",
            key_display="←→",
            tooltip="Move the clock an hour back or on",
            id="interlude.hour-on",
        ),
        Binding("left,h", "travel(-60)", "hour back", id="interlude.hour-back", show=False),
        Binding(
            "right_square_bracket",
            "travel(1440)",
            "±day",
            key_display="[ ]",
            tooltip="Move the clock a day back or on",
            id="interlude.day-on",
        ),
        Binding("left_square_bracket", "travel(-1440)", "day back", id="interlude.day-back", show=False),
        Binding(
            "comma",
            "travel(-10)",
            "minutes back",
            id="interlude.minutes-back",
            show=False,
            tooltip="Move the clock ten minutes back",
        ),
        Binding(
            "full_stop",
            "travel(10)",
            "minutes on",
            id="interlude.minutes-on",
            show=False,
            tooltip="Move the clock ten minutes on",
        ),
        Binding("w", "week", "week", id="interlude.week", tooltip="Edit the week"),
        Binding(
            "z", "zoom", "zoom", id="interlude.zoom", tooltip="Give the reading pane the whole screen, or take it back"
        ),
        Binding("t", "go_to", "go to", id="interlude.go-to", tooltip="Move the clock to any time"),
        Binding("W", "wake_ups", "wake-ups", id="interlude.wake-ups", tooltip="Switch wake-ups on or off"),
        Binding("Q", "channel", "QQ", id="interlude.qq", tooltip="Open the QQ channel"),
        Binding("escape,q", "back", "back", id="interlude.back", tooltip="Back"),
        *TAB_KEYS,
    ]

    simulated_time: var[int | None] = var(None, init=False, always_update=True)
    """Where the user has moved the clock, or None while it shows the real time."""

    def __init__(self, open_session: OpenSession) -> None:
        super().__init__(open_session)
        self.listing: LineList[Row] = LineList(lambda row: row.cells)
        self.clock, self.day = TitleBar(id="clock"), DayBar()
        self._banner = Static(classes="banner")
        self._outlook: Outlook | None = None
        """What would happen between now and `simulated_time`."""
        self._outbox: Sequence[OutboxEntry] = ()
        self._adding_to: str | None = None
        self._seen: object = None
        self._shape: object = None
        self._first_row: int | None = 1  # start below the story's row, so that the pane shows the block

    @property
    def moment(self) -> int:
        return self.open_session.env.now() if self.simulated_time is None else self.simulated_time

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield self.clock
        yield self.day
        yield self._banner
        yield Container(self.listing, self.pane, classes="split list-first")
        yield KeyBar()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "start":
            return not self.problem and not (self.loaded and (self.loaded.is_run or self.loaded.state.roleplay))
        if action == "now":
            return self.simulated_time is not None
        if action in ("edit", "remove", "travel", "go_to", "wake_ups", "week", "zoom", "channel"):
            return self.loaded is not None
        return super().check_action(action, parameters)

    def poll(self) -> None:
        super().poll()
        if self._stamp() != self._seen:
            self.refresh_view()

    def _stamp(self) -> object:
        """Changes each minute, and whenever the character's files do."""
        minute = self.open_session.env.now() // MINUTE
        return minute, store.change_stamp(self.open_session.log.home, self.session.id)

    def refresh_view(self) -> None:
        self._seen = self._stamp()
        self.load()
        with self.showing_refusals():
            self._outbox = load_outbox(self.open_session.log.home, self.session.id).entries
        self.show_title()
        self._show()

    def watch_simulated_time(self) -> None:
        self._show()

    def _show(self) -> None:
        character, moment = self.loaded, self.moment
        notice = self._notice()
        self._banner.update(Content(notice), layout=bool(notice))
        self._banner.display, self.clock.display = bool(notice), character is not None
        self.pane.display = character is not None
        is_narrow, is_now = self.size.width < WIDE, self.simulated_time is None
        shape = is_narrow, is_now, character, self.problem
        if shape != self._shape:
            self._shape = shape
            # Above the pane, the list needs extra height to show its facts. A forecast needs that room more.
            self.listing.styles.height = "3fr" if is_narrow and is_now else None
            self.refresh_bindings()
        self.day.show(character, moment)
        self.listing.set_title(_("Character"))
        invitation = _("Give this session's character a clock, a memory, moods and plans. Press s to start.")
        self.listing.placeholder = localise(self.problem) if self.problem else invitation
        if character and self.simulated_time is not None:
            self.call_after_refresh(self._look_ahead, character, moment)  # started now, it would slow the paint
        else:
            self.workers.cancel_group(self, "forecast")
            self._show_rows(None)
        if character:
            self._show_clock(character, moment)

    def _show_clock(self, character: Character, moment: int) -> None:
        at = local(moment, character.config.zone)
        facts = [_("now") if self.simulated_time is None else _("simulated; 0 returns to now")]
        facts.append(character.config.time_zone)
        if character.config.rest_window_at(at):
            facts.append(_("resting"))
        wakes = (_("wake-ups on"), "$text-success") if character.wakes_up else (_("wake-ups off"), MUTED)
        self.clock.show(f"{word(WEEKDAYS[at.weekday()])} {at:%Y-%m-%d %H:%M}", facts, Content.styled(*wakes))

    def _show_rows(self, found: Outlook | None) -> None:
        """Keeps the cursor on its item, or moves it to one that has just been added."""
        self._outlook = found
        character = found.character if found else self.loaded
        current = self.listing.current
        now = self.open_session.env.now()
        rows = character_text.rows(character, self._outbox, self.moment, now) if character else []
        known, cursor = {row.key for row in self.listing.rows}, self._first_row
        self._first_row = None
        if current:
            added = [row.key for row in rows if row.section == self._adding_to and row.key not in known]
            wanted = added[0] if added else current.key
            places = [index for index, row in enumerate(rows) if row.key == wanted]
            cursor = min(places, key=lambda index: abs(index - self.listing.cursor), default=None)
            if added:
                self._adding_to = None
        self.listing.set_rows(rows, cursor)

    def _notice(self) -> str:
        if self.loaded is None or self.loaded.is_run:
            return ""
        if dsh_hds_interlude.owns_state(self.open_session.log.home):
            return _(
                "dsh-hds-interlude is installed and runs this character. Changes can be saved while DSH is stopped."
            )
        return _("This character is not being run. Press s, or switch it on in Settings.")

    @work(thread=True, exclusive=True, group="forecast")
    def _look_ahead(self, character: Character, moment: int) -> None:
        found = outlook(character, self.open_session.env.now(), moment, stop_if_cancelled, self._outlook)
        stop_if_cancelled()

        def show_if_current() -> None:
            if self.loaded is character and self.simulated_time == moment:
                self._show_rows(found)

        self.call_later(show_if_current)

    @on(LineList.Moved)
    def _read_current(self) -> None:
        row, character = self.listing.current, self.loaded
        if not (row and character):
            self.pane.show(None, list)
        elif row.section == "story":
            self.pane.set_title(_("Canon and rules, as injected"))
            self.pane.show(
                "story", lambda: passages.plain(f"{character.prompts.canon()}\n\n{character.prompts.rules()}".strip())
            )
        elif row.section == "mood" and self.simulated_time is None:
            self.pane.set_title(_("Mood history, against the threshold"))
            self.pane.show("mood", lambda: character_text.mood_history(character, self.moment, self.pane.size.width))
        elif isinstance(row.item, OutboxEntry) and row.item.chunks:
            chunks = row.item.chunks
            self.pane.set_title(_("Outbox"))
            self.pane.show(row.item.time, lambda: [line(("› ", "muted"), (chunk, "")) for chunk in chunks])
        else:
            self.pane.set_title(
                _("Block, as injected") if self.simulated_time is None else _("Until then, and the block")
            )
            self.pane.show("block", lambda: self._block(character))

    def _block(self, character: Character) -> list[Passage]:
        block = (self._outlook.character if self._outlook else character).block(self.moment)
        result = (
            passages.plain(block)
            if block
            else [line((_("There is nothing to tell, so no block is injected."), "muted"))]
        )
        if self._outlook is None:
            return result
        if self.moment < self.open_session.env.now():
            past = _("The past is not replayed: the state is today's, and only the time and the schedule go back.")
            return [line((past, "strong")), GAP, *result]
        events = character_text.happenings(self._outlook, self.moment)
        premise = _("If nobody writes:") if character.wakes_up else _("If wake-ups were on and nobody wrote:")
        nothing = [line((_("Nothing happens."), "muted"))]
        return [
            line((premise, "strong")),
            *(events or nothing),
            GAP,
            line((_("The block by then:"), "strong")),
            *result,
        ]

    def action_travel(self, minutes: int) -> None:
        whole_minute = self.moment - self.moment % MINUTE
        self._move_clock(max(whole_minute + minutes * MINUTE, DAY))

    def action_now(self) -> None:
        self.simulated_time = None

    def action_go_to(self) -> None:
        def accept(time: str) -> int:
            return parse_moment(time, self.character.config.zone, self.open_session.env.now())

        def closed(moment: int | None) -> None:
            self._move_clock(self.simulated_time if moment is None else moment)

        fields = [Field("time", _("Time"), hint="18:30, +90m, tomorrow 8:00, 09-21 18:30")]
        self.app.push_screen(FormScreen(_("Move the clock"), fields, accept), closed)

    def _move_clock(self, moment: int | None) -> None:
        # The story's row shows no forecast, so leave it. The list repaints when its rows are set.
        self.listing.set_reactive(LineList.cursor, max(self.listing.cursor, 1))
        self.simulated_time = moment

    @on(LineList.Activated)
    def _activated(self) -> None:
        self.action_edit(False)

    def action_edit(self, is_new: bool) -> None:
        if row := self.listing.current:
            if row.section == "schedule":
                self.action_week()
            elif form := self.forms.of_section(row.section, None if is_new else row.item):
                self._adding_to = row.section if is_new or row.item is None else None
                self.app.push_screen(form, self._edited)
            else:
                self.app.refuse(Refusal(Code.READ_ONLY, phrase("The outbox is a record, and cannot be changed.")))

    def _edited(self, is_saved: bool | None) -> None:
        if not is_saved:
            self._adding_to = None

    def action_channel(self) -> None:
        self.app.push_screen(make_screen("qq", self.open_session))

    def action_week(self) -> None:
        self.app.push_screen(make_screen("week", self.open_session))

    @work(group="dialog")
    async def action_remove(self) -> None:
        item = self.listing.current.item if self.listing.current else None
        if not isinstance(item, Fact | Intent | Overlay):
            self.app.refuse(Refusal(Code.READ_ONLY, phrase("Only a fact, a to-do or an overlay can be deleted.")))
            return
        text = item.summary if isinstance(item, Intent) else item.content
        if await self.confirm_deletion(text):
            if isinstance(item, Overlay):
                self.change(lambda character: memory.set_overlay(character.state, 0, item.layer, ""))
            else:
                self.change(lambda character: corrections.remove(character, item.id))

    @work(group="dialog")
    async def action_start(self) -> None:
        with self.showing_refusals():
            store.start_character(self.open_session.env, self.session)
            self.refresh_view()
            await self._offer_bridge()
            zone = self.character.config.time_zone
            self.app.inform(_("The story runs on {zone} time. Enter on Story changes that.", zone=zone))

    async def _offer_bridge(self) -> None:
        without_it = _("The bridge is not installed, so DSH does not run this character.")
        await manage_bridge(self, only_if_needed=True, without_it=without_it)

    @work(group="dialog")
    async def action_wake_ups(self) -> None:
        with self.showing_refusals():
            character, session = self.character, self.session
            if not character.is_run:
                raise Refusal(Code.NOT_RUN, phrase("Only a character that we run can be woken."))
            question = _(
                "While DSH runs, the model is called for due to-dos, and about every {n} minutes to advance the "
                "story. Each call sends the whole context and costs tokens.",
                n=f"{character.config.runtime.auto_advance_interval_minutes:g}",
            )
            if character.wakes_up:
                store.set_wake_ups(session, False)
                self.refresh_view()
            elif await self.confirm(_("Switch wake-ups on?"), question, _("Yes, switch them on")):
                store.set_wake_ups(session, True)
                self.refresh_view()
                await self._offer_bridge()

    def action_back(self) -> None:
        if self.simulated_time is not None:
            self.action_now()
        else:
            super().action_back()
