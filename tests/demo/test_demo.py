import json

import pytest
from click.testing import CliRunner

from dsh_workbench.cli.root import root
from dsh_workbench.demo import demo_environment
from dsh_workbench.demo.script import write_samples
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.log.catalog import Catalog, as_tree
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.messages.provenance import provenance
from dsh_workbench.engines.summary.endpoint import endpoint_choices
from tests.support.dsh import Dsh

NOW = 1_780_000_000_000
HEALTHY = ["invoice-rounding", "credit-note-check", "lighthouse", "release-notes"]


@pytest.fixture
def demo(tmp_path):
    return demo_environment(tmp_path, lambda: NOW)


def test_the_list_has_a_subagent_and_one_damaged_session(demo):
    tree = as_tree(Catalog(demo).read_all())
    assert [(entry.log.id, depth, entry.problem is None) for entry, depth in tree] == [
        ("invoice-rounding", 0, True),
        ("credit-note-check", 1, True),
        ("lighthouse", 0, True),
        ("release-notes", 0, True),
        ("plugin-trial", 0, False),
    ]
    assert tree[0][0].facts.tokens > 60_000
    assert tree[0][0].updated == NOW - 12 * 60_000


def test_one_session_shows_what_dsh_and_its_plugins_leave(demo):
    notes = [str(note) for node in read_session(demo.home.find("release-notes")).context for note in provenance(node)]
    for trace in ("summarised by DSH", "hidden by dsh-prompt-assembler", "only while dsh-curate is loaded"):
        assert sum(trace in note for note in notes) == 1


def test_the_same_time_gives_the_same_logs(demo, tmp_path):
    again = demo_environment(tmp_path / "again", lambda: NOW)
    assert {log.id: log.path.read_bytes() for log in again.home.logs()} == {
        log.id: log.path.read_bytes() for log in demo.home.logs()
    }


def test_it_knows_no_key_and_none_of_the_users_folders(tmp_path, monkeypatch):
    monkeypatch.delenv("VISUAL", raising=False)
    for name in ("EDITOR", "DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL"):
        monkeypatch.setenv(name, "the user's")
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("DEEPSEEK_API_KEY=from-the-working-directory\n")
    demo = demo_environment(tmp_path / "demo")
    assert demo.environ == {"EDITOR": "the user's"}
    assert endpoint_choices(demo, read_session(demo.home.find("lighthouse")).config).endpoints == []
    for folder in (demo.home.root, demo.config_folder, demo.data_folder, demo.cache_folder):
        assert folder.is_relative_to(tmp_path / "demo")


def test_dsh_resumes_each_healthy_sample_twice_and_sends_what_request_prints(tmp_path):
    home = Home(tmp_path / "home")
    write_samples(home, NOW, str(tmp_path))
    for workspace in ("billing", "stories", "website"):
        (tmp_path / workspace).mkdir()
    for _ in range(2):
        with Dsh(home.root) as dsh:
            for name in HEALTHY:
                printed = json.loads(CliRunner().invoke(root, ["request", name, "--home", str(home.root)]).stdout)
                assert dsh.next_request(name)["messages"] == printed["messages"], name
            with pytest.raises(Exception, match="plugin:bookmarks/added"):
                dsh.resume("plugin-trial")
