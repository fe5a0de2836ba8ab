"""The real Windows DSH: its lock, under each name that a home can have, and the main job from end to end."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from dsh_workbench.engines.actions.apply import apply_to_branch, undo_change
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.dsh.lock import is_held, locked
from tests.bridge.support import BridgedHome, wait_until
from tests.bridge.test_held_sessions import everything, is_whole
from tests.bridge.test_strategies import NOTED
from tests.screens.driver import running
from tests.support.commands import ask
from tests.support.dsh import Dsh, text
from tests.support.logs import conversation
from tests.support.plans import Messages, apply, drop, edit, plan, refused, request
from tests.support.trials import assert_sends_request

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="`make windows` runs it")


@pytest.fixture(params=["link", "mapped drive", "short name"])
def alias(request, env):
    """Another path to the home. Wine 8 makes neither junctions nor drives, but follows links of its host as both."""
    import ctypes

    kernel, root = ctypes.windll.kernel32, env.home.root
    root.mkdir()
    is_wine = hasattr(kernel, "wine_get_unix_file_name")
    if request.param == "short name":
        kernel.GetShortPathNameW(str(root), name := ctypes.create_unicode_buffer(999), 999)
        path = Path(name.value)
    elif request.param == "link":
        path = root.with_name("linked")
        if is_wine:
            on_host("/bin/ln", "-s", host_path(root), host_path(path))
        else:
            subprocess.run(["cmd", "/c", "mklink", "/J", path, root], check=True)
    else:
        path = Path("Q:/", root.name)
        if is_wine:
            on_host("/bin/ln", "-sfn", host_path(root.parent), drive := host_path("C:/").rpartition("c:")[0] + "q:")
            request.addfinalizer(lambda: (on_host("/bin/rm", drive), wait_until(lambda: not path.exists())))
        else:
            subprocess.run(["subst", "Q:", root.parent], check=True)
            request.addfinalizer(lambda: subprocess.run(["subst", "Q:", "/D"]))
    wait_until(lambda: path.exists() and path.samefile(root))
    assert str(path).lower() != str(root).lower()
    return path


def host_path(path):
    import ctypes

    convert = ctypes.cdll.kernel32.wine_get_unix_file_name
    convert.restype = ctypes.c_char_p
    return convert(str(path)).decode()


def on_host(*command):
    subprocess.run(["start", "/unix", *command], shell=True)


def test_the_lock_holds_whichever_side_uses_another_path(env, alias, tmp_path_factory):
    workspace = tmp_path_factory.mktemp("work")  # not on the mapped drive, where DSH's one-file build cannot run
    log = conversation(cwd=workspace).write(env.home)
    for theirs, ours in ((env.home.root, alias), (alias, env.home.root)):
        seen = Home.at(ours).find("sample")
        with Dsh(theirs, cwd=workspace, env={"DSH_HOME": str(theirs)}) as dsh:
            dsh.start(other := f"other-{len(env.home.logs())}")
            dsh.say(other, "Hello.")
            with locked(seen), pytest.raises(Exception, match=r"(?i)already owned"):
                dsh.resume("sample")
            assert not is_held(seen)
            dsh.say("sample", "Go on.")
            assert {entry["id"] for entry in ask(Home(ours), "list") if entry["held"]} == {"sample", other}
            with refused("busy"), locked(seen):
                pass
    assert apply(env, log, drop(*Messages(log).turn(2))).status == "applied"


def test_curate_resume_undo_and_branch_in_a_long_chinese_workspace(env, tmp_path):
    (workspace := tmp_path / ("很长的项目名称" * 4)).mkdir()
    with Dsh(env.home.root, cwd=workspace) as dsh:
        dsh.start("sample")
        for number in range(3):
            dsh.say("sample", f"问题 {number}", [text(f"回答 {number}")])
    log = env.home.find("sample")
    assert len(str(log.path)) > 260
    original, found = request(log), Messages(log)
    apply(env, log, drop(*found.turn(2)), edit(found.replies[0], "改过了"))
    branch = apply_to_branch(env, log, plan()).session.log
    with Dsh(env.home.root, cwd=workspace) as dsh:
        for changed in (log, branch):
            sent = json.dumps(assert_sends_request(dsh, changed), ensure_ascii=False)
            assert ("改过了" in sent, "回答 1" in sent) == (True, False)
    undo_change(env, log)
    with Dsh(env.home.root, cwd=workspace) as dsh:
        assert assert_sends_request(dsh, log)["messages"][:5] == original["messages"][:5]


def test_the_bridge_changes_a_held_session(tmp_path):
    bridged = BridgedHome(tmp_path)
    with bridged.run():
        chat = bridged.chat()
        chat.use(NOTED)
        assert chat.apply(*everything(chat)).status == "queued"
        sent = chat.check()
        assert ("NOTE" in sent, is_whole(sent)) == (True, True)
        assert "no restart is needed" in str(bridged.installation.status().advice)
    with bridged.run():
        assert (is_whole(chat.check()), chat.jobs) == (True, [])


async def test_the_app_applies_and_undoes(env):
    log = conversation().write(env.home)
    original = request(log)
    async with running(env, "sample") as ui:
        await ui.press("D", "enter", "a")
        assert "omitted" in json.dumps(request(log))
        await ui.press("U", "u", "y")
    assert request(log) == original
