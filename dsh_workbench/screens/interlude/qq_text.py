"""The QQ channel as the rows of one list, and what the pane says about each."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from dsh_workbench.engines.base.errors import Phrase
from dsh_workbench.engines.messages.describe import one_line
from dsh_workbench.engines.qq.state import Delivery
from dsh_workbench.engines.qq.status import Person, Status
from dsh_workbench.screens.interlude.terms import word
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.ui.passages import GAP, Passage, line
from dsh_workbench.widgets.line_list import Cell

_LABEL = 15


class Row(NamedTuple):
    item: Person | Delivery | None
    cells: Sequence[Cell]


def rows(status: Status, session_id: str) -> list[Row]:
    state, style = _state(status)
    reason = localise(status.reason) if status.reason else ""
    quota = _("{n} of {limit} in 24 hours", n=status.proactive_used, limit=status.settings.proactive.max_per_day)
    result = [
        _heading(_("Connection"), Cell(f"{state}  ", style), Cell(reason, "muted", 0)),
        _heading(_("Proactive"), Cell(_("never: replies only") if status.settings.keep_passive else quota, "", 0)),
    ]
    sections = {
        "accepted": (_("Bindings"), _("None; b binds a contact by openid")),
        "waiting": (_("Waiting"), _("Whoever writes to the bot is listed here")),
        "refused": (_("Refused"), ""),
    }
    for section, (title, hint) in sections.items():
        people = [person for person in status.people if person.standing == section]
        if people or hint:
            result.append(_heading(title, Cell("" if people else hint, "muted", 0)))
        result += [Row(person, _person_cells(person, session_id)) for person in people]
    result.append(_heading(_("Deliveries"), Cell("" if status.deliveries else _("None yet"), "muted", 0)))
    for delivery in status.deliveries:
        outcome, style = _outcome(delivery)
        text = Cell(one_line(" / ".join(delivery.chunks), 200), "", 0)
        result.append(
            Row(delivery, [Cell(f"  {_time(delivery.time)}", "muted", _LABEL), text, Cell(f" {outcome}", style)])
        )
    return result


def details(status: Status, item: Person | Delivery | None) -> list[Passage]:
    if isinstance(item, Person):
        return _person_details(item)
    if isinstance(item, Delivery):
        return _delivery_details(item)
    settings = status.settings
    facts = {_("App id"): settings.app_id or "-", _("Secret's name"): settings.secret_ref, "API": settings.api_url}
    result = [line(_state(status), (f"  {localise(status.reason)}" if status.reason else "", ""))]
    if status.state == "off":
        result.append(line((_("Press s to set the channel up and switch it on."), "")))
    return result + [line((f"{name}  ", "tool"), (value, "")) for name, value in facts.items()]


def _delivery_details(delivery: Delivery) -> list[Passage]:
    result = [line(_outcome(delivery), (f" · {word(delivery.cause)} · {delivery.openid}", "muted"))]
    if delivery.reason:
        result.append(line((localise(Phrase(*delivery.reason)), "")))
    counts = _("Replies: {n}. Proactive: {m}.", n=delivery.sent - delivery.proactive, m=delivery.proactive)
    result.append(line((counts, "muted")))
    for index, chunk in enumerate(delivery.chunks):
        mark = ("✓ ", "keep") if index < delivery.sent else ("· ", "muted")
        result.append(line(mark, (chunk, "")))
    return result


def _heading(name: str, *cells: Cell) -> Row:
    return Row(None, [Cell(name, "prompt", _LABEL), *cells])


def _time(instant: int) -> str:
    return f"{datetime.fromtimestamp(instant / 1000):%m-%d %H:%M}"


def _state(status: Status) -> tuple[str, str]:
    return {
        "off": (_("off"), "muted"),
        "idle": (_("not running"), "summarise"),
        "connecting": (_("connecting"), "summarise"),
        "connected": (_("connected"), "keep"),
        "reconnecting": (_("reconnecting"), "summarise"),
        "stopped": (_("stopped"), "drop"),
    }[status.state]


def _outcome(delivery: Delivery) -> tuple[str, str]:
    name, style = {
        "pending": (_("retrying") if delivery.failures else _("to send"), "summarise"),
        "sent": (_("sent"), "keep"),
        "failed": (_("failed"), "drop"),
        "not-sent": (_("not sent"), "muted"),
    }[delivery.outcome]
    return f"{name} {delivery.sent}/{len(delivery.chunks)}", style


def _person_cells(person: Person, session_id: str) -> list[Cell]:
    name = Cell(f"  {one_line(person.name or person.openid, 60)}", "strong", _LABEL - 1)
    place = _("this session") if person.session_id == session_id else person.session_id
    if person.standing != "accepted":
        return [name, Cell(f" {one_line(person.inbox[-1].text if person.inbox else place, 200)}", "", 0)]
    note = Cell(_("{n} unread", n=len(person.inbox)), "drop" if person.is_stuck else "summarise")
    replies = Cell(_("replies left: {n}", n=person.replies_left), "muted")
    return [name, Cell(f" {one_line(place, 200)}", "", 0), note if person.inbox else replies]


def _person_details(person: Person) -> list[Passage]:
    advice = {
        "accepted": _("Messages reach the session {id} once it is idle.", id=person.session_id),
        "waiting": _("Nothing that this contact writes reaches DSH until you accept it."),
        "refused": _("This contact's messages are dropped unread."),
    }[person.standing]
    stuck = _("DSH did not take these messages. Accept the contact again to retry.")
    return [
        line((f"{person.name} {person.openid}".strip(), "strong")),
        line((stuck, "drop") if person.is_stuck else (advice, "muted")),
        GAP,
        *(line((f"{_time(message.time)}  ", "muted"), (message.text, "")) for message in person.inbox),
    ]
