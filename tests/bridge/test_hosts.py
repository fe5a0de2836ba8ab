"""The bridge in a DSH other than the one that it was written for, and what `bridge status` says of each."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from dsh_workbench.bridge.installation import Installation
from dsh_workbench.engines.assembly.applied import set_applied
from dsh_workbench.engines.dsh.processes import is_dsh_command
from dsh_workbench.engines.dsh.releases import ROW_TYPES
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.plans.queue import Job, Queue
from tests.bridge.support import HISTORY, INPUT, SYSTEM, Chat, note, strategy, wait_until, words_in
from tests.bridge.test_held_sessions import everything, is_whole
from tests.bridge.test_strategies import NOTED
from tests.engines.doctor.support import doctor
from tests.support import hosts
from tests.support.commands import ask, run
from tests.support.dsh import Dsh, TurnFailed
from tests.support.logs import conversation
from tests.support.plans import edit, plan


def reshaped(bridged, shape):
    before, after = bridged.home.bridge_module.read_text().split(" import(")
    (copy := bridged.home.bridge_module.with_name("copy.mjs")).write_text(f"{before} importReshaped({after}")
    wrapper = shutil.copy(Path(__file__).with_name("reshape.mjs"), bridged.puppet.parent)
    running = bridged.run(
        {"id": "dsh-workbench", "disabled": True}, {"insert": [{"id": "reshaped", "name": str(wrapper)}]}
    )
    running._env = {"TEST_SHAPE": shape, "TEST_BRIDGE": copy.as_uri()}
    return running


def test_it_reports_the_dsh_that_it_runs_in(bridged):
    builder = conversation()
    builder.add("cost-meter/tick", {})
    log = builder.write(bridged.home)
    with bridged.run() as dsh:
        bridged.chat()
        status = ask(bridged.home, "bridge", "status")
        (found,) = status["dsh"]
        assert (found["version"], found["format"], found["running"]) == ("0.2.1-rc.2", 4, True)
        assert {"turn/start", "todo/write"} < set(found["event_types"]) < set(ROW_TYPES)
        assert found["abilities"] == ["requests", "records", "tools", "wake-ups"]
        assert (status["restart_needed"], status["not_loaded"], status["python_error"]) == (False, False, None)
        assert "no restart is needed" in run(bridged.home, "bridge", "install").stdout

        assert doctor(bridged.home, "--fix")["sample"]["result"] is None  # a later DSH may share the home
        assert doctor(bridged.home, "sample", "--fix")["sample"]["result"] == "sample"
        dsh.resume(log.id)
    assert "Last seen, DSH 0.2.1-rc.2" in run(bridged.home, "bridge", "status").stdout


def test_exports_are_found_in_another_package(bridged):
    with reshaped(bridged, "moved"):
        chat = bridged.chat()
        chat.use(NOTED)
        chat.apply(*everything(chat))
        sent = chat.check()
        assert ("NOTE" in sent, is_whole(sent)) == (True, True)
        assert read_session(chat.log).history.plan_ids
        chat.check_past()


def test_without_any_export_changes_apply_to_each_request_and_are_written_later(bridged):
    with reshaped(bridged, "missing") as dsh:
        chat, lasting = bridged.chat(), bridged.chat()
        chat.use(NOTED)
        chat.apply(*everything(chat))
        sent = words_in(chat.say("Go on.")[0])
        assert ("NOTE" in sent, is_whole(sent), len(chat.jobs)) == (True, True, 1)
        assert "takes no records" in run(bridged.home, "bridge", "status").stdout

        lasting.use(strategy(SYSTEM, HISTORY, INPUT, note("user", lifetime="snapshot")))
        requests = len(dsh.requests)
        with pytest.raises(TurnFailed, match="snapshots"):
            lasting.say("Go on.")
        assert len(dsh.requests) == requests
    with bridged.run():
        assert (is_whole(chat.check()), chat.jobs) == (True, [])


@pytest.mark.parametrize("shape", ["no sessions", "no llm", "no llm/stream"])
def test_where_it_cannot_work_only_touched_sessions_fail(bridged, shape):
    with reshaped(bridged, shape) as dsh:
        assembled, queued = bridged.chat(), bridged.chat()
        assembled.use(NOTED)
        Queue(queued.log).put(Job(1, plan(edit(queued.saying("Third answer."), "New."))))
        requests = len(dsh.requests)
        for chat in (assembled, queued):
            with pytest.raises(TurnFailed, match="dsh-workbench: nothing was sent"):
                chat.say("Go on.")
        assert len(dsh.requests) == requests
        assert "cannot change this DSH's requests" in str(bridged.installation.status().advice)
        bridged.chat().check()


@pytest.mark.parametrize("shape", ["no tools", "no agents", "no agent/pre-step", "no loader"])
def test_it_does_without_what_is_optional(bridged, shape):
    with reshaped(bridged, shape):
        chat = bridged.chat()
        chat.use(NOTED)
        chat.apply(*everything(chat))
        sent = words_in(chat.say("Go on.")[0])
        assert ("NOTE" in sent, is_whole(sent)) == (True, True)


@pytest.mark.parametrize(("version", "log_format"), [("0.1.5rc1", 3), ("0.1.2rc1", 0)])
def test_an_older_dsh_starts_and_never_sends_a_session_without_its_strategy(bridged, version, log_format):
    with Dsh(bridged.home.root, "deepseek-v4-flash", cwd=bridged.workspace, program=hosts.older(version)) as dsh:
        dsh.start("old")
        assert len(dsh.say("old", "Hello.")) == 1
        wait_until(lambda: bridged.home.logs() and len(read_session(bridged.home.find("old")).context) > 2)
        chat, status = Chat(bridged, "old"), bridged.installation.status()
        assert [(report.dsh, report.format) for report in status.reports] == [
            (version.replace("rc", "-rc."), log_format)
        ]
        assert "cannot change this DSH's requests" in str(status.advice)
        assert "requests" not in status.reports[0].abilities
        assert doctor(bridged.home, "--fix")["old"] == {"session": "old", "problems": [], "result": "old"}
        assert "needs a later DSH than 0.1." in run(bridged.home, "redact", "old", "Hello.").stderr
        assert "cannot change" in run(bridged.home, "strategy", "apply", "Lean history", "old").stderr

        chat.use(NOTED)
        with pytest.raises(TurnFailed, match=r"nothing was sent.*Upgrade DSH"):
            dsh.say("old", "Go on.")
        assert len(dsh.requests) == 1
        set_applied(chat.session, None)
        assert len(dsh.say("old", "Go on.")) == 1


@pytest.mark.parametrize("content", [None, "{"])
def test_a_lost_launch_file_stops_no_dsh_and_lets_no_strategy_slip(bridged, content):
    launch = bridged.home.bridge_module.with_name("launch.json")
    launch.write_text(content) if content else launch.unlink()
    with Dsh(bridged.home.root, program=hosts.older("0.1.5rc1")) as dsh:
        dsh.start("old")
        dsh.say("old", "Hello.")
    with bridged.run():
        chat = bridged.chat()
        chat.use(NOTED)
        with pytest.raises(TurnFailed, match=r"launch\.json cannot be read"):
            chat.say("Go on.")
        assert "no restart is needed" in str(bridged.installation.install().advice)
        assert "NOTE" in chat.check()


def test_status_says_when_the_python_cannot_import_the_workbench(bridged):
    launch = bridged.home.bridge_module.with_name("launch.json")
    settings = json.loads(launch.read_text())
    launch.write_text(json.dumps(settings | {"command": [sys.executable, "-S", *settings["command"][1:]]}))
    status = bridged.installation.status()
    assert ("No module named 'dsh_workbench'" in str(status.advice), status.up_to_date) == (True, False)


def test_status_says_when_python_fails_only_inside_dsh(bridged, tmp_path):
    (tmp_path / "msgspec.py").write_text("raise ImportError('not in this environment')")
    running = bridged.run()
    running._env = {"PYTHONPATH": str(tmp_path)}
    with running:
        chat = bridged.chat()
        chat.use(NOTED)
        with pytest.raises(TurnFailed, match="not in this environment"):
            chat.say("Go on.")
        assert "not in this environment" in str(bridged.installation.status().advice)


def test_status_says_when_a_running_dsh_did_not_load_it(bridged):
    with bridged.run({"id": "dsh-workbench", "disabled": True}):
        bridged.chat()
        status = bridged.installation.status()
    assert (status.not_loaded, status.restart_needed, "did not load" in str(status.advice)) == (True, False, True)


def test_a_restart_is_asked_for_only_when_it_is_needed(env):
    env.home.root.mkdir()
    installation = Installation(env)
    with Dsh(env.home.root):
        later = os.path.getmtime(env.home.root) + 60
        installation.install()
        os.utime(installation.patch, (later, later))  # process start times are only exact to the second
        assert "must restart" in str(installation.status().advice)
    assert "restart" not in str(installation.install().advice).lower()

    env.home.bridge_module.write_bytes(env.home.bridge_module.read_bytes() + b"// an earlier one\n")
    with Dsh(env.home.root):
        assert "must restart" in str(installation.install().advice)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("/usr/bin/dsh web", True),
        ("node --no-warnings /usr/lib/node_modules/@deepseek-ai/dsh/bin.js web", True),
        ("C:/nodejs/node.exe C:/npm/dsh.js", True),
        ("/env/bin/python3.12 /env/bin/dsh", True),
        ("node-22 -r ./preload.js /usr/bin/dsh", True),
        ("cat dsh.log", False),
        ("vim dsh.js", False),
        ("code /home/me/deepseek-harness", False),
        ("node", False),
    ],
)
def test_a_dsh_is_told_from_a_program_that_only_mentions_it(command, expected):
    assert is_dsh_command(command.split()) == expected
