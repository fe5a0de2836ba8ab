import dataclasses

import httpx
import pytest

from dsh_workbench.engines.interlude import store
from dsh_workbench.engines.interlude.outbox import OutboxEntry, load_outbox, save_outbox
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.qq import actions, inbox
from dsh_workbench.engines.qq.api import Api
from dsh_workbench.engines.qq.sender import Sender
from dsh_workbench.engines.qq.settings import load_settings
from dsh_workbench.engines.qq.state import changing
from dsh_workbench.engines.qq.status import read_status
from tests.engines.qq.stand_in import MIRA, SECRET, SECRET_NAME, Platform
from tests.support.logs import START, LogBuilder


@pytest.fixture
def qq(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Platform() as platform:
        yield platform


def new_client():
    """The stand-in has no TLS, and loading certificates would be most of each test's time."""
    return httpx.AsyncClient(trust_env=False, verify=False)


class Rig:
    """A home whose channel is on and points at the stand-in, with Mira accepted, and a clock that tests move."""

    def __init__(self, env, qq, client):
        self.time, self.client, self.home = START, client, env.home
        self.env = dataclasses.replace(env, environ={SECRET_NAME: SECRET}, now=lambda: self.time)
        self.session = self.character("keeper")
        self.configure(**qq.settings)
        actions.accept(self.env, MIRA, self.session)

    def character(self, name):
        LogBuilder(name).turn("Hello.", "Hello.").write(self.home)
        store.start_character(self.env, session := read_session(self.home.find(name)))
        return session

    def configure(self, **changes):
        actions.set_up(self.env, True, changes)
        self.restart()

    def restart(self):
        self.settings = load_settings(self.home)
        self.api = Api(self.client, self.settings, lambda: self.env.environ.get(SECRET_NAME), self.env.now)
        self.sender = Sender(self.env, self.settings, self.api)

    @property
    def status(self):
        return read_status(self.env)

    @property
    def outcomes(self):
        return [(delivery.outcome, delivery.sent) for delivery in reversed(self.status.deliveries)]

    def person(self, openid=MIRA):
        return next(person for person in self.status.people if person.openid == openid)

    def hear(self, message_id, openid=MIRA):
        event = {"id": message_id, "author": {"user_openid": openid}, "content": f"text of {message_id}"}
        with changing(self.home) as state:
            inbox.receive(state, self.settings, event, self.time)

    def speak(self, *chunks, cause="reply", answers_qq=True, withheld=None):
        self.time += 1
        outbox = load_outbox(self.home, self.session.id)
        outbox.entries.append(OutboxEntry(self.time, len(outbox.entries), cause, list(chunks), withheld, answers_qq))
        save_outbox(self.home, self.session.id, outbox)

    async def deliver(self, seconds=5):
        """Runs the sender for that long on the rig's clock."""
        end = self.time + seconds * 1000
        while self.time < end:
            wait = await self.sender.step()
            self.time += round(wait * 1000)


@pytest.fixture
async def rig(env, qq):
    async with new_client() as client:
        yield Rig(env, qq, client)
