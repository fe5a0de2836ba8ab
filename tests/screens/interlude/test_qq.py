import shutil
from contextlib import asynccontextmanager

import pytest

from dsh_workbench.engines.base.errors import phrase
from dsh_workbench.engines.qq import inbox
from dsh_workbench.engines.qq.bindings import bindings_path
from dsh_workbench.engines.qq.settings import Settings
from dsh_workbench.engines.qq.state import Delivery, changing
from dsh_workbench.engines.qq.status import read_status, report
from dsh_workbench.screens.interlude.qq import QQScreen
from tests.screens.driver import running


@pytest.fixture(autouse=True)
def _without_the_demos_contacts(demo):
    shutil.rmtree(demo.home.shared.qq)
    shutil.rmtree(bindings_path(demo.home).parent)


@asynccontextmanager
async def channel(env, session="lighthouse"):
    async with running(env, session, (80, 24)) as ui:
        await ui.app.push_screen(QQScreen(ui.screen.open_session))
        await ui.settle()
        yield ui


def hear(env, openid, words):
    with changing(env.home) as state:
        inbox.receive(state, Settings(), {"id": words, "author": {"user_openid": openid}, "content": words}, env.now())


def standings(env):
    return {person.openid: person.standing for person in read_status(env).people}


async def test_setting_up_takes_a_name_and_not_a_secret(demo):
    async with channel(demo) as ui:
        assert "off" in ui.row("Connection")
        await ui.press("s", *"12", "tab", *"aB3", "enter")
        assert "not its value" in " ".join(ui.text.replace("│", " ").split())
        assert read_status(demo).state == "off"
        await ui.press("ctrl+u", *"BOT", "enter")
        await ui.until(lambda: ui.screen_name not in ("FormScreen", "ChannelScreen"))  # the bridge is offered
        await ui.press("escape")
        await ui.sees("not running")
        report(demo.home, "reconnecting", phrase("The connection was closed ({code}).", code=4009))
        await ui.sees("closed (4009)")
    assert (read_status(demo).settings.app_id, read_status(demo).settings.secret_ref) == ("12", "BOT")


async def test_contacts_are_accepted_refused_and_unbound(demo):
    hear(demo, "FRIEND", "[b]Hello\x1b[2J")
    async with channel(demo) as ui:
        assert "[b]Hello" in ui.row("FRIEND") and "\x1b" not in ui.text
        await ui.press(*"jjjj", "a", "n")
        assert standings(demo) == {"FRIEND": "waiting"}
        hear(demo, "SELLER", "Buy now")
        await ui.press("a", "y")
        assert "this session" in ui.row("FRIEND") and ui.screen.item.openid == "FRIEND"
        await ui.press("j", "j", "a", "y")
        assert "already talks to FRIEND" in ui.notices
        await ui.press("x", "y")
        assert standings(demo) == {"FRIEND": "accepted", "SELLER": "refused"}
        await ui.press("g", *"jjj", "u", "y", "b", *"PAL", "tab", *"Ren", "enter")
        assert standings(demo) == {"PAL": "accepted", "SELLER": "refused"}
        await ui.sees("Ren")


async def test_a_failed_delivery_shows_why_and_is_resent(demo):
    with changing(demo.home) as state:
        state.deliveries.append(failed := Delivery(1, "PAL", demo.now(), "reply", ["One", "Two"], 0, "failed", sent=1))
        failed.explain(phrase("QQ answered {status}, code {code}.", status=503, code=0))
    async with channel(demo) as ui:
        await ui.press("G")
        assert "failed 1/2" in ui.row("One / Two") and "QQ answered 503" in ui.text
        await ui.press("r")
        assert "to send 1/2" in ui.row("One / Two")


async def test_an_unreadable_bindings_file_is_explained(demo):
    bindings_path(demo.home).parent.mkdir(parents=True)
    bindings_path(demo.home).write_text("{")
    async with channel(demo) as ui:
        await ui.press("a", "x", "r", "i")
        assert "cannot be read" in ui.screen.listing.placeholder and "cannot be read" in ui.notices
        await ui.press("escape")
        assert ui.screen_name != "ChannelScreen"
