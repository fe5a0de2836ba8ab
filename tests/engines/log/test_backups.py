import os
import stat

import pytest

from dsh_workbench.engines.actions.apply import undo_change
from dsh_workbench.engines.dsh.lock import locked
from dsh_workbench.engines.log.backups import COUNT_VARIABLE, FOLDER_VARIABLE, Backups
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.log.restore import Loss, loss_from, restore
from tests.support.logs import conversation, files_under, frame
from tests.support.plans import Messages, apply, drop, edit, mask, refused, request, summarise


@pytest.fixture
def log(env):
    return conversation().write(env.home)


def reword(env, log, number=0):
    apply(env, log, edit(Messages(log).prompts[0], f"Take {number}."))


def grow(log, *prompts):
    """Adds turns, as DSH would."""
    session, builder = read_session(log), conversation()
    builder.rows = [None] * session.next_seq
    builder.at = {"turn": session.lifecycle.last_turn}
    for prompt in prompts:
        builder.turn(prompt, "A reply of some length. " * 10)
    with log.path.open("ab") as file:
        file.write(frame(b"".join(builder.lines()[session.next_seq + 1 :])))


def backups(env, log):
    return Backups(env, log).newest_first()


@pytest.mark.parametrize(("setting", "kept"), [("", 20), (" 3 ", 3)])
def test_the_newest_copies_are_kept(env, log, setting, kept):
    env.environ[COUNT_VARIABLE] = setting
    versions = []
    for number in range(22):
        versions.insert(0, log.path.read_bytes())
        reword(env, log, number)
    assert [backup.path.read_bytes() for backup in backups(env, log)] == versions[:kept]


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_backups_are_private_and_go_where_they_are_told(env, log, tmp_path):
    env.environ[FOLDER_VARIABLE] = str(tmp_path / "safe/place")
    reword(env, log)
    paths = sorted([tmp_path / "safe", *(tmp_path / "safe").rglob("*")])
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o700, 0o700, 0o600]


@pytest.mark.parametrize(
    ("name", "value"),
    [(COUNT_VARIABLE, "0"), (COUNT_VARIABLE, "many"), (FOLDER_VARIABLE, "{file}"), (FOLDER_VARIABLE, "{sessions}/b")],
)
def test_a_failed_backup_cancels_the_write(env, log, tmp_path, name, value):
    (tmp_path / "file").touch()
    env.environ[name] = value.format(file=tmp_path / "file", sessions=env.home.sessions)
    before = files_under(tmp_path)
    with refused("backup-failed", name):
        reword(env, log)
    assert files_under(tmp_path) == before


def test_a_restore_is_itself_backed_up(env, log):
    first = request(log)
    reword(env, log)
    second = request(log)
    restore(env, log, backups(env, log)[0])
    assert request(log) == first
    assert [backup.before for backup in backups(env, log)] == ["restore", "apply"]
    restore(env, log, backups(env, log)[0])
    assert request(log) == second


def test_a_restore_mends_a_damaged_log_and_keeps_its_bytes(env, log):
    first = request(log)
    reword(env, log)
    log.path.write_bytes(b"ruined")
    restore(env, log, backups(env, log)[0])
    assert request(log) == first and backups(env, log)[0].path.read_bytes() == b"ruined"
    with refused("damaged"):
        restore(env, log, backups(env, log)[0])


def test_a_restore_refuses_a_held_or_different_session(env, log):
    reword(env, log)
    with locked(log), refused("busy"):
        restore(env, log, backups(env, log)[0])
    with refused("wrong-session"):
        restore(env, conversation("other").write(env.home), backups(env, log)[0])


def test_loss_counts_later_turns_and_changes(env, log):
    apply(env, log, mask(Messages(log).results[0]))
    (backup,) = backups(env, log)
    assert loss_from(read_session(log), backup) == Loss([], 0, 1)
    grow(log, "Fourth.", "Fifth.")
    assert loss_from(read_session(log), backup) == Loss(["Fourth.", "Fifth."], 4, 1)


@pytest.mark.parametrize("hide", [drop, summarise])
def test_loss_counts_turns_that_we_have_hidden_since(env, log, hide):
    reword(env, log)
    (backup,) = backups(env, log)
    grow(log, "Fourth.", "Fifth.")
    m = Messages(log)
    apply(env, log, hide(*m.turn(4)), edit(m.replies[-1], "Reworded."))
    assert loss_from(read_session(log), backup) == Loss(["Fourth.", "Fifth."], 4, 2)


def test_loss_counts_turns_that_dsh_has_compacted_since(recorded):
    log = recorded.copy("compacted", until="turn/end")
    Backups(recorded.env, log).take("apply")
    now = read_session(recorded.home.find("compacted"))
    loss = loss_from(now, backups(recorded.env, log)[0])
    assert loss.prompts == [f"Audit the shelves, pass {number}." for number in (1, 2, 3)]
    assert loss.changes > 0


def test_messages_that_an_undo_brought_back_are_no_loss(env, log):
    apply(env, log, drop(*Messages(log).turn(1)))
    undo_change(env, log)
    assert loss_from(read_session(log), backups(env, log)[0]) == Loss([], 0, 1)


def test_loss_after_an_earlier_restore_made_the_logs_diverge(env, log):
    reword(env, log)
    grow(log, "Abandoned.", "Also abandoned.")
    restore(env, log, backups(env, log)[0])
    grow(log, "Fresh.")
    assert loss_from(read_session(log), backups(env, log)[0]).prompts == ["Fresh."]
