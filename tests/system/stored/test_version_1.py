"""What commit 940a86e stored opens whole. `expected.json` holds what that commit itself made of those files."""

import json
import shutil
from pathlib import Path

import pytest

from dsh_workbench.engines.actions.apply import undo_change
from dsh_workbench.engines.actions.flush import flush_queue
from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.actions.side_state import restore_with_state
from dsh_workbench.engines.curation.review import Review
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Home, Log
from dsh_workbench.engines.dsh.preferences import load_preferences
from dsh_workbench.engines.dsh.settings import load_settings
from dsh_workbench.engines.log.backups import Backups
from dsh_workbench.engines.messages.wire import wire_request
from dsh_workbench.engines.plans.queue import Queue
from dsh_workbench.ui.keymap import checked_keymap
from tests.support.commands import ask
from tests.support.dsh import Dsh
from tests.support.logs import START, stored_lines
from tests.support.plans import request
from tests.support.trials import assert_sends_request

STORED = Path(__file__).with_name("version-1")
EXPECTED = json.loads((STORED / "expected.json").read_bytes())


@pytest.fixture
def env(tmp_path, monkeypatch):
    """Drafts and backups are named after their log's path, so they follow it to the copy."""
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    env = Environment(Home(tmp_path / "home"), {}, tmp_path / "workbench", lambda: START + 60_000)
    monkeypatch.setattr(Environment, "of_user", lambda _home: env)
    first_home = Home(Path("/fixture/home"))
    for log in env.home.logs():
        old_key = Log(first_home.root / log.path.relative_to(env.home.root), first_home).key
        for path in list(env.data_folder.glob(f"*/{old_key}*")):
            path.rename(path.with_name(path.name.replace(old_key, log.key)))
    return env


@pytest.mark.parametrize("command", EXPECTED["printed"])
def test_records_strategies_resources_and_the_character_print_as_they_did(env, command):
    assert ask(env.home, *command.split()) == EXPECTED["printed"][command]


def test_its_plans_are_undone_and_its_backups_restored(env):
    log = env.home.find("curated")
    backups = Backups(env, log).newest_first()
    first = Log(backups[-1].path, env.home)
    for _plan in range(2):
        undo_change(env, log)
    assert (len(backups), request(log)) == (4, request(first))
    restore_with_state(env, log, backups[-1])
    assert stored_lines(log)[:-1] == stored_lines(first)


def test_its_queue_is_stored_alike_and_dsh_sends_what_it_foresaw(env):
    log = env.home.find("queued")
    queue = Queue(log)
    stored = {path.name: path.read_bytes() for path in queue.folder.iterdir()}
    for job in queue.jobs():
        queue.put(job)
    assert {path.name: path.read_bytes() for path in queue.folder.iterdir()} == stored

    assert [flushed.refusal for flushed in flush_queue(env, log)] == [None] * 3
    assert [str(job.failure) for job in queue.jobs()] == ["Message 1 is gone."]
    assert request(log) == EXPECTED["queued"]
    with Dsh(env.home.root) as dsh:
        assert_sends_request(dsh, log)


def test_its_drafts_come_back(env):
    opened = OpenSession(env, env.home.find("drafted"))
    opened.adopt(opened.read())
    assert wire_request(Review(opened.draft).result(), opened.session.config) == EXPECTED["draft"]
    assert (opened.draft.lost, opened.strategy_draft.strategy.name) == ([], "Unsaved")


def test_every_key_id_and_preference_still_counts(env):
    overrides = load_settings(env).keys
    assert len(overrides) > 150
    assert checked_keymap(overrides) == (overrides, [])
    preferences = load_preferences(env)
    assert (preferences.language, preferences.approved_hosts) == ("zh_CN", ("relay.example",))
