"""Each kind of damage, repaired and then judged by the real DSH."""

import json
import shutil

import pytest

from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.dsh.lock import locked
from dsh_workbench.engines.log.reader import read_session
from tests.engines.doctor.support import KINDS, SAID, assert_in_order, build, codes, context_texts, doctor, texts_in
from tests.engines.log.damage import CAUSES, copy_damaged
from tests.support.dsh import Dsh
from tests.support.logs import CORPUS, conversation, files_under, needs_corpus, stored_lines


@pytest.mark.parametrize("kind", KINDS)
def test_damage_is_named_then_repaired_once(kind, env, tmp_path, user_folder):
    code, where = KINDS[kind]
    log = build(kind, env.home, tmp_path)
    before = files_under(tmp_path)
    entry = doctor(env.home)[kind]
    assert code in codes(entry)
    assert where == "branch" or codes(entry) == [code]
    assert (entry["result"], files_under(tmp_path), files_under(user_folder)) == (None, before, {})

    result = doctor(env.home, "--fix")[kind]["result"]
    assert (result == kind) == (where == "in place")
    assert_in_order(SAID, context_texts(env.home.find(result)))
    after = files_under(tmp_path)
    assert before[log.path] in (after[log.path], *files_under(user_folder).values())

    again = doctor(env.home, "--fix")
    assert (again[kind]["result"], files_under(tmp_path)) == (result, after)
    assert not any(map(codes, again.values()))


def test_the_real_dsh_goes_on_with_every_kind(env, tmp_path):
    for kind in KINDS:
        build(kind, env.home, tmp_path)
    _assert_goes_on(env.home, {entry["result"]: SAID for entry in doctor(env.home, "--fix").values()})


@needs_corpus
def test_the_real_dsh_goes_on_with_the_corpus(env, tmp_path):
    said = {}
    for kind in CAUSES:
        log = copy_damaged(kind, home := Home(tmp_path / kind))
        words = _dialogue(log)
        entry = doctor(home, kind, "--fix")[kind]
        assert codes(entry) == [KINDS[kind][0]]
        said[entry["result"]] = words
        shutil.copytree(home.root, env.home.root, dirs_exist_ok=True)  # so that two starts of DSH judge all ten
    assert len(said) == 10
    _assert_goes_on(env.home, said)


def _dialogue(log):
    rows = [json.loads(line) for line in stored_lines(log)[1:]]
    messages = [row["data"].get("message", row["data"]) for row in rows if row.get("surfaceOp") == "append"]
    words = texts_in(message for message in messages if message["source"]["kind"] in ("user", "model"))
    assert words
    return words


def _assert_goes_on(home, said):
    for _ in range(2):
        with Dsh(home.root) as dsh:
            for session_id, words in said.items():
                assert_in_order(words, texts_in(dsh.next_request(session_id)["messages"]))


def test_healthy_sessions_are_left_alone(recorded, env):
    for name in ("coding", "goal", "delegating", "compacted", "image"):  # other tests add to that home
        folder = recorded.home.find(name).path.parent
        shutil.copytree(folder, env.home.sessions / folder.relative_to(recorded.home.sessions))
    before = files_under(env.home.root)
    entries = doctor(env.home, "--fix")
    assert len(entries) == 5
    assert not any(map(codes, entries.values()))
    assert files_under(env.home.root) == before


@needs_corpus
def test_of_the_healthy_corpus_only_older_formats_are_branched(env):
    shutil.copytree(CORPUS / "healthy", env.home.root, copy_function=shutil.copyfile)
    for path in (env.home.root, *env.home.root.rglob("*")):
        path.chmod(0o700)
    before = files_under(env.home.root)
    entries = doctor(env.home, "--fix")
    assert {name for name, entry in entries.items() if codes(entry)} == {"format-0", "format-3"}
    assert all(entry["result"] for entry in entries.values())
    assert before.items() <= files_under(env.home.root).items()


def test_a_held_session_is_branched_but_not_rewritten(env, tmp_path):
    mended, branched, writing = (build(kind, env.home, tmp_path) for kind in ("no-time", "orphan-call", "torn-tail"))
    before = files_under(env.home.sessions)
    with locked(mended), locked(branched), locked(writing):
        entries = doctor(env.home, "--fix")
    assert entries["no-time"]["refusal"].startswith("busy")
    assert_in_order(SAID, context_texts(env.home.find(entries["orphan-call"]["result"])))
    assert not codes(entries["torn-tail"])
    assert before.items() <= files_under(env.home.sessions).items()


def test_a_missing_result_says_that_its_outcome_is_unknown(env, tmp_path):
    build("orphan-call", env.home, tmp_path)
    branch = env.home.find(doctor(env.home, "--fix")["orphan-call"]["result"])
    assert "outcome is unknown" in context_texts(branch)[-1]


def test_a_branch_prefers_the_real_result_to_a_second_writers(env, tmp_path):
    log = build("stale-closers", env.home, tmp_path)
    log.path.write_bytes(log.path.read_bytes().replace(b"\x28\xb5\x2f\xfd", b"lost", 1))
    branch = env.home.find(doctor(env.home, "--fix")["stale-closers"]["result"])
    assert [node.text for node in read_session(branch).context if node.role == "tool"] == ["a\n" * 200, "b\n" * 200]


def test_a_lost_header_takes_its_workspace_from_a_neighbour(env, tmp_path):
    build("corrupt-header", env.home, tmp_path)
    conversation(cwd=tmp_path).write(env.home)
    branch = env.home.find(doctor(env.home, "--fix")["corrupt-header"]["result"])
    assert read_session(branch).header["cwd"] == str(tmp_path)


@pytest.mark.parametrize("content", [b"", b"\0" * 64, b"not a log\n"])
def test_a_file_with_no_message_is_left_as_it_is(content, env):
    log = conversation().write(env.home)
    log.path.write_bytes(content)
    entry = doctor(env.home, "--fix")["sample"]
    assert (codes(entry)[-1], entry["result"]) == ("unreadable", None)
    assert files_under(env.home.root) == {log.path: content}
