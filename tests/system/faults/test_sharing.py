"""Others who write to the same session: a second workbench, DSH, the original interlude plugin, a file copy."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from dsh_workbench.engines.actions.apply import queue_plan, undo_change
from dsh_workbench.engines.actions.flush import flush_queues
from dsh_workbench.engines.actions.side_state import restore_with_state
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.dsh.lock import locked
from dsh_workbench.engines.interlude import store, upkeep
from dsh_workbench.engines.interlude.dsh_hds_interlude import PLUGIN
from dsh_workbench.engines.log.backups import Backups
from dsh_workbench.engines.log.follower import Follower
from dsh_workbench.engines.log.reader import read_session
from tests.screens.driver import running
from tests.support.dsh import Dsh
from tests.support.logs import LogBuilder, conversation, files_under
from tests.support.plans import Messages, apply, drop, edit, mask, plan, refused
from tests.system.faults.support import succeed, write_json


def together(*jobs):
    start = Barrier(len(jobs))

    def run(job):
        start.wait()
        try:
            return job()
        except Refusal as refusal:
            return refusal.code

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def test_of_two_workbenches_each_writes_whole_or_is_told_to_wait(env):
    log = conversation().write(env.home)
    for attempt in range(8):
        edits = [edit(node, f"Edit {node.seq} of try {attempt}.") for node in Messages(log).replies[1:3]]
        outcomes = together(*(lambda change=change: apply(env, log, change).status for change in edits))
        texts = [node.text for node in read_session(log).context]
        assert "applied" in outcomes
        assert outcomes == ["applied" if change.text in texts else "busy" for change in edits]


@pytest.mark.parametrize("is_bridged", [True, False])
def test_two_workbenches_and_a_live_dsh_lose_no_change_and_no_turn(env, is_bridged):
    log = conversation().write(env.home)
    m = Messages(log)
    if is_bridged:
        succeed(env, "bridge", "install")
    plans = [plan(mask(m.results[0])), plan(edit(m.replies[2], "Edited meanwhile."))]
    with Dsh(env.home.root) as dsh:
        dsh.say("sample", "First live turn.")
        *queued, _ = together(
            *(lambda each=each: queue_plan(env, log, each).status for each in plans),
            lambda: dsh.say("sample", "Second live turn."),
        )
        assert queued == ["queued", "queued"]
        assert ("Edited meanwhile." in json.dumps(dsh.next_request("sample"))) == is_bridged
    together(*[lambda: list(flush_queues(env))] * 2)
    assert not [flushed for flushed in flush_queues(env) if flushed.refusal]
    assert sorted(change.plan_id for change in read_session(log).history.plans) == sorted(each.id for each in plans)
    with Dsh(env.home.root) as dsh:
        sent = json.dumps(dsh.next_request("sample"))
    assert all(words in sent for words in ("Edited meanwhile.", "First live turn.", "Second live turn."))
    assert json.dumps(m.results[0].text) not in sent and json.dumps(m.results[1].text) in sent


@pytest.fixture
def with_original(env):
    """A session whose character dsh-hds-interlude runs."""
    builder = conversation()
    builder.open_turn()
    builder.user("Mira keeps the light.", kind=f"plugin:{PLUGIN}", sections=[{"name": upkeep.CANON}])
    builder.close_turn()
    state = {"version": 1, "roleplay": True, "canonInjected": True}
    write_json(env.home.interlude_file("sample"), state)
    write_json(env.home.root / "profiles/web/package.json", {"dependencies": {"dsh-hds-interlude": "1"}})
    return builder.turn("Hello.", "Hello.").write(env.home)


def test_a_state_that_could_not_follow_the_log_is_reported_and_the_way_out_works(env, with_original):
    log = with_original
    dropping = drop(Messages(log).saying("Mira"))
    obstacle = write_json(env.backup_folder / "interlude", "a file where the state's backups go")
    with refused("write-failed", "The log was changed, but"):
        apply(env, log, dropping)
    obstacle.unlink()
    restore_with_state(env, log, Backups(env, log).newest_first()[0])
    apply(env, log, dropping)
    assert not store.load_state(env.home, "sample").canon_injected


def test_a_change_waits_for_the_original_plugin_so_that_its_canon_is_sent_again(env, with_original):
    log, other = with_original, conversation("other").write(env.home)
    apply(env, log, mask(Messages(log).results[0]))
    dropping, before = drop(Messages(log).saying("Mira")), files_under(env.home.root)
    with locked(other):  # DSH runs, though not on this session
        for write in (
            lambda: apply(env, log, dropping),
            lambda: undo_change(env, log),
            lambda: restore_with_state(env, log, Backups(env, log).newest_first()[0]),
        ):
            with refused("busy", "dsh-hds-interlude"):
                write()
        assert files_under(env.home.root) == before
        queue_plan(env, log, plan(dropping))
        assert not list(flush_queues(env))
    assert [flushed.refusal for flushed in flush_queues(env)] == [None]
    state = store.load_state(env.home, "sample")
    assert (state.canon_injected, state.last_seen_seq) == (False, read_session(log).next_seq)


@pytest.mark.parametrize("compressed", [True, False])
def test_a_follower_notices_a_log_that_was_copied_over(env, compressed):
    follower = Follower(log := LogBuilder().turn("One.", "Two.").write(env.home, compressed))
    follower.catch_up()
    conversation().write(env.home, compressed)
    assert follower.catch_up().context == read_session(log).context
    log.path.write_bytes(b"")
    with refused("damaged"):
        follower.catch_up()


@pytest.mark.parametrize("mishap", ["another", "emptied", "deleted"])
async def test_a_log_replaced_under_the_editor_keeps_the_typed_text(env, mishap):
    log = conversation().write(env.home)
    async with running(env, "sample") as ui:
        open_session = ui.screen.open_session
        await ui.press("e")
        await ui.type("Kept")
        if mishap == "another":
            LogBuilder().turn("Something else.", "Quite.").write(env.home)
        else:
            log.path.write_bytes(b"") if mishap == "emptied" else log.path.unlink()
        before = files_under(env.home.sessions)
        await ui.press("escape")
        await ui.until(lambda: open_session.problem or open_session.draft.lost)
        await ui.press("enter", "a")
    assert files_under(env.home.sessions) == before
    assert any(b"KeptWhy" in data or b"KeptIs" in data for data in files_under(env.data_folder / "drafts").values())
