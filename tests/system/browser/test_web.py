"""What the real `dsh web` and `dsh headless` make of the sessions that we change and create."""

import json

import pytest

from dsh_workbench.bridge.installation import Installation
from dsh_workbench.engines.actions.apply import apply_to_branch, undo_change
from dsh_workbench.engines.actions.redaction import redact_to_branch
from dsh_workbench.engines.actions.side_state import restore_with_state
from dsh_workbench.engines.base.files import save_record
from dsh_workbench.engines.interlude import store, todos
from dsh_workbench.engines.log.backups import Backups
from dsh_workbench.engines.log.branch_notes import branch_notes
from dsh_workbench.engines.log.reader import read_session
from tests.bridge.support import wait_until, words_in
from tests.support.commands import ask, run
from tests.support.dsh import Dsh, call, text
from tests.support.hosts import HeadlessDsh, WebDsh
from tests.support.logs import frame, stored_rows
from tests.support.plans import Messages, apply, drop, edit, mask, plan, request
from tests.support.trials import dialogue

TODOS = [{"content": "Count the crates", "status": "in_progress"}]
POLICY = {"allowedModels": [{"provider": "deepseek-official", "model": "deepseek-v4-pro"}]}


@pytest.fixture
def workspace(tmp_path):
    (folder := tmp_path.resolve() / "仓库").mkdir()
    (folder / "stock.txt").write_text("forty crates of tea\n" * 50)
    return folder


@pytest.fixture
def web(env, workspace):
    return lambda: WebDsh(env.home.root, cwd=workspace)


def talk(dsh, title):
    session_id = dsh.create()
    dsh.say(session_id, "First question.", [call("read", file_path="stock.txt")], [text("First answer.")])
    dsh.say(session_id, "Second question.", [text("Second answer.")])
    dsh.say(session_id, "Third question.", [call("todo_write", todos=TODOS)], [text("Third answer.")])
    dsh.browser("rename", session_id, title)
    return session_id


def test_edited_sessions_and_branches_in_the_sidebar(env, web, workspace):
    with web() as dsh:
        ids = {name: talk(dsh, name) for name in ("reply", "prompt", "undone", "restored", "repaired", "盘点" * 13)}
        dsh.browser("archive", ids["repaired"])
        before = dsh.browser("sidebar")
    logs = {name: env.home.find(session_id) for name, session_id in ids.items()}
    for name in ("reply", "undone", "restored"):
        apply(env, logs[name], edit(Messages(logs[name]).saying("Second answer."), "Corrected."))
    found = Messages(logs["prompt"])
    apply(env, logs["prompt"], edit(found.prompts[0], "Reworded."), mask(found.results[0]))
    undo_change(env, logs["undone"])
    restore_with_state(env, logs["restored"], Backups(env, logs["restored"]).newest_first()[0])
    logs["repaired"].path.write_bytes(logs["repaired"].path.read_bytes() + b"\x28\xb5\x2f\xfd\x04")
    run(env.home, "doctor", "--fix")
    parent = logs["盘点" * 13]
    first = apply_to_branch(env, parent, plan(drop(*Messages(parent).turn(2)))).session
    second = apply_to_branch(env, first.log, plan()).session
    redacted = redact_to_branch(env, logs["reply"], "reply")[0]
    assert [entry["id"] for entry in ask(env.home, "list") if entry["archived"]] == [ids["repaired"]]

    with web() as dsh:
        after = dsh.browser("sidebar")
        assert {session_id: after[session_id] for session_id in before} == before
        titles = [after[branch.id]["title"] for branch in (first, second, redacted)]
        assert titles == ["盘点" * 11 + "… (branch)", "盘点" * 11 + "… (branch 2)", "[redacted] (redacted)"]
        assert {after[branch.id]["workspace"] for branch in (first, second, redacted)} == {str(workspace)}
        for session_id in (first.id, ids["prompt"]):
            assert dsh.browser("state", session_id)["todos"] == TODOS
        for session_id in (first.id, *(ids[name] for name in ("reply", "prompt", "undone", "restored"))):
            dsh.browser("click", session_id)
            assert dsh.browser("sidebar")[session_id] == after[session_id]
            foreseen = dialogue(request(env.home.find(session_id))["messages"])
            sent = dsh.say(session_id, "Go on.")[0]
            assert dialogue(sent["messages"])[: len(foreseen)] == foreseen
            assert len(sent["tools"]) == len(read_session(parent).config.tools)


def test_a_branch_made_while_dsh_runs_is_listed_by_the_bridge(env, web, workspace):
    with web() as dsh:
        log = env.home.find(talk(dsh, "Stock"))
        status = Installation(env).install()
        assert (status.running, status.restart_needed, "workspaces" in status.reports[0].abilities) == (1, False, True)
        assert apply(env, log, drop(*Messages(log).turn(2))).status == "queued"
        assert "Second answer." not in words_in(dsh.say(log.id, "Go on.")[0])

        branch = apply_to_branch(env, log, plan()).session
        wait_until(lambda: not any(env.home.shared.unlisted.iterdir()))
        listed = dsh.browser("sidebar")[branch.id]
        assert (listed["title"], listed["workspace"]) == ("Stock (branch)", str(workspace))
        assert apply(env, branch.log, mask(Messages(branch.log).results[0])).status == "applied"  # DSH did not open it


def test_without_the_bridge_it_is_put_back_after_dsh_has_overwritten_it(env, web, workspace):
    with web() as dsh:
        branch = apply_to_branch(env, env.home.find(talk(dsh, "Stock")), plan()).session
        dsh.create()
    assert branch.id not in env.home.workspace_file.read_text("utf-8")
    run(env.home, "list")
    with web() as dsh:
        listed = dsh.browser("sidebar")[branch.id]
    assert (listed["title"], listed["workspace"]) == ("Stock (branch)", str(workspace))


def test_a_woken_session_has_its_preset(env, web):
    env.home.root.mkdir()
    Installation(env).install()
    with web() as dsh:
        session_id = dsh.create()
        dsh.say(session_id, "Hello.")
        store.start_character(env, session := read_session(env.home.find(session_id)))
        usual = {tool["name"] for tool in dsh.say(session_id, "Hello again.")[0]["tools"]}
    settings = {"runtime": {"restWindows": [], "autoAdvanceEnabled": False}, "proactive": {"wakeIdleSessions": True}}
    save_record(env.home.shared.session(session_id).interlude_settings, store.OwnSettings(settings))
    store.set_wake_ups(session, True)
    with store.changing(env, session) as character:
        todos.add_todo(character.state, env.now(), "Ring the bell", env.now() - 120_000, "reminder")

    with web() as dsh:
        wait_until(lambda: dsh.requests)
        dsh.say(session_id, "Typed meanwhile.")
        assert [{tool["name"] for tool in sent["tools"]} for sent in dsh.requests] == [usual, usual]
    assert len(usual) > 30


def test_dsh_headless_opens_a_branch_as_we_say(env, workspace):
    with Dsh(env.home.root, cwd=workspace) as dsh:
        dsh.start("sample")
        for number in range(3):
            dsh.say("sample", f"Question {number}.", [text(f"Answer {number}.")])
    log = env.home.find("sample")
    policy = {"type": "subagent/model-selection-policy", "seq": len(stored_rows(log)), "time": 1, "data": POLICY}
    log.path.write_bytes(log.path.read_bytes() + frame(json.dumps(policy).encode() + b"\n"))
    branch = apply_to_branch(env, log, plan(drop(*Messages(log).turn(2)))).session
    assert f"dsh headless --session-id {branch.id}" in str(branch_notes(branch)[1])
    foreseen = dialogue(request(branch.log)["messages"])
    with HeadlessDsh(env.home.root, cwd=workspace) as dsh:
        assert dialogue(dsh.say(branch.id, "Go on.")[0]["messages"])[: len(foreseen)] == foreseen
    cached = json.loads(env.home.cache_file(branch.id).read_text("utf-8"))["record"]["rows"]
    assert cached["subagentModelSelectionPolicy"]["val"] == POLICY["allowedModels"]
