import pytest

from dsh_workbench.engines.actions.apply import undo_change
from dsh_workbench.engines.actions.flush import Flushed, flush_queues
from dsh_workbench.engines.dsh.lock import locked
from dsh_workbench.engines.log.backups import COUNT_VARIABLE
from dsh_workbench.engines.plans.queue import Job, Queue
from tests.support.logs import conversation
from tests.support.plans import Messages, apply, drop, edit, mask, plan, request


@pytest.fixture
def log(env):
    return conversation("排队").write(env.home)


def queued(log, *changes, time=1):
    Queue(log).put(job := Job(time, plan(*changes)))
    return job


def test_a_plan_waits_until_the_session_is_free(env, log):
    queued(log, edit(Messages(log).replies[1], "Half \ud83d"))
    with locked(log):
        assert list(flush_queues(env)) == []
    assert list(flush_queues(env)) == [Flushed("排队", None)]
    assert Messages(log).replies[1].text == "Half \ud83d" and Queue(log).jobs() == []


@pytest.mark.parametrize("undone", [False, True])
def test_a_plan_applies_once_even_if_its_file_survives(env, log, undone):
    job = queued(log, mask(Messages(log).results[0]))
    list(flush_queues(env))
    if undone:
        undo_change(env, log)
    written = log.path.read_bytes()
    Queue(log).put(job)
    list(flush_queues(env))
    assert log.path.read_bytes() == written and Queue(log).jobs() == []


def test_a_stale_plan_is_reported_once_kept_and_does_not_stop_the_next(env, log):
    m = Messages(log)
    apply(env, log, drop(*m.turn(1)))
    queued(log, mask(m.results[0]))
    queued(log, edit(m.prompts[1], "Second."), time=2)
    assert [flushed.refusal and flushed.refusal.code for flushed in flush_queues(env)] == ["stale", None]
    assert list(flush_queues(env)) == []
    (job,) = Queue(log).jobs()
    assert "not in the context" in str(job.failure)


def test_passing_trouble_is_tried_again(env, log):
    before = request(log)
    queued(log, mask(Messages(log).results[0]))
    env.environ[COUNT_VARIABLE] = "none"
    assert [flushed.refusal.code for flushed in flush_queues(env)] == ["backup-failed"]
    env.environ.clear()
    assert list(flush_queues(env)) == [Flushed(log.id, None)] and request(log) != before


def test_a_plan_for_a_deleted_session_never_reaches_one_with_a_longer_id(env):
    gone, other = (conversation(name).write(env.home) for name in ("shop", "shop-2"))
    queued(gone, mask(Messages(gone).results[0]))
    gone.path.unlink()
    before = other.path.read_bytes()
    assert list(flush_queues(env)) == [] and other.path.read_bytes() == before
