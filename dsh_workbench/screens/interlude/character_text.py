"""A character at a glance, as the rows of one list."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import RenderableType
from rich.table import Table

from dsh_workbench.engines.interlude import agency, memory, mood, schedule, todos
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.interlude.clock import from_iso, local
from dsh_workbench.engines.interlude.forecast import Happening, Outlook
from dsh_workbench.engines.interlude.outbox import OutboxEntry
from dsh_workbench.engines.interlude.state import Fact, Intent, Overlay
from dsh_workbench.engines.messages.describe import one_line
from dsh_workbench.screens.interlude.terms import word
from dsh_workbench.ui.i18n import _
from dsh_workbench.ui.passages import Passage, Styles, line
from dsh_workbench.widgets.line_list import Cell

_LABEL = 15
_GAUGE = 8
"""The mood gauge's width, in cells, on each side of zero."""
_RISING, _FALLING = " ▁▂▃▄▅▆▇█", " ▔▔▀▀▀▀██"
_OUTBOX_SHOWN = 30
_STYLE_OF_STATUS = {"pending": "summarise", "delivering": "tool", "delivered": "keep", "failed": "drop"}


class Row(NamedTuple):
    section: str
    item: Fact | Intent | Overlay | OutboxEntry | None
    cells: Sequence[Cell]

    @property
    def key(self) -> tuple[str, object]:
        """Identifies the row across edits to its item."""
        if isinstance(self.item, OutboxEntry):
            return self.section, self.item.time
        return self.section, self.item.id if self.item else None


def when(character: Character, instant: int, moment: int) -> str:
    at, today = local(instant, character.config.zone), local(moment, character.config.zone).date()
    return f"{at:%H:%M}" if at.date() == today else f"{at:%m-%d %H:%M}"


def rows(character: Character, outbox: Sequence[OutboxEntry], clock: int, now: int) -> list[Row]:
    """If `clock` is in the past, only the schedule goes back with it. The other rows show the present."""
    moment = max(clock, now)
    state, config = character.state, character.config
    story = config.story.character
    about = one_line(f"{story.name} · {story.profile}".strip(" ·"), 200) or _("Not written yet")
    reached = todos.contacts_today(state, config, moment)
    quota = _("{n} of {limit} contacts today", n=reached, limit=config.proactive.max_per_day)
    return [
        _heading("story", _("Story"), Cell(about, "", 0)),
        _heading(
            "settings",
            _("Settings"),
            Cell(f"{quota} · {word(config.im.say_fallback)}", "muted", 0),
        ),
        *_schedule(character, clock),
        *_mood(character, moment),
        *_agency(character, moment),
        *_todos(character, moment),
        *_facts(character, moment),
        _heading("overlay", _("Overlay"), _hint(state.overlay, _("Lasting changes to the Canon; a adds one"))),
        *(
            Row("overlay", e, [Cell(f"  {word(e.layer)}", "tool", _LABEL), Cell(one_line(e.content, 200), "", 0)])
            for e in state.overlay
        ),
        _heading(
            "continuity",
            _("Continuity"),
            Cell(one_line(state.continuity, 200), "", 0)
            if state.continuity
            else _hint((), _("The story so far; Enter writes it")),
        ),
        _heading("outbox", _("Outbox"), _hint(outbox, _("What the character says will be listed here"))),
        *(_outbox_row(character, entry, moment) for entry in reversed(outbox[-_OUTBOX_SHOWN:])),
    ]


def _heading(section: str, name: str, *cells: Cell) -> Row:
    return Row(section, None, [Cell(name, "prompt", _LABEL), *cells])


def _hint(items: Sequence[object], text: str) -> Cell:
    return Cell("" if items else text, "muted", 0)


def _schedule(character: Character, moment: int) -> Iterator[Row]:
    plans = schedule.projection(character.state.preplan, character.config, moment)
    text = " · ".join(
        f"{'▸ ' if found.start <= moment else ''}{found.block.start}–{found.block.end} "
        f"{'?' if found.is_undisclosed else found.block.label}"
        for found in plans
    )
    yield _heading(
        "schedule",
        _("Schedule"),
        Cell(text, "", 0) if text else _hint((), _("Nothing in the next 12 hours; Enter edits the week")),
    )


def _mood(character: Character, moment: int) -> Iterator[Row]:
    alter, settings = character.state.alter, character.config.alter_system
    limit = mood.threshold(alter, settings, moment)
    filled = min(round(abs(alter.alter_value) / limit * _GAUGE), _GAUGE)
    left, right = (filled, 0) if alter.alter_value < 0 else (0, filled)
    yield _heading(
        "mood",
        _("Mood"),
        Cell(f"{word('relaxed')} ├{'┄' * (_GAUGE - left)}", "muted"),
        Cell("━" * left, "keep"),
        Cell("┼", "muted"),
        Cell("━" * right, "summarise"),
        Cell(f"{'┄' * (_GAUGE - right)}┤ {word('serious')}", "muted"),
        Cell(f"  {alter.alter_value:+g} / ±{limit:.1f}", "", 0),
    )
    if offset := mood.shown_offset(alter, settings):
        figures = _(
            "intensity {intensity}, weight {weight}",
            intensity=f"{offset.intensity:.1f}",
            weight=f"{alter.alter_weight:.2f}",
        )
        yield Row(
            "mood",
            None,
            [
                Cell(f"  {word(offset.direction)}", "edit", _LABEL),
                Cell(f"{figures} · {one_line(offset.description, 200)}", "", 0),
            ],
        )


def mood_history(character: Character, moment: int, width: int) -> list[Passage]:
    """The running total after each shift, either side of zero. A full cell has reached the threshold."""
    alter = character.state.alter
    if not alter.history:
        return [line((_("The mood has not shifted yet."), "muted"))]
    limit, room = mood.threshold(alter, character.config.alter_system, moment), max(width - 20, 8)
    levels = [max(-8, min(shift.alter_value / limit * 8, 8)) for shift in alter.history[-room:]]
    wide = min(room // len(levels), 3)

    def bars(sign: int, marks: str) -> str:
        heights = (level * sign for level in levels)
        # Any shift on this side gets at least the smallest mark.
        return "".join(marks[max(int(height), 1) if height > 0 else 0] * wide for height in heights)

    return [
        line((f"{limit:+5.1f} ┐", "muted"), (bars(1, _RISING), "summarise"), (f" {word('serious')}", "muted")),
        line((f"    0 ┼{'─' * wide * len(levels)}", "muted")),
        line((f"{-limit:+5.1f} ┘", "muted"), (bars(-1, _FALLING), "keep"), (f" {word('relaxed')}", "muted")),
    ]


def _agency(character: Character, moment: int) -> Iterator[Row]:
    state, settings = character.state, character.config.agency
    window, contact_at = agency.assumed_window(state, moment), agency.last_contact(state)
    situation = " · ".join(map(word, (window.activity_load, window.privacy, window.device_access)))
    if agency.current_window(state, moment):
        note = _("until {time}", time=when(character, from_iso(window.valid_until) or 0, moment))
    else:
        note = _("assumed")
    note = " · ".join(filter(None, (note, one_line(window.basis, 100))))
    yield _heading("agency", _("Agency"), Cell(situation), Cell(f" · {note}", "muted", 0))
    of_promise, of_followup = todos.contact_hindrances(state, character.config, moment)
    reason = of_promise or of_followup or agency.AVAILABLE
    verdict, why = Cell(_("allowed: "), "keep"), word(reason)
    if reason != agency.AVAILABLE:
        verdict = Cell(_("denied: "), "drop") if of_promise else Cell(_("promises only: "), "summarise")
        wish = agency.Candidate("promise" if of_promise else "life-event")
        if reason == agency.capacity(window, wish, contact_at, settings, moment):
            recheck = agency.recheck_at(window, wish, contact_at, settings, moment)
            why += _("; recheck {time}", time=when(character, recheck, moment))
    yield Row("agency", None, [Cell(f"  {word('contact')}", "muted", _LABEL), verdict, Cell(why, "", 0)])


def _todos(character: Character, moment: int) -> Iterator[Row]:
    state, config = character.state, character.config
    yield _heading("todos", _("To-dos"), _hint(state.intents, _("What it means to come back to; a adds one")))
    for intent in sorted(
        state.intents, key=lambda i: (i.status not in ("pending", "delivering"), abs(i.due_at - moment))
    ):
        status, why = todos.status_of(intent, state, config, moment, character.wakes_up)
        yield Row(
            "todos",
            intent,
            [
                Cell(f"  {when(character, intent.due_at, moment)}", "muted", _LABEL),
                Cell(one_line(intent.summary, 200), "" if status == "pending" else "muted", 0),
                Cell(f" {one_line(word(why), 28)}" if why else f" {word(intent.kind)}", "drop" if why else "muted"),
                Cell(word(status), _STYLE_OF_STATUS.get(status, "muted"), 11, right=True),
            ],
        )


def _facts(character: Character, moment: int) -> Iterator[Row]:
    state = character.state
    legend = Cell(_("score = importance + confidence + recency + promise"), "muted", 0)
    yield _heading("facts", _("Facts"), legend if state.facts else _hint((), _("What it remembers; a adds one")))
    for rank, fact in enumerate(memory.ranked(state, moment)):
        score, is_sent = memory.score(fact, moment), rank < character.config.runtime.memory_limit
        parts = "+".join(f"{part:.2f}".removeprefix("0") for part in score if part >= 0.005)
        text = Cell(one_line(fact.content, 200), "" if is_sent else "muted", 0)
        yield Row(
            "facts",
            fact,
            [Cell(f"  {score.total:.2f} ", "keep" if is_sent else "muted"), text, Cell(f" {parts}", "muted")],
        )
    for fact in (fact for fact in state.facts if fact.status != "active"):
        yield Row(
            "facts",
            fact,
            [Cell(" " * 7), Cell(one_line(fact.content, 200), "muted", 0), Cell(f" {word(fact.status)}", "muted")],
        )


def _outbox_row(character: Character, entry: OutboxEntry, moment: int) -> Row:
    text = (
        Cell(_("withheld: {reason}", reason=word(entry.withheld)), "drop", 0)
        if entry.withheld
        else Cell(" │ ".join(entry.chunks), "", 0)
    )
    return Row(
        "outbox",
        entry,
        [
            Cell(f"  {when(character, entry.time, moment)}", "muted", _LABEL),
            text,
            Cell(f" {word(entry.cause)}", "muted"),
        ],
    )


def happenings(outlook: Outlook, moment: int) -> list[Passage]:
    counts = [
        _("Silent advances: {n} · {reason}", n=count, reason=word(reason))
        if reason
        else _("Later advances that may speak: {n}", n=count)
        for reason, count in outlook.unlisted.items()
    ]
    listed = [_happening(outlook.character, event, moment) for event in outlook.happenings]
    return [*listed, *(line((count, "muted")) for count in counts)]


def _happening(character: Character, event: Happening, moment: int) -> Passage:
    verbs = {
        "due": (_("comes due"), "summarise"),
        "held": (_("held back"), "drop"),
        "sent": (_("wakes it"), "keep"),
        "bundled": (_("goes along"), "keep"),
        "expired": (_("expires"), "drop"),
        "recovered": (_("is recovered"), "tool"),
        "advance": (_("story advances, may speak"), "tool"),
    }
    subject = word(event.subject) if event.kind == "advance" else event.subject
    reason = f" · {word(event.reason)}" if event.reason else ""
    time = line((when(character, event.time, moment), "muted"))
    what = line(verbs[event.kind], (f"  {subject}", "muted" if event.kind == "advance" else ""), (reason, "muted"))

    def draw(_text: str, styles: Styles) -> RenderableType:
        grid = Table.grid()
        grid.add_column(width=12)
        grid.add_column(overflow="fold")
        grid.add_row(time.draw(time.text, styles), what.draw(what.text, styles))
        return grid

    return Passage(f"{time.text} {what.text}", draw)
