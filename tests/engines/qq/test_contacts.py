"""Who may write, the bindings file, the settings and the commands."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from dsh_workbench.cli import root
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.qq import actions, inbox
from dsh_workbench.engines.qq.bindings import bindings_path
from dsh_workbench.engines.qq.settings import load_settings
from dsh_workbench.engines.qq.state import Contact, Received
from dsh_workbench.engines.qq.status import read_status
from tests.engines.qq.stand_in import MIRA, SECRET
from tests.support.logs import LogBuilder, files_under


def standings(rig):
    return {person.openid: person.standing for person in rig.status.people}


def run(rig, *arguments):
    return CliRunner().invoke(root, ["qq", *arguments, "--home", str(rig.home.root)])


async def test_strangers_wait_within_bounds_and_refused_ones_leave_no_trace(rig):
    for number in range(52):
        rig.hear(f"s{number}", f"STRANGER{number}")
    for number in range(7):
        rig.hear(f"m{number}", "STRANGER51")
    assert (len(standings(rig)), standings(rig)[MIRA], len(rig.person("STRANGER51").inbox)) == (51, "accepted", 5)
    actions.unbind(rig.env, "STRANGER51", refuse=True)
    before = files_under(rig.home.root)
    rig.hear("again", "STRANGER51")
    rig.hear("odd", "../up")
    assert files_under(rig.home.root) == before


async def test_a_session_takes_one_contact_and_must_have_a_character(rig):
    LogBuilder("coding").turn("Fix it.", "Done.").write(rig.home)
    before = files_under(rig.home.root)
    with pytest.raises(Refusal, match="already talks to MIRA"):
        actions.accept(rig.env, "OTHER", rig.session)
    with pytest.raises(Refusal, match="only a character"):
        actions.accept(rig.env, "OTHER", read_session(rig.home.find("coding")))
    assert files_under(rig.home.root) == before


async def test_older_bindings_are_only_read_and_wait_to_be_accepted(rig):
    old = {"conversationKey": "c2c:OLD", "sessionId": "keeper", "note": "kept"}
    group = {"conversationKey": "group:G", "sessionId": "club"}
    bindings_path(rig.home).write_text(json.dumps({"version": 1, "bindings": {"c2c:OLD": old, "group:G": group}}))
    state = rig.home.interlude_file("session-a")
    state.write_text(stored := json.dumps({"version": 1, "imBinding": {"botId": "qq", "targetId": "OLDER"}}))
    rig.home.interlude_file("broken").write_text("{")
    assert run(rig, "import").output == "OLDER waits to be accepted into session-a.\n"
    assert "no older" in run(rig, "import").output
    assert (standings(rig), state.read_text()) == (dict.fromkeys(["OLD", "OLDER", MIRA], "waiting"), stored)
    actions.accept(rig.env, "OLD", rig.session)
    table = json.loads(bindings_path(rig.home).read_text())
    assert (table["version"], table["bindings"]["qq\0group:G"]) == (2, group)
    assert table["bindings"]["qq\0c2c:OLD"] == {**old, "botId": "qq", "boundAt": "2026-05-28T20:26:40.000Z"}


@pytest.mark.parametrize("content", ["{", "[]", '{"version": 3, "bindings": {}}', '{"version": 2, "bindings": 1}'])
async def test_an_unreadable_bindings_file_is_left_alone(rig, content):
    bindings_path(rig.home).write_text(content)
    result = run(rig, "bind", "NEW", "keeper")
    assert (result.exit_code, bindings_path(rig.home).read_text()) == (1, content)
    assert "bindings.json cannot be read" in result.stderr


@pytest.mark.parametrize(
    "changes", [{"secretRef": SECRET}, {"appId": SECRET}, {"appId": ""}, {"apiUrl": "http://qq.invalid"}], ids=str
)
def test_bad_settings_are_refused_unquoted_and_leave_it_off(env, changes):
    with pytest.raises(Refusal) as refused:
        actions.set_up(env, True, {"appId": "1", **changes})
    assert SECRET not in str(refused.value)
    assert (read_status(env).state, files_under(env.home.root)) == ("off", {})


def test_the_plugins_settings_are_inherited_but_do_not_switch_it_on(env):
    env.home.root.mkdir()
    (env.home.root / "settings.yaml").write_text("hds-interlude: {im: {enabled: true, appId: 77, keepPassive: true}}")
    settings = load_settings(env.home)
    assert (settings.app_id, settings.keep_passive, read_status(env).state) == ("77", True, "off")


async def test_a_handed_message_is_claimed_and_tried_three_times(rig):
    contact = Contact("accepted", inbox=[Received("one", 0), Received("two", 0)])

    def hand(pid, now):
        inbox.confirm(contact, rig.session, pid)
        message = inbox.hand_over(contact, rig.settings, rig.session.next_seq, pid, now, "id")
        return message and message["content"][0]["text"]

    both = "[QQ] one\n[QQ] two"
    assert [hand(1, 0), hand(2, 1), hand(1, 2), hand(2, 60_000), hand(2, 60_001)] == [both, None, both, both, None]


async def test_the_commands(rig):
    rig.character("other")
    rig.hear("m1", "NEWCOMER")
    assert "waiting   NEWCOMER\n          › text of m1" in run(rig, "status").output
    assert [run(rig, "accept", name, "other").exit_code for name in ("NOBODY", "NEW")] == [1, 0]
    assert run(rig, "refuse", "MI").output == f"Refused {MIRA}.\n"
    assert run(rig, "bind", "THIRD", "keeper", "--name", "Ren").exit_code == run(rig, "unbind", "NEW").exit_code == 0
    assert run(rig, "off").exit_code == 0
    found = json.loads(run(rig, "status", "--json").output)
    assert (found["state"], found["quota"]) == ("off", {"used": 0, "limit": 30})
    assert [(person["name"], person["standing"]) for person in found["contacts"]] == [
        ("Ren", "accepted"),
        ("", "refused"),
    ]
    assert (run(rig, "on", "--app-id", "5").exit_code, rig.status.state, rig.status.settings.app_id) == (0, "idle", "5")


def test_a_channel_that_is_off_is_never_imported(env):
    script = """
import sys, pathlib, dsh_workbench.cli
from dsh_workbench.bridge.server import Server
from dsh_workbench.engines.dsh.environment import Environment
server = Server(Environment.of_user(pathlib.Path(sys.argv[1])))
server.answer({"method": "scan", "open": [], "busy": [], "channel": False})
print([name for name in sys.modules if name.startswith(("websockets", "httpx", "dsh_workbench.engines.qq"))])
"""
    assert subprocess.check_output([sys.executable, "-c", script, str(env.home.root)], text=True) == "[]\n"
