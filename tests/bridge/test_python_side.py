"""What DSH does when the Python process dies or cannot start."""

import json

import pytest

from dsh_workbench.engines.assembly.applied import set_applied
from tests.bridge.support import policy, strategy
from tests.bridge.test_held_sessions import everything, is_whole
from tests.bridge.test_strategies import NOTED
from tests.support.dsh import TurnFailed, call, uncompressed


def test_a_killed_python_is_restarted_in_a_plain_home(bridged):
    with bridged.run(uncompressed(bridged.home.root)):
        chat = bridged.chat()
        assert not chat.log.compressed
        assert bridged.pythons() == []
        chat.use(NOTED)
        chat.apply(*everything(chat))
        for _ in range(2):
            sent = chat.check([call("glob", pattern="*")])
            assert ("NOTE" in sent, is_whole(sent)) == (True, True)
            (python,) = bridged.pythons()
            python.kill()
        chat.check_past()


def test_without_python_only_touched_sessions_fail(bridged):
    launch = bridged.home.bridge_module.with_name("launch.json")
    settings = json.loads(launch.read_text())
    settings["command"][0] = str(bridged.workspace / "deleted-python")
    launch.write_text(json.dumps(settings))
    with bridged.run() as dsh:
        filtered, queued = bridged.chat(), bridged.chat()
        filtered.use(strategy(policy=policy(reasoning=False)))
        queued.apply(*everything(queued))
        sent = len(dsh.requests)
        for chat in (filtered, queued):
            with pytest.raises(TurnFailed, match=r"dsh-workbench: nothing was sent.*bridge install"):
                chat.say("Go on.")
        assert len(dsh.requests) == sent
        bridged.chat().check()
        set_applied(filtered.session, None)
        assert "Second thought." in filtered.check()


def test_a_damaged_snapshot_fails_the_turn_until_it_is_replaced(flash):
    chat = flash.chat()
    chat.use(NOTED)
    (flash.home.shared.session(chat.id).folder / "strategy.json").write_text("{")
    sent = len(flash.dsh.requests)
    with pytest.raises(TurnFailed, match=r"nothing was sent.*strategy\.json"):
        chat.say("Go on.")
    assert len(flash.dsh.requests) == sent
    chat.use(NOTED)
    assert "NOTE" in chat.check()
    chat.check_past()
