import json
import os
import pkgutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from dsh_workbench.cli import commands, root
from dsh_workbench.engines.dsh.lock import locked
from dsh_workbench.engines.plans.queue import Job, Queue
from tests.engines.log.damage import CAUSES, READABLE, build_damaged, copy_damaged
from tests.support.logs import START, conversation, files_under, needs_corpus
from tests.support.plans import Messages, mask, plan, request


@pytest.fixture
def run(env):
    def run(*arguments, status=0):
        result = CliRunner().invoke(root, ["--home", *map(str, (env.home.root, *arguments))], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def ask(run):
    return lambda *arguments: json.loads(run(*arguments, "--json").stdout)


@pytest.fixture
def log(env):
    return conversation(cwd="/shop").write(env.home)


@pytest.fixture
def plan_file(tmp_path):
    def write(*changes):
        (tmp_path / "plan.json").write_text(json.dumps({"changes": changes}))
        return tmp_path / "plan.json"

    return write


def test_list_is_newest_first(env, log, run, ask):
    conversation("old", version=0, time=START - 10_000).write(env.home)
    assert [[row[key] for key in ("id", "title", "cwd", "format")] for row in ask("list")] == [
        ["sample", "Why is the build slow?", "/shop", 4],
        ["old", "Why is the build slow?", None, 0],
    ]
    with locked(log):
        assert [line.split()[3] for line in run("list").stdout.splitlines()] == ["held", "free"]


def test_an_empty_home(run, ask):
    assert ask("list") == [] and "--home" in run("list").stderr


def test_show_and_stats_agree(log, run, ask):
    messages, stats = ask("show", "sam")["messages"], ask("stats", log.path)
    assert [[message[key] for key in ("seq", "turn", "role", "source", "text")] for message in messages[:2]] == [
        [2, 1, "system", "system-prompt", "You are a careful assistant."],
        [5, 1, "user", "user", "Why is the build slow?"],
    ]
    assert (stats["messages"], stats["tokens"]) == (10, sum(message["tokens"] for message in messages))
    assert stats["by_tool"] == {"read": sum(message["tokens"] for message in messages if message["role"] == "tool")}
    assert "10 messages" in run("stats", "sample").stdout and "已经打开了" in run("show", "sample").stdout


def test_request_now_and_before(log, run):
    assert json.loads(run("request", "sample").stdout) == request(log)
    past = json.loads(run("request", "sample", "--before", Messages(log).replies[0].seq).stdout)
    assert past["messages"] == [{"role": "user", "content": [{"type": "text", "text": "Why is the build slow?"}]}]


def test_dry_run_apply_and_undo(env, log, run, ask, plan_file):
    path, before, files = plan_file({"mask": Messages(log).results[0].seq}), request(log), files_under(env.home.root)
    tokens = ask("stats", "sample")["tokens"]
    dry = ask("apply", "sample", path, "--dry-run")
    assert files_under(env.home.root) == files
    applied = ask("apply", "sample", path)
    after = ask("stats", "sample")["tokens"]
    assert applied == {"session": "sample", "status": "applied", "tokens_before": tokens, "tokens_after": after}
    assert dry == {**applied, "status": "dry-run"} and after < tokens
    assert "mask ×1 — can be undone" in run("changes", "sample").stdout
    run("undo", "sample")
    assert request(log) == before and [change["undone"] for change in ask("changes", "sample")] == [True]
    assert run("undo", "sample", status=1).stderr.startswith("nothing-to-undo: ")


def test_a_held_session_is_busy_but_can_be_branched(log, run, ask, plan_file):
    path = plan_file({"mask": Messages(log).results[0].seq})
    with locked(log):
        assert run("apply", "sample", path, status=1).stderr.startswith("busy: ")
        assert run("undo", "sample", status=1).stderr.startswith("busy: ")
        branch = ask("apply", "sample", path, "--branch")["session"]
    assert "Output omitted" in run("request", branch).stdout and "Output omitted" not in run("request", "sample").stdout


def test_a_missing_summary_is_written_offline(log, run, plan_file):
    path = plan_file({"summarise": [node.seq for node in Messages(log).turn(1)]})
    assert "extractive" in run("apply", "sample", path, "--offline").stderr
    assert Messages(log).all[1].source == "compact-checkpoint"


def test_refusals_give_their_code_on_stderr(log, run, plan_file):
    changes = {"stale": {"mask": 999}, "tool-pair": {"drop": Messages(log).results[0].seq}, "invalid-plan": {"x": 1}}
    for code, change in changes.items():
        result = run("apply", "sample", plan_file(change), "--json", status=1)
        assert (result.stdout, result.stderr.partition(": ")[0]) == ("", code)
    assert run("show", "nobody", status=1).stderr.startswith("not-found: ")


@pytest.mark.parametrize("line", ["show", "apply sample", "lsit", "--demo list", "request sample --before x", "sample"])
def test_wrong_usage_exits_2(log, run, line):
    assert "Usage:" in run(*line.split(), status=2).stderr


def test_any_command_writes_what_is_queued(log, run):
    Queue(log).put(Job(1, plan(mask(Messages(log).results[0]))))
    result = run("request", "sample")
    assert "queued" in result.stderr and "Output omitted" in result.stdout


def test_a_plugins_required_row_is_named_and_read_past(env, run, ask, plan_file):
    build_damaged("unknown-event", env.home)
    assert CAUSES["unknown-event"] in run("show", "unknown-event").stderr
    assert ask("list")[0]["state"] == "damaged"
    assert ask("apply", "unknown-event", plan_file({"drop": 5}))["status"] == "applied"


@pytest.mark.parametrize("kind", [kind for kind in CAUSES if kind != "unknown-event"])
@pytest.mark.parametrize("make", [build_damaged, pytest.param(copy_damaged, marks=needs_corpus)])
def test_damage_gives_its_cause_and_no_write(env, run, ask, plan_file, user_folder, make, kind):
    make(kind, env.home)
    before, path = files_under(env.home.root), plan_file({"drop": 8})
    results = [run(name, kind, status=int(kind not in READABLE)) for name in ("show", "stats", "request", "changes")]
    writes = (["apply", kind, path], ["apply", kind, path, "--dry-run"], ["undo", kind])
    results += [run(*write, status=1) for write in writes]
    if kind not in READABLE:
        results.append(run("apply", kind, path, "--branch", status=1))
    for result in results:
        assert result.stderr.startswith("damaged: ") and CAUSES[kind] in result.stderr
    assert not files_under(user_folder)
    assert CAUSES[kind] in ask("list")[0]["problem"]
    assert files_under(env.home.root) == before


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_real_command_prints_any_text_as_text(env, encoding):
    odd = "\x1b]0;title\x07 \x9b31m \ud83d 货"
    conversation().turn(odd, "Odd.").write(env.home)
    environ = {**os.environ, "DSH_HOME": str(env.home.root), "PYTHONIOENCODING": encoding}
    plain, as_json = (
        subprocess.run(
            [sys.executable, "-m", "dsh_workbench", *line], env=environ, capture_output=True, check=True
        ).stdout
        for line in (["show", "sample"], ["show", "sample", "--json"])
    )
    assert b"]0;title" in plain and json.loads(as_json)["messages"][-2]["text"] == odd
    assert not {"\x1b", "\x07", "\x9b"} & set(plain.decode() + as_json.decode())


def test_help_lists_every_command_and_each_has_its_own():
    names = sorted({module.name for module in pkgutil.iter_modules(commands.__path__)} - {"open_app"})
    assert sorted(root.commands) == names
    for name in names:
        assert f" {name} [OPTIONS]" in CliRunner().invoke(root, [name, "--help"]).output
