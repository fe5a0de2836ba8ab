import asyncio

import pytest

from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.curation.draft import Draft, Summary
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.curation.review import Review
from dsh_workbench.engines.messages.placeholders import framed_summary
from dsh_workbench.engines.summary.digest import DIGEST_WRITER
from dsh_workbench.engines.summary.endpoint import endpoint_choices
from dsh_workbench.engines.summary.filling import ReviewWriter
from tests.support.endpoint import NOTES, Failure, Reply, until

HALF = framed_summary(NOTES[: len(NOTES) // 2])


class Reviewing:
    """A review of two spans to summarise, and the states that a screen was told to show."""

    def __init__(self, env, session):
        draft = Draft(Outline(session))
        for turn in (0, 2):
            draft.mark(draft.outline.turns[turn].positions, "summarise")
        self.review = Review(draft)
        self.first, self.second = self.review.proposals
        self.told = []
        self.writer = ReviewWriter(env, self.review, lambda: self.told.append(self.states))
        (self.endpoint,) = endpoint_choices(env, session.config).endpoints

    @property
    def states(self):
        return [proposal.state for proposal in self.review.proposals]

    def write(self, *proposals):
        return asyncio.create_task(self.writer.write(proposals or self.review.proposals, self.endpoint, False))

    async def write_half(self, *proposals):
        work = self.write(*proposals)
        await until(lambda: all(proposal.content == HALF for proposal in proposals or self.review.proposals))
        return work

    def assert_cannot_apply(self):
        with pytest.raises(Refusal, match="Not every summary is ready"):
            self.review.plan("plan")


@pytest.fixture
def reviewing(env, endpoint, sample):
    return Reviewing(endpoint.as_deepseek(env), sample("lighthouse"))


@pytest.fixture
def gate(endpoint):
    endpoint.default = Reply(gate=endpoint.gate())
    return endpoint.default.gate


async def test_summaries_stream_side_by_side_and_count_only_when_whole(reviewing, gate):
    work = await reviewing.write_half()
    reviewing.assert_cannot_apply()
    gate.open()
    await work
    assert reviewing.told[-1] == ["ready", "ready"]
    assert [change.text for change in reviewing.review.plan("plan").changes] == [NOTES, NOTES]


async def test_one_summary_can_be_stopped_alone(reviewing, gate):
    work = await reviewing.write_half()
    reviewing.writer.stop(reviewing.first)
    assert reviewing.told[-1] == ["failed", "writing"]
    gate.open()
    await work
    assert (reviewing.states, reviewing.first.content, reviewing.first.problem.code) == (
        ["failed", "ready"],
        [],
        "stopped",
    )
    reviewing.assert_cannot_apply()


async def test_stopping_all_does_not_wait_for_the_model(reviewing, gate):
    work = await reviewing.write_half()
    reviewing.writer.stop_all()
    await work
    assert reviewing.told[-1] == ["failed", "failed"]


async def test_a_cancelled_worker_leaves_nothing_writing(reviewing, gate):
    work = await reviewing.write_half()
    work.cancel()
    await asyncio.wait([work])
    assert (reviewing.states, reviewing.first.content) == (["failed", "failed"], [])


async def test_text_that_arrives_just_after_a_stop_is_not_shown(reviewing, monkeypatch):
    async def summarise(self, nodes, dialogue_only, on_text):
        reviewing.writer.stop(reviewing.first)
        on_text("Late")
        await asyncio.sleep(0)

    monkeypatch.setattr("dsh_workbench.engines.summary.summariser.Summariser.summarise", summarise)
    await reviewing.write(reviewing.first)
    assert reviewing.first.content == []


async def test_regenerating_supersedes_the_stream_under_way(reviewing, gate, endpoint):
    old = await reviewing.write_half(reviewing.first)
    endpoint.script(Reply("Second attempt."))
    await reviewing.write(reviewing.first)
    gate.open()
    await old
    assert (reviewing.first.state, reviewing.first.problem, reviewing.first.change.text) == (
        "ready",
        None,
        "Second attempt.",
    )


async def test_a_failed_regeneration_leaves_the_earlier_summary(reviewing, endpoint):
    reviewing.review.set_summary(reviewing.first, Summary("Mine.", ("dsh-workbench", "user")))
    endpoint.default = Reply(ending="length")
    await reviewing.write(reviewing.first)
    assert (reviewing.first.state, reviewing.first.problem.code) == ("ready", "cut-off")
    assert reviewing.first.content == framed_summary("Mine.")


@pytest.mark.parametrize("answer", [Reply(ending="length"), Reply(""), Failure(401)])
async def test_one_failure_spares_the_others_and_is_never_applied(reviewing, endpoint, answer):
    endpoint.default = lambda request: answer if "补给船" in request.prompt else Reply()
    await reviewing.write()
    assert reviewing.states == ["failed", "ready"]
    reviewing.assert_cannot_apply()


async def test_a_summary_that_is_not_smaller_is_left_out(reviewing, endpoint):
    endpoint.default = lambda request: Reply(request.prompt * 2 if "补给船" in request.prompt else NOTES)
    await reviewing.write()
    assert [change.first for change in reviewing.review.plan("plan").changes] == [reviewing.second.change.first]


async def test_with_no_endpoint_the_summaries_are_digests(reviewing):
    await reviewing.writer.write(reviewing.review.proposals, None, False)
    assert [change.writer for change in reviewing.review.plan("plan").changes] == [DIGEST_WRITER] * 2
