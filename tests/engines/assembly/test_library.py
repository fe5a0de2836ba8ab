import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from dsh_workbench.cli import root
from dsh_workbench.engines.actions.strategies import apply_strategy, import_from_plugin, start_session
from dsh_workbench.engines.assembly.applied import applied_to
from dsh_workbench.engines.assembly.library import Library
from dsh_workbench.engines.base.errors import Refusal
from tests.engines.assembly.support import EXAMPLE, example, policy, read
from tests.support.logs import conversation, files_under

SAVER = """
import sys
from pathlib import Path
from dsh_workbench.engines.assembly.library import Library
from dsh_workbench.engines.dsh.environment import Environment

library = Library(Environment(None, {}, Path(sys.argv[1])))
opened = library.find("Short reviews")
print(flush=True)
input()
for number in range(8):
    rule = opened.strategy.rules[1].changed(text=f"{sys.argv[2]}{number}")
    library.save(opened, opened.strategy.changed(rules=[rule]))
"""


@pytest.fixture
def library(env):
    return Library(env)


def own(library):
    return [saved for saved in library.read()[0] if not saved.is_builtin]


def test_builtins_are_read_only(library):
    builtin = library.find("dsh DEFAULT")
    with pytest.raises(Refusal, match="read-only"):
        library.delete(builtin)
    copy = library.save(builtin, builtin.strategy.changed(rules=[]))
    assert (own(library), copy.strategy.name, library.get(builtin.id)) == ([copy], "DSH default (2)", builtin)
    library.delete(copy)
    assert own(library) == []


def test_two_processes_saving_at_once_lose_nothing(env, library):
    library.add(example())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", SAVER, env.root, "a"], **pipes) as first,
        subprocess.Popen([sys.executable, "-c", SAVER, env.root, "b"], **pipes) as second,
    ):
        assert first.stdout.readline()
        assert second.stdout.readline()
        for process in (first, second):
            process.stdin.write(b"\n")
            process.stdin.close()
    strategies = [saved.strategy for saved in own(library)]
    assert sorted(s.rules[0].text for s in strategies) == [f"{who}{n}" for who in "ab" for n in range(8)]
    assert len({strategy.name for strategy in strategies}) == 16


@pytest.mark.parametrize("damage", [b"", b"[]", b"\xff{", b'{"version":2}', b'{"version":1,"strategy":{}}'])
def test_damaged_file_is_listed_and_never_overwritten(library, damage):
    saved = library.add(example())
    path = library.folder / f"{saved.id}.json"
    path.write_bytes(damage)
    copy = library.save(saved, example(name="Later"))
    with pytest.raises(Refusal):
        library.delete(saved)
    assert (own(library), path.read_bytes()) == ([copy], damage)
    assert str(path) in str(*library.read()[1])


def test_names_and_ids_cannot_escape_the_folder(library, tmp_path):
    library.adopt(example(name="../../out", id="../../out"))
    assert {path.parent for path in files_under(tmp_path)} == {library.folder}


@pytest.mark.parametrize("name", ["Short", "长" * 200])
def test_importing_again_adds_nothing(library, name):
    strategies = [example(name=name), example(name=name, rules=[])]
    assert library.adopt_all(strategies) == library.adopt_all(strategies)
    assert len({saved.strategy.name for saved in own(library)}) == len(own(library)) == 2


def test_applying_stores_a_snapshot(env, library, tmp_path):
    saved = library.add(example())
    session = start_session(env, str(tmp_path), saved)
    library.save(saved, example(rules=[]))
    assert applied_to(session).strategy == example()
    assert applied_to(read(env, conversation("fork", parentSession=session.id))).strategy == example()
    assert applied_to(read(env, conversation("other"))) is None


@pytest.fixture
def plugin_folder(env):
    folder = env.home.root / "dsh-prompt-assembler"
    folder.mkdir(parents=True)
    preset = EXAMPLE | {"id": "one"}
    selections = {"native:sample": preset, "play:off": preset, "off": None, "gone": preset}
    stored = {"version": 1, "presets": {"one": preset, "bad": {"name": "x"}}, "selections": selections}
    (folder / "assembly-presets.json").write_text(json.dumps(stored))
    policies = {"sample": {"revision": 1, "policy": policy("tool", reasoning=False).as_json()}}
    (folder / "history-policies.json").write_text(json.dumps({"version": 1, "sessions": policies}))
    return folder


def test_plugins_library_and_choices_are_imported_and_left_alone(env, library, plugin_folder):
    session, off, before = read(env, conversation()), read(env, conversation("off")), files_under(plugin_folder)
    report = import_from_plugin(env)
    assert (report.strategies, report.sessions, *map(str, report.skipped)) == (1, 1, "bad: format: Field required.")
    assert import_from_plugin(env).sessions == 0
    [saved], applied = own(library), applied_to(session)
    assert (applied.library_id, applied.strategy.history_policy.excluded_kinds) == (saved.id, {"tool"})
    assert (applied_to(off), files_under(plugin_folder)) == (None, before)


def test_applying_is_refused_while_the_plugin_is_active(env, library, plugin_folder):
    session, saved = read(env, conversation()), library.find("builtin-brief")
    patch = env.home.root / "cordis.patch.yml"
    patch.write_text("- insert:\n  - {id: dsh-prompt-assembler, name: dsh-prompt-assembler}\n")
    with pytest.raises(Refusal, match="Turn that off"):
        apply_strategy(env, session, saved)
    assert applied_to(session) is None
    apply_strategy(env, read(env, conversation("off")), saved)
    patch.write_text(patch.read_text() + "- {id: dsh-prompt-assembler, disabled: true}\n")
    apply_strategy(env, session, saved)
    assert applied_to(session).strategy == saved.strategy


def test_commands(env, tmp_path):
    def run(*arguments, status=0):
        result = CliRunner().invoke(root, ["--home", str(env.home.root), *arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    conversation(cwd="/shop").write(env.home)
    (tmp_path / "a.json").write_text(json.dumps(EXAMPLE))
    plain = run("request", "sample").stdout
    run("strategy", "import", str(tmp_path / "a.json"))
    assert json.loads(run("strategy", "list", "--json").stdout)[-1]["name"] == "Short reviews"
    assert json.loads(run("strategy", "export", "short reviews").stdout) == example().as_json()
    assert "bridge install" in run("strategy", "apply", "Short reviews", "sample").stderr
    assert json.loads(run("request", "sample").stdout)["system"].endswith("assistant.\n\nYou work in /shop.")
    assert "strategy list" in run("strategy", "apply", "Nothing", "sample", status=1).stderr
    run("strategy", "off", "sample")
    assert run("request", "sample").stdout == plain
