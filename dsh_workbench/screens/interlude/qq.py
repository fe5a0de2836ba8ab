"""The QQ channel: its connection, who may write, and what became of each delivery."""

from collections.abc import Callable
from functools import partial

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.qq import actions
from dsh_workbench.engines.qq.settings import load_settings
from dsh_workbench.engines.qq.state import Delivery
from dsh_workbench.engines.qq.status import Person, Status, read_status
from dsh_workbench.screens.common.bridge_dialog import manage_bridge
from dsh_workbench.screens.common.form import Field, FormScreen, switch
from dsh_workbench.screens.common.session_screen import SessionScreen
from dsh_workbench.screens.interlude import qq_text
from dsh_workbench.screens.interlude.qq_text import Row
from dsh_workbench.ui.i18n import _, localise
from dsh_workbench.widgets.bars import KeyBar
from dsh_workbench.widgets.line_list import LineList


class QQScreen(SessionScreen[None]):
    ABOUT = (
        "Lets a character talk on QQ while DSH runs. One bot serves the whole home, and each contact is bound to one "
        "session. Only the outbox is sent.\n\n"
        "A stranger's messages wait here, and reach no session until you **accept** the contact."
    )
    AUTO_FOCUS = "LineList"
    BINDINGS = [
        Binding("a", "accept", "accept", id="channel.accept", tooltip="Accept this contact into this session"),
        Binding(
            "x",
            "remove(True)",
            "refuse",
            id="channel.refuse",
            tooltip="Drop this contact's messages, now and from now on",
        ),
        Binding(
            "u",
            "remove(False)",
            "unbind",
            id="channel.unbind",
            tooltip="Forget this contact, who becomes a stranger again",
        ),
        Binding("r", "resend", "resend", id="channel.resend", tooltip="Send the chunks that did not arrive"),
        Binding("s", "set_up", "set up", id="channel.set-up", tooltip="Set the channel up, or switch it on or off"),
        Binding("b", "bind", "bind", id="channel.bind", tooltip="Bind a contact to this session by openid"),
        Binding(
            "i",
            "import",
            "import",
            id="channel.import",
            tooltip="List the bindings of older dsh-hds-interlude releases as waiting",
        ),
        Binding("escape,q", "back", "back", id="channel.back", tooltip="Back"),
    ]

    def __init__(self, open_session: OpenSession) -> None:
        super().__init__(open_session)
        self.listing: LineList[Row] = LineList(lambda row: row.cells)
        self.status: Status | None = None
        self._env = open_session.env.at(open_session.log.home)

    @property
    def item(self) -> Person | Delivery | None:
        return self.listing.current.item if self.listing.current else None

    def compose(self) -> ComposeResult:
        yield self.title_bar
        yield Container(self.listing, self.pane, classes="split list-first")
        yield KeyBar()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("accept", "remove"):
            is_unbinding = parameters == (False,)
            return isinstance(self.item, Person) and not (is_unbinding and self.item.standing == "waiting")
        if action == "resend":
            return isinstance(self.item, Delivery) and self.item.outcome == "failed"
        return super().check_action(action, parameters)

    def poll(self) -> None:
        super().poll()
        shown = self.status
        self._load()
        if self.status != shown:
            self.refresh_view()

    def _load(self) -> None:
        try:
            self.status = read_status(self._env)
        except Refusal as refusal:
            self.status, self.listing.placeholder = None, localise(refusal)

    def refresh_view(self) -> None:
        self._load()
        self.show_title()
        self.listing.set_title(_("QQ channel"))
        rows = qq_text.rows(self.status, self.open_session.log.id) if self.status else []
        # Rows change while the screen is open. The cursor follows its item, so a key acts on the right contact.
        same = (index for index, row in enumerate(rows) if row.item and _identity(row.item) == _identity(self.item))
        self.listing.set_rows(rows, next(same, None))

    @on(LineList.Moved)
    def _read_current(self) -> None:
        self.refresh_bindings()
        self.pane.set_title(_("Details"))
        details = partial(qq_text.details, self.status, self.item) if self.status else list
        self.pane.show(_identity(self.item), details)

    def _perform(self, action: Callable[..., object], *arguments: object) -> None:
        with self.showing_refusals():
            action(self._env, *arguments)
        self.refresh_view()

    @work(group="dialog")
    async def action_accept(self) -> None:
        person = self.item
        if isinstance(person, Person):
            question = f"{person.name or person.openid}\n\n{_warning()}"
            if await self.confirm(_("Accept?"), question, _("Yes, accept")):
                self._perform(actions.accept, person.openid, self.session)

    @work(group="dialog")
    async def action_remove(self, refuse: bool) -> None:
        person = self.item
        if isinstance(person, Person):
            title, yes = (_("Refuse?"), _("Yes, refuse")) if refuse else (_("Unbind?"), _("Yes, unbind"))
            question = _("Unread messages from {name} are dropped, and unsent ones stay unsent.", name=person.openid)
            if await self.confirm(title, question, yes):
                self._perform(actions.unbind, person.openid, refuse)

    def action_resend(self) -> None:
        if isinstance(self.item, Delivery):
            self._perform(actions.resend, self.item.id)

    def action_bind(self) -> None:
        def accept(openid: str, name: str) -> None:
            actions.accept(self._env, openid.strip(), self.session, name)

        fields = [Field("openid", "openid"), Field("name", _("Name"))]
        self.app.push_screen(FormScreen(_("Bind a contact"), fields, accept, _warning()))

    def action_import(self) -> None:
        with self.showing_refusals():
            self.app.inform(_("Older bindings found: {n}.", n=len(actions.import_older(self._env))))
        self.refresh_view()

    @work(group="dialog")
    async def action_set_up(self) -> None:
        def accept(on: bool, app: str, name: str, passive: bool, typed: bool) -> bool:
            changes = {"appId": app.strip(), "secretRef": name.strip(), "keepPassive": passive}
            actions.set_up(self._env, on, {**changes, "interactive": {"enabled": typed}})
            return on

        with self.showing_refusals():
            home = self.open_session.log.home
            settings = load_settings(home)
            fields = [
                Field("app", _("App id"), settings.app_id),
                Field("name", _("Secret's name"), settings.secret_ref),
                switch("on", _("Switched on"), home.shared.qq_switch.exists() or not settings.app_id),
                switch("passive", _("Replies only"), settings.keep_passive),
                switch("typed", _("Pass on turns typed in DSH"), settings.interactive.enabled),
            ]
            about = _("Keep the secret in DSH's credentials or environment. Only its name is stored here.")
            if await self.app.push_screen_wait(FormScreen(_("QQ channel"), fields, accept, about)):
                await manage_bridge(self, only_if_needed=True)


def _identity(item: Person | Delivery | None) -> object:
    if item is None:
        return None
    return item.openid if isinstance(item, Person) else item.id


def _warning() -> str:
    return _(
        "This contact will speak in this session as you do, at your cost, and the model can use its tools for them."
    )
