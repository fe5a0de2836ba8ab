import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from dsh_workbench.cli import root
from dsh_workbench.engines.actions.apply import apply_to_branch, undo_change
from dsh_workbench.engines.actions.side_state import restore_with_state
from dsh_workbench.engines.dsh.lock import locked
from dsh_workbench.engines.interlude import corrections, memory, store
from dsh_workbench.engines.log.backups import Backups
from dsh_workbench.engines.log.reader import read_session
from tests.engines.interlude.support import NOW, block, todo, working_week
from tests.support.logs import START, LogBuilder, files_under, text
from tests.support.plans import Messages, apply, drop, plan, refused

FACT = {"id": "f1", "scope": "event", "content": "Exam on Friday", "status": "active", "importance": 0.8}
FACT |= {"confidence": 0.5} | dict.fromkeys(("createdAt", "updatedAt", "lastSeenAt"), 1789953602000)
ALTER = {"alterValue": 0, "alterWeight": 0, "lastTriggerDirection": 0, "emotionalOffset": None, "history": []}
BASELINE = {
    "version": 1,
    "sessionId": "demo",
    "extensions": {},
    "lastSeenSeq": 0,
    "turns": 0,
    "seq": 2,
    "continuity": "",
    "facts": [FACT],
    "intents": [todo("i2", NOW + 3000, createdAt=1789953603000)],
    "roleplay": True,
    "canonInjected": True,
    "canonInjectedIm": "story",
    "reachedOut": 0,
    "reachedOutDay": "2026-09-21",
    "alter": ALTER | {"lastUpdatedAt": "2026-09-21T01:20:00.000Z"},
    "lastUserAt": 1789953600000,
    **dict.fromkeys(("previousUserAt", "lastAssistantAt", "lastInjectedAt", "story", "continuityUpdatedAt", "preplan")),
    **dict.fromkeys(("agencyWindow", "lastAutoAdvanceAt", "lastAutoMessageAt", "lastAdvanceDelivery", "advanceMode")),
    **{key: [] for key in ("overlay", "proactiveDrafts", "proactiveFingerprints", "workingDetails", "scenePresence")},
    "timelineCarry": [],
    "lastImDelivery": None,
}
UNKNOWN = {"novel": {"cut": "half \ud83d", "numbers": [1, 1.5, 2**53, None]}}
LATER_KEYS = "sceneFrame dialogueBurst activeConsequences timelineGuard timelineGuardWarned timelinePlan ledger urge"
WEEK = {
    "id": "r",
    "label": "term",
    "from": "2026-01-01",
    "weekly": {"monday": [block("a", "09:00", "10:00") | UNKNOWN]},
}
LATER = {
    **BASELINE,
    **dict.fromkeys([*LATER_KEYS.split(), "deliveries", "lifeStatus", "seededEvents", "extensions"], UNKNOWN),
    "imBinding": {"botId": "qq", "targetId": "t"},
    "facts": [FACT | {"content": "考试 \ud83d", "importance": 1, "knowledge": UNKNOWN}],
    "intents": [todo("i2", NOW, status="snoozed", pendingRemaining=None) | UNKNOWN],
    "overlay": [{"layer": "world", "content": "rain"} | UNKNOWN],
    "agencyWindow": {"privacy": "shared"} | UNKNOWN,
    "alter": ALTER | UNKNOWN | {"emotionalOffset": {"direction": "serious", "intensity": 2}, "history": [UNKNOWN]},
    "preplan": working_week().preplan.as_json() | UNKNOWN | {"regimes": [WEEK | UNKNOWN]},
}


@pytest.fixture
def log(env):
    builder = LogBuilder("demo").turn("Hello.", "Hi.")
    builder.open_turn()
    builder.user("Canon.", kind="hds-interlude", form="snapshot", sections=[{"name": "hds-interlude:canon"}])
    builder.user("Still there?")
    builder.assistant(text("Yes."))
    builder.close_turn()
    return builder.turn("Good.", "Quite.").write(env.home)


@pytest.fixture
def session(log):
    return read_session(log)


@pytest.fixture
def path(env):
    return write(env, "hds-interlude/demo.json", json.dumps(BASELINE))


def write(env, name, content):
    path = env.home.root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, "utf-8")
    return path


def stored(path):
    return json.loads(path.read_bytes())


def recap(env, session, words="So far."):
    with store.changing(env, session) as character:
        memory.set_continuity(character.state, NOW, words)


@pytest.mark.parametrize("document", [BASELINE, LATER, {"version": 1, "sessionId": "demo", "turns": 3}])
def test_saving_changes_only_what_was_edited(env, session, path, document):
    document = document | {"lastSeenSeq": session.next_seq}
    path.write_text(json.dumps(document))
    recap(env, session)
    expected = document | {"continuity": "So far.", "continuityUpdatedAt": NOW}
    assert json.dumps(stored(path), sort_keys=True) == json.dumps(expected, sort_keys=True)


@pytest.mark.parametrize(
    "content",
    ["", "{", "[]", "null", "{}", '{"version":2}', '{"version":"1"}', '{"version":1,"lastUserAt":1e999}']
    + [f'{{"version":1,"{key}":[null]}}' for key in ("facts", "overlay")],
)
def test_an_unreadable_file_is_reported_and_left_alone(env, log, session, path, content):
    path.write_text(content)
    for action in (recap, store.start_character):
        with refused("unreadable", "demo.json"):
            action(env, session)
    with refused("unreadable", "was made, but without the character"):
        apply_to_branch(env, log, plan(drop(*Messages(log).turn(1))))
    apply(env, log, drop(*Messages(log).turn(1)))
    assert path.read_text() == content


def test_configuration_precedence(env, session, path):
    patch = "- id: hds-interlude\n"
    patch += "  config: {timeZone: UTC, gapNoticeMinutes: 1, proactive: {maxPerDay: 1, graceMinutes: 1}}"
    write(env, "profiles/web/cordis.patch.yml", patch)
    settings = "hds-interlude:\n  gapNoticeMinutes: 2\n  proactive: {graceMinutes: 2}\n  runtime:\n    restWindows:\n"
    write(env, "settings.yaml", settings + "    - start: 22:30\n      end: 06:00\n")
    corrections.put_settings(env, session, {"gapNoticeMinutes": "3", "timeZone": "UTC"})
    config = store.load_character(session).config
    assert (config.time_zone, config.gap_notice_minutes, config.runtime.memory_limit) == ("UTC", 3, 20)
    assert (config.proactive.max_per_day, config.proactive.grace_minutes) == (1, 2)
    assert corrections.setting_at(config, corrections.REST) == "22:30-06:00"
    assert store.own_settings(env.home, "demo").config == {"gapNoticeMinutes": "3"}
    write(env, "cordis.patch.yml", "- id: hds-interlude\n  config: {timeZone: Asia/Tokyo}")
    config = store.load_character(session).config
    assert (config.time_zone, config.proactive.max_per_day) == ("Asia/Tokyo", 6)


@pytest.mark.parametrize(
    "typed", [{"timeZone": "Mars"}, {"timeZone": ""}, {"gapNoticeMinutes": "nan"}, {corrections.REST: "23:00"}]
)
def test_bad_settings_are_not_stored(env, session, path, typed):
    with refused("invalid"):
        corrections.put_settings(env, session, typed)
    assert store.own_settings(env.home, "demo") is None


TYPED_FACT = {"fact_id": None, "content": "Tea", "scope": "general", "importance": "0.5", "confidence": "1"}
TYPED_TODO = {"todo_id": None, "summary": "Call", "due": "+1h", "kind": "reminder"}
TYPED_MOOD = {"total": "2", "direction": "relaxed", "intensity": "1", "description": ""}


@pytest.mark.parametrize(
    ("put", "typed", "code"),
    [
        (corrections.put_fact, TYPED_FACT | {"content": " "}, "invalid"),
        (corrections.put_fact, TYPED_FACT | {"importance": "80"}, "invalid"),
        (corrections.put_fact, TYPED_FACT | {"fact_id": "f9"}, "stale"),
        (corrections.put_todo, TYPED_TODO | {"due": "soon"}, "invalid-time"),
        (corrections.put_todo, TYPED_TODO | {"due": "-7h"}, "invalid"),
        (corrections.put_mood, TYPED_MOOD | {"total": "nan"}, "invalid"),
        (corrections.put_overlay, {"layer": "world", "content": "x" * 1001}, "invalid"),
        (corrections.put_agency, {"next_opportunity": "noon"}, "invalid-time"),
        (corrections.put_agency, {"next_opportunity": "+10h"}, "invalid"),
    ],
)
def test_a_bad_correction_saves_nothing(env, session, path, put, typed, code):
    with refused(code), store.changing(env, session) as character:
        put(character, NOW, **typed)
    assert stored(path) == BASELINE


def test_corrections_are_saved(env, session, path):
    with store.changing(env, session) as character:
        corrections.put_fact(character, NOW, **TYPED_FACT)
        corrections.put_todo(character, NOW, **TYPED_TODO | {"todo_id": "i2"})
        corrections.put_mood(character, NOW, **TYPED_MOOD)
        corrections.remove(character, "f1")
    state = stored(path)
    assert [(fact["id"], fact["confidence"]) for fact in state["facts"]] == [("f3", 1)]
    assert (state["intents"][0]["dueAt"], state["alter"]["alterValue"]) == (NOW + 3_600_000, 2)


def test_a_failed_write_is_backed_up_and_leaves_the_state_whole(env, session, path, monkeypatch):
    def failing(source, target, replace=os.replace):
        if target == path:
            raise OSError(5, "Input/output error")
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing)
    with refused("write-failed"):
        recap(env, session)
    assert stored(path) == BASELINE
    assert list(path.parent.iterdir()) == [path]
    assert [stored(backup) for backup in env.backup_folder.rglob("*.json")] == [BASELINE]


WRITER = """
import sys
from pathlib import Path
from dsh_workbench.engines.interlude import memory, store
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.dsh.environment import Environment

env = Environment(Home(Path(sys.argv[1])), {}, root=Path(sys.argv[2]))
session = read_session(env.home.find("demo"))
print(flush=True)
sys.stdin.read()
for number in range(15):
    with store.changing(env, session) as character:
        memory.add_fact(character.state, 1, f"{sys.argv[3]}{number}", "general", 0.5)
"""


def test_processes_lose_no_update(env, log, path):
    command = [sys.executable, "-c", WRITER, env.home.root, env.root]
    writers = [subprocess.Popen([*command, name], stdin=subprocess.PIPE, stdout=subprocess.PIPE) for name in "abc"]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len({fact["id"] for fact in stored(path)["facts"]}) == 46
    assert len(list(env.backup_folder.rglob("*.json"))) == 20


def test_an_installed_plugin_owns_the_state(env, log, session, path):
    store.set_wake_ups(session, True)
    assert store.running_character(session).wakes_up
    write(env, "profiles/web/package.json", '{"dependencies": {"dsh-hds-interlude": "1"}}')
    assert store.running_character(session) is None
    with locked(log), refused("busy"):
        recap(env, session)
    assert stored(path) == BASELINE
    recap(env, session)
    assert stored(path)["continuity"] == "So far."


def test_curation_undo_and_restore_keep_the_cursor_and_canon_right(env, log, session, path):
    spoke_at = START + Messages(log).prompts[-1].seq

    def check(has_canon):
        state = stored(path)
        found = [state[key] for key in ("lastSeenSeq", "canonInjected", "lastUserAt", "turns")]
        assert found == [read_session(log).next_seq, has_canon, spoke_at, 3]

    apply(env, log, drop(*Messages(log).turn(2)))
    (untouched,) = Backups(env, log).newest_first()
    check(False)
    undo_change(env, log)
    check(True)
    apply(env, log, drop(*Messages(log).turn(2)))
    restore_with_state(env, log, untouched)
    check(True)


@pytest.mark.parametrize(("turn", "has_canon"), [(1, True), (2, False)])
def test_a_branch_inherits_with_wake_ups_off(env, log, session, path, turn, has_canon):
    path.write_text(json.dumps(LATER))
    corrections.put_settings(env, session, {"story.character.name": "Mira"})
    store.set_wake_ups(session, True)
    branch = apply_to_branch(env, log, plan(drop(*Messages(log).turn(turn)))).session
    character, state = store.load_character(branch), stored(env.home.interlude_file(branch.id))
    assert (character.config.story.character.name, character.is_run, character.wakes_up) == ("Mira", True, False)
    assert (state["sessionId"], state["lastSeenSeq"], state["canonInjected"]) == (branch.id, branch.next_seq, has_canon)
    assert (state["facts"], "imBinding" in state, stored(path)) == (LATER["facts"], False, LATER)


def show(env, *options):
    arguments = ["--home", str(env.home.root), "interlude", "show", "demo", *options]
    return CliRunner().invoke(root, arguments, catch_exceptions=False)


def test_show_prints_the_block_at_a_time_and_writes_nothing(env, log, path):
    before = files_under(env.home.root)
    early, late = (json.loads(show(env, "--json", "--at", f"2026-09-21 {hour}:00").stdout) for hour in (9, 11))
    assert (late["at"], late["state"]["facts"]) == ("2026-09-21T11:00+08:00", [FACT])
    assert ("i2" in early["block"], "i2" in late["block"]) == (False, True)
    assert "Exam on Friday" in show(env).stdout
    assert "not a time" in show(env, "--at", "soon").stderr
    assert files_under(env.home.root) == before


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_show_copes_with_a_later_file_and_with_none(env, log, path, options):
    path.write_text(json.dumps(LATER))
    assert "考试" in show(env, *options).stdout
    path.unlink()
    assert "no interlude state" in show(env, *options).output


@pytest.mark.parametrize("text", ["23:00～7:00", "11pm-7am", "晚上11点到7点"])
def test_rest_is_stored_as_the_plugin_reads_it(env, session, path, text):
    corrections.put_settings(env, session, {corrections.REST: f"{text}, 13-14"})
    assert corrections.setting_at(store.load_character(session).config, corrections.REST) == "23:00-07:00, 13:00-14:00"


def test_show_has_short_help(env):
    assert "--at" in show(env, "-h").stdout
