import os
import re
import shutil
import subprocess
import sys
from random import Random

import pytest

import dsh_workbench
from dsh_workbench.demo.script import write_samples
from dsh_workbench.engines.base.codes import Code
from tests.support.commands import ask
from tests.support.dsh import Dsh
from tests.support.logs import PROJECT, LogBuilder, conversation, files_under
from tests.support.plans import refused, request
from tests.support.trials import assert_sends_request

MANUAL = (PROJECT / "docs" / "api.md").read_text("utf-8")


def python(script, home):
    environ = os.environ | {"DSH_HOME": str(home.root), "PYTHONUTF8": "1"}
    done = subprocess.run([sys.executable, "-c", script], env=environ, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def session(env):
    conversation().write(env.home)
    return dsh_workbench.open_home(env.home.root).session("sam")


def test_the_manuals_example_runs(env, tmp_path):
    write_samples(env.home, env.now(), str(tmp_path))
    known = set(env.home.logs())
    printed = python(re.search("```python\n(.*?)```", MANUAL, re.DOTALL)[1], env.home)
    before, after = map(int, re.search(r"(\d+) → (\d+) tokens", printed).groups())
    (branch,) = set(env.home.logs()) - known
    assert after <= before * 0.6
    assert request(branch) == request(env.home.find("invoice-rounding"))


def test_the_manual_names_everything_public():
    calls = [name for kind in (dsh_workbench.Home, dsh_workbench.Session) for name in vars(kind) if name[0] != "_"]
    assert [name for name in (*dsh_workbench.__all__, *calls) if not re.search(rf"\b{name}\b", MANUAL)] == []


def test_the_manual_of_commands_names_only_real_codes():
    table = (PROJECT / "docs" / "commands.md").read_text("utf-8").partition("| Code | Meaning |")[2]
    documented = {
        code for row in re.findall(r"^\|(.*?)\|", table, re.MULTILINE) for code in re.findall("`([a-z-]+)`", row)
    }
    assert documented - set(Code) == {"suggest"}


def test_it_returns_what_the_commands_print(env, session):
    session.apply([{"edit": session.read()[1]["seq"], "text": "Why so slow?"}])
    assert session.read() == ask(env.home, "show", "sample")["messages"]
    for name in ("stats", "request", "changes"):
        assert getattr(session, name)() == ask(env.home, name, "sample")
    assert session.suggest("90%").changes == ask(env.home, "suggest", "sample", "--budget", "90%")["changes"]
    assert dsh_workbench.open_home(str(env.home.root)).list() == ask(env.home, "list")


def test_the_real_dsh_sends_what_it_applied_branched_and_undid(env, session):
    original, seqs = session.request(), [message["seq"] for message in session.read()]
    result = session.apply([{"mask": seqs[3]}, {"summarise": (seqs[6], seqs[7]), "text": "缓存已开。"}])
    branch = session.branch()
    assert (result["status"], result["tokens_after"]) == ("applied", branch.stats()["tokens"])
    session.undo()
    assert session.request() == original != branch.request()
    with Dsh(env.home.root) as dsh:
        for each in (session, branch):
            assert_sends_request(dsh, env.home.find(each.id))


@pytest.mark.parametrize(
    "plan", [[{"remove": 5}], [{"drop": "all"}], [{"edit": 5}], ["drop"], [{5: 5}], {"drop": 5}, None]
)
def test_a_malformed_plan_is_refused_and_writes_nothing(env, session, plan):
    files = files_under(env.home.root)
    with refused("invalid-plan"):
        session.apply(plan)
    assert files_under(env.home.root) == files


def test_notes_go_to_the_caller(env):
    builder, notes = conversation(), []
    builder.add("budget/change", {})
    builder.write(env.home)
    dsh_workbench.open_home(env.home.root, on_note=notes.append).session("sample").read()
    assert notes == ["Unknown to this workbench, and kept as it is: budget/change."]


def test_importing_it_imports_no_engine(env):
    script = "import sys, dsh_workbench; print([name for name in sys.modules if name.startswith('dsh_workbench.')])"
    assert python(script, env.home) == "[]\n"


_COUNTING_FORKS = """
import os, sys, dsh_workbench
from dsh_workbench.engines.base import forking
forks = []
os.register_at_fork(before=lambda: forks.append(1))
{prelude}
home = dsh_workbench.open_home()
for info in home.list():
    home.session(info["id"]).stats()
print(bool(forks))
"""


@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="only then do commands fork")
def test_it_never_forks_its_caller_where_a_command_would(env):
    for number in range(3):
        LogBuilder(f"s{number}").turn("Read.", "Yes.", outputs=[Random(number).randbytes(2 << 20).hex()]).write(
            env.home
        )
    assert python(_COUNTING_FORKS.format(prelude=""), env.home) == "False\n"
    assert python(_COUNTING_FORKS.format(prelude="forking.allow()"), env.home) == "True\n"


def test_a_log_outside_a_home_has_its_own_id(env, session, tmp_path):
    copy = shutil.copy(env.home.find("sample").path, tmp_path)
    assert dsh_workbench.open_home(env.home.root).session(copy).id == ask(env.home, "show", copy)["session"] == "sample"


def test_a_plans_path_may_start_with_a_tilde(session, user_folder):
    (user_folder / "plan.yaml").write_text("changes: []")
    assert session.apply("~/plan.yaml", dry_run=True)["status"] == "dry-run"


def test_a_home_with_no_session_gets_a_note(tmp_path):
    notes = []
    assert dsh_workbench.open_home(tmp_path / "typo", on_note=notes.append).list() == []
    assert "No sessions in" in notes[0]
