import errno
import json
import os
import stat
import subprocess
import sys
from itertools import count

import pytest
from deepseek_harness.errors import JsonRpcError

from dsh_workbench.engines.actions.apply import apply_to_branch, undo_change
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.dsh.lock import is_held, locked
from dsh_workbench.engines.log.commit import commit
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.rows import Rows
from tests.engines.log.faults import WRITES, env_in, failing_at, prepared
from tests.support.dsh import Dsh
from tests.support.logs import PROJECT, conversation, files_under, stored_lines, stored_rows
from tests.support.plans import Messages, apply, drop, edit, mask, plan, refused, request

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs flock, fork and file modes")


def state(home):
    """Every session's request, having checked that `sessions/` holds whole logs and nothing else."""
    logs = sorted(home.logs(), key=lambda log: log.id)
    assert set(files_under(home.sessions)) == {log.path for log in logs}
    assert set(home.sessions.glob("*/*")) == {log.path.parent for log in logs}
    assert not any(read_session(log).write_blockers for log in logs)
    return json.dumps([request(log) for log in logs])


def old_and_new(folder, write):
    env, log = prepared(folder)
    old = state(env.home)
    write(env, log)
    assert state(env.home) != old
    return old, state(env.home)


def no_space():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_full_disk_at_any_step_leaves_the_log_as_the_answer_says(tmp_path, write):
    old, new = old_and_new(tmp_path / "control", write)
    refusals = 0
    for step in count():
        env, log = prepared(tmp_path / str(step))
        before, codes = files_under(tmp_path / str(step)), []
        with failing_at(step, no_space) as struck:
            try:
                write(env, log)
            except Refusal as refusal:
                codes.append(refusal.code)
        assert state(env.home) == (old if codes else new), struck
        if codes:
            refusals += 1
            assert codes[0] in ("write-failed", "backup-failed")
            assert before.items() <= files_under(tmp_path / str(step)).items()
            assert not files_under(env.home.shared.root)
        if not struck:
            break
    assert refusals >= 5


@posix_only
@pytest.mark.parametrize("name", WRITES)
def test_a_kill_at_any_step_leaves_the_old_log_or_the_new(tmp_path, name):
    old, new = old_and_new(tmp_path / "control", WRITES[name])
    command = [sys.executable, "-m", "tests.engines.log.faults", tmp_path / "killed", name]
    subprocess.run(command, check=True, cwd=PROJECT)
    benches = [env_in(folder) for folder in (tmp_path / "killed").iterdir()]
    states = [state(env.home) for env in benches]
    assert set(states) == {old, new} and states.count(old) >= 5 and states.count(new) >= 2
    for env, left in zip(benches, states, strict=True):
        if left == old:
            WRITES[name](env, env.home.find("sample"))
            assert state(env.home) == new
            assert not files_under(env.home.shared.root), "a copy of the conversation stays behind"


@pytest.mark.parametrize("compressed", [True, False])
def test_rows_that_we_do_not_change_keep_their_bytes(env, compressed):
    builder = conversation().turn("Half \ud83d of a pair\u2028", "And \udc00 here.").turn("Last.", "Done.")
    builder.add("plugin:other/note", [1.0, 1e300, "\0"], ignorable=True)
    log = builder.write(env.home, compressed)
    original, file, m = stored_lines(log), log.path.read_bytes(), Messages(log)
    apply(env, log, mask(m.results[0]))
    assert log.path.read_bytes().startswith(file)
    reply = m.saying("And ")
    apply(env, log, edit(reply, "Whole."))
    assert [seq for seq, line in enumerate(original, -1) if stored_lines(log)[seq + 1] != line] == [reply.seq]
    undo_change(env, log)
    assert stored_lines(log)[: len(original)] == original


def test_each_write_ends_in_an_ignorable_record(env):
    log = conversation().write(env.home)
    apply(env, log, drop(*Messages(log).turn(1)))
    applied = stored_rows(log)[-1]
    undo_change(env, log)
    assert [(row["type"], row["ignorable"]) for row in (applied, stored_rows(log)[-1])] == [
        ("plugin:dsh-workbench/plan", True),
        ("plugin:dsh-workbench/undo", True),
    ]


@pytest.mark.parametrize("title_version", [1, 2, None])
def test_rewriting_rows_leaves_only_the_title_and_date_in_dsh_cache(env, title_version):
    builder = conversation()
    builder.add("session/title", {"title": "Slow build", "messageSeqs": [], "source": {"kind": "user"}})
    log = builder.write(env.home)
    cache, old = env.home.cache_file(log.id), {"ver": title_version, "seq": 9, "val": "As cached"}
    cache.parent.mkdir(parents=True)
    document = {"version": 8, "record": {"identity": {"new": 1}, "rows": {"title": old, "tokenUsage": old}}}
    cache.write_text(json.dumps(document) if title_version else "{}")
    apply(env, log, edit(Messages(log).replies[0], "New."))
    stored = json.loads(cache.read_text())
    rows = {name: row["val"] for name, row in stored["record"]["rows"].items()}
    date = {"blank": False, "lastPromptAt": builder.rows[builder.seqs("user/message")[-1]]["time"]}
    assert rows == {"title": "As cached" if title_version == 2 else "Slow build", "sessionListMetadata": date}
    assert stored["version"] == (8 if title_version else 7)


def test_rows_that_break_dsh_rules_are_never_written(env):
    log = conversation().write(env.home)
    before = files_under(env.home.root)

    def stray_turn_end(session):
        rows = Rows(session.next_seq, 1)
        rows.add("turn/end", {"turn": 9})
        return rows

    with refused("breaks-rules", "out of order"):
        commit(env, log, "apply", stray_turn_end)
    assert files_under(env.home.root) == before


@pytest.mark.parametrize("version", [0, 3])
def test_an_older_format_is_changed_only_in_a_branch(env, version):
    log = conversation(version=version).write(env.home)
    before, masking = log.path.read_bytes(), mask(Messages(log).results[0])
    with refused("old-format", "--branch"):
        apply(env, log, masking)
    assert apply_to_branch(env, log, plan(masking)).session.format == 4
    assert log.path.read_bytes() == before


@posix_only
def test_logs_that_we_write_are_private(env):
    log = conversation().write(env.home)
    apply(env, log, mask(Messages(log).results[0]))
    new = apply_to_branch(env, log, plan()).session.log
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (log.path, log.lock_path, new.path, new.path.parent)]
    assert modes == [0o600, 0o600, 0o600, 0o700]


def test_the_lock_works_both_ways_with_dsh(env):
    log, other = (conversation(name).write(env.home) for name in ("held", "ours"))
    masking = mask(Messages(log).results[0])
    with Dsh(env.home.root) as dsh:
        dsh.say("held", "Hello.")
        assert (is_held(log), is_held(other)) == (True, False)
        with refused("busy", "branch"):
            apply(env, log, masking)
        with refused("busy"), locked(log):
            pass
        assert not read_session(log).history.plans and not env.data_folder.exists()
        dsh.say(apply_to_branch(env, log, plan(masking)).session.id, "A branch opens at once.")
        with locked(other), pytest.raises(JsonRpcError):
            dsh.resume("ours")
        dsh.say("ours", "Free again.")
    assert not is_held(log)
    assert apply(env, log, masking).status == "applied"


@posix_only
def test_looking_never_takes_the_lock(env, monkeypatch):
    log = conversation().write(env.home)
    assert not is_held(log) and not log.lock_path.exists()
    with locked(log):
        monkeypatch.setattr("fcntl.flock", lambda *_: pytest.fail("took the lock"))
        assert is_held(log)
    assert not is_held(log)
