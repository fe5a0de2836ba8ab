"""Homes in which DSH keeps sessions in SQLite, and leaves the logs that it imported behind."""

import json
import os

import pytest

from dsh_workbench.bridge.installation import Installation
from dsh_workbench.bridge.server import Server
from dsh_workbench.engines.actions.open_session import OpenSession
from dsh_workbench.engines.dsh.lock import locked
from dsh_workbench.engines.log.follower import Follower
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.plans.queue import Queue
from tests.engines.doctor.support import codes, doctor
from tests.support.commands import ask, run
from tests.support.dsh import Dsh
from tests.support.logs import conversation, files_under, stored_rows
from tests.support.plans import Messages, apply, drop, edit, mask, refused, request
from tests.support.trials import assert_sends_request
from tests.system.releases.later import Database

LATEST = "Only in the database."


class Store:
    """The session `sample`: three turns in its stale log, and a fourth in the database."""

    def __init__(self, env, cwd):
        self.home, self.builder = env.home, conversation(cwd=cwd)
        self.stale = self.builder.write(env.home).path
        self.database = Database(env.home)
        self.database.take_in(self.builder.turn(LATEST, "Yes. " * 400))
        self.log = env.home.find("sample")

    def grow(self, add):
        known = len(self.builder.rows)
        add(self.builder)
        self.database.append("sample", self.builder.rows[known:])

    def contents(self):
        return self.stale.read_bytes(), self.database.execute("SELECT * FROM events")


@pytest.fixture
def store(env, tmp_path):
    return Store(env, tmp_path)


@pytest.mark.parametrize("is_cold", [False, True])
def test_a_session_reads_as_its_log_would(env, store, tmp_path, is_cold):
    twin = store.builder.write(type(env.home)(tmp_path / "twin"))
    if is_cold:
        store.database.archive(store.builder)
    reply = store.builder.seqs("assistant/message")[-1]
    for command in (["request"], ["show"], ["stats"], ["request", "--before", reply], ["suggest", "--budget", "70%"]):
        assert ask(store.home, *command, "sample") == ask(twin.home, *command, "sample")
    assert [hit["session"] for hit in ask(store.home, "search", LATEST)] == ["sample"]
    for reference in ("sam", store.stale, store.stale.parent):
        assert LATEST in run(store.home, "export", reference).stdout


def test_the_list_shows_each_session_once_and_follows_the_database(store):
    store.database.take_in(conversation("born-there", cwd="/工作"))
    conversation("not-yet-imported").write(store.home)
    before = {entry["id"]: entry for entry in ask(store.home, "list")}
    assert sorted(before) == ["born-there", "not-yet-imported", "sample"]
    assert (before["born-there"]["cwd"], before["sample"]["path"]) == (
        "/工作",
        str(store.database.path).removeprefix("\\\\?\\"),
    )
    store.grow(lambda builder: builder.turn("More.", "Yes."))
    after = next(entry for entry in ask(store.home, "list") if entry["id"] == "sample")
    assert all(after[name] > before["sample"][name] > 0 for name in ("tokens", "bytes", "updated"))


def test_an_open_session_follows_the_database(env, store):
    open_session, follower = OpenSession(env, store.log), Follower(store.log)
    open_session.adopt(open_session.read())
    session = follower.catch_up()
    assert [open_session.poll(), open_session.poll()] == [False, False]
    store.grow(lambda builder: builder.turn("More.", "Yes."))
    assert [open_session.poll(), open_session.poll()] == [False, True]
    assert (follower.catch_up() is session, len(follower.new_lines)) == (True, 6)
    assert session.context == read_session(store.log).context


def test_a_change_in_place_is_refused_and_a_branch_takes_it(store, tmp_path):
    before, plan = store.contents(), tmp_path / "plan.json"
    plan.write_text(json.dumps({"changes": [{"mask": Messages(store.log).results[0].seq}]}))
    for options in ([], ["--dry-run"]):
        said = run(store.home, "apply", store.stale, plan, *options, status=1).stderr
        assert said.startswith("in-database:") and "--branch" in said
    branch = store.home.find(ask(store.home, "apply", "sample", plan, "--branch")["session"])
    assert (branch.compressed, store.contents()) == (True, before)
    words = json.dumps(request(branch))
    assert LATEST in words and "Output omitted" in words
    with Dsh(store.home.root) as dsh:
        assert_sends_request(dsh, branch)


def test_the_doctor_ignores_the_stale_log(store):
    store.stale.write_bytes(b"no longer a log")
    files = files_under(store.stale.parent)
    assert doctor(store.home, "--fix") == {"sample": {"session": "sample", "problems": [], "result": "sample"}}
    assert files_under(store.stale.parent) == files


def test_damage_in_the_database_is_rescued_as_a_branch(store):
    store.database.execute(
        "UPDATE events SET codec = 255, data = x'' WHERE seq = ?", [store.builder.seqs("turn/end")[0]]
    )
    before, entry = store.contents(), doctor(store.home, "--fix")["sample"]
    assert "bad-row" in codes(entry) and store.contents() == before
    assert LATEST in json.dumps(request(store.home.find(entry["result"])))
    assert doctor(store.home, "--fix")["sample"]["result"] == entry["result"]


@pytest.mark.parametrize("trouble", ["deleted", "garbage", "other-schema", "session-gone", "new-codec"])
def test_an_unreadable_database_never_falls_back_on_the_stale_log(store, trouble):
    statements = {
        "other-schema": "DROP VIEW session_events",
        "session-gone": "DELETE FROM sessions",
        "new-codec": "UPDATE events SET codec = 2",
    }
    if trouble in statements:
        store.database.execute(statements[trouble])
    else:
        store.database.path.unlink() if trouble == "deleted" else store.database.path.write_bytes(b"junk" * 999)
    said = run(store.home, "show", "sample", status=1)
    assert said.stderr.startswith("new-format:" if trouble == "new-codec" else "unreadable:") and not said.stdout
    assert [entry["state"] for entry in ask(store.home, "list")] == [
        "newer" if trouble == "new-codec" else "unreadable"
    ]
    assert codes(doctor(store.home, "--fix")["sample"]) == ["unreadable"]


def test_a_live_bridge_takes_what_can_be_appended(env, store):
    Installation(env).install()
    (presence := store.home.shared.bridges / str(os.getpid())).mkdir(parents=True)
    (presence / "sample").touch()
    found, original = Messages(store.log), request(store.log)
    with locked(store.log):
        with refused("in-database"):
            apply(env, store.log, edit(found.replies[1], "No row can say this."))
        assert apply(env, store.log, mask(found.results[0]), drop(*found.turn(2))).status == "queued"

    (presence / "sample").unlink()  # DSH exits before its next request
    foreseen = ask(store.home, "request", "sample")
    assert foreseen != original
    with refused("in-database"):
        Installation(env).remove()
    assert request(store.home.find(ask(store.home, "undo", "sample", "--branch")["session"])) == original

    server = Server(env)
    store.grow(lambda builder: builder.add("turn/start", {"turn": 5}))
    question = {"method": "rows", "session": "sample", "seq": len(store.builder.rows)}
    store.grow(lambda builder: builder.rows.extend(server.answer(question)["rows"]))
    assert (server.answer(question), Queue(store.log).jobs(), request(store.log)) == ({"rows": []}, [], foreseen)

    assert "--branch" in run(store.home, "undo", "sample", status=1).stderr
    assert request(store.home.find(ask(store.home, "undo", "sample", "--branch")["session"])) == original


@pytest.mark.parametrize("version", [4, 3])
def test_a_log_that_dsh_imports_while_we_have_it_open_is_stale_from_then_on(env, version):
    log = conversation(version=version).write(env.home)
    open_session, stored, change = OpenSession(env, log), log.path.read_bytes(), drop(*Messages(log).turn(1))
    open_session.adopt(open_session.read())
    Database(env.home).take_in(conversation().turn(LATEST, "Yes."))
    assert [open_session.poll(), open_session.poll()] == [False, True]
    assert open_session.read().session.context[-2].text == LATEST
    with refused("in-database"):
        apply(env, log, change)
    assert log.path.read_bytes() == stored


def test_the_bridge_follows_a_session_into_the_database(env):
    builder = conversation()
    follower = Follower(log := builder.write(env.home))
    follower.catch_up()
    apply(env, log, edit(Messages(log).replies[1], "Edited since."))
    builder.rows = stored_rows(log)
    Database(env.home).take_in(builder.turn(LATEST, "Yes."))
    assert {LATEST, "Edited since."} <= {node.text for node in follower.catch_up().context}
