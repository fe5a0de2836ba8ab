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


class Desk:
    """A review of two spans to summarise, and the states that a screen was told to show."""

    def __init__(self, bench, session):
        draft = Draft(Outline(session))
        for turn in (0, 2):
            draft.mark(draft.outline.turns[turn].positions, "summarise")
        self.review = Review(draft)
        self.first, self.second = self.review.proposals
        self.told = []
        self.writer = ReviewWriter(bench, self.review, lambda: self.told.append(self.states))
        (self.endpoint,) = endpoint_choices(bench, session.setup).endpoints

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
def desk(bench, endpoint, sample):
    return Desk(endpoint.as_deepseek(bench), sample("lighthouse"))


@pytest.fixture
def gate(endpoint):
    endpoint.default = Reply(gate=endpoint.gate())
    return endpoint.default.gate


async def test_summaries_stream_side_by_side_and_count_only_when_whole(desk, gate):
    work = await desk.write_half()
    desk.assert_cannot_apply()
    gate.open()
    await work
    assert desk.told[-1] == ["ready", "ready"]
    assert [operation.text for operation in desk.review.plan("plan").operations] == [NOTES, NOTES]


async def test_one_summary_can_be_stopped_alone(desk, gate):
    work = await desk.write_half()
    desk.writer.stop(desk.first)
    assert desk.told[-1] == ["failed", "writing"]
    gate.open()
    await work
    assert (desk.states, desk.first.content, desk.first.problem.code) == (["failed", "ready"], [], "stopped")
    desk.assert_cannot_apply()


async def test_stopping_all_does_not_wait_for_the_model(desk, gate):
    work = await desk.write_half()
    desk.writer.stop_all()
    await work
    assert desk.told[-1] == ["failed", "failed"]


async def test_a_cancelled_worker_leaves_nothing_writing(desk, gate):
    work = await desk.write_half()
    work.cancel()
    await asyncio.wait([work])
    assert (desk.states, desk.first.content) == (["failed", "failed"], [])


async def test_text_that_arrives_just_after_a_stop_is_not_shown(desk, monkeypatch):
    async def summarise(self, nodes, dialogue_only, on_text):
        desk.writer.stop(desk.first)
        on_text("Late")
        await asyncio.sleep(0)

    monkeypatch.setattr("dsh_workbench.engines.summary.summariser.Summariser.summarise", summarise)
    await desk.write(desk.first)
    assert desk.first.content == []


async def test_regenerating_supersedes_the_stream_under_way(desk, gate, endpoint):
    old = await desk.write_half(desk.first)
    endpoint.script(Reply("Second attempt."))
    await desk.write(desk.first)
    gate.open()
    await old
    assert (desk.first.state, desk.first.problem, desk.first.operation.text) == ("ready", None, "Second attempt.")


async def test_a_failed_regeneration_leaves_the_earlier_summary(desk, endpoint):
    desk.review.set_summary(desk.first, Summary("Mine.", ("dsh-workbench", "user")))
    endpoint.default = Reply(ending="length")
    await desk.write(desk.first)
    assert (desk.first.state, desk.first.problem.code) == ("ready", "cut-off")
    assert desk.first.content == framed_summary("Mine.")


@pytest.mark.parametrize("answer", [Reply(ending="length"), Reply(""), Failure(401)])
async def test_one_failure_spares_the_others_and_is_never_applied(desk, endpoint, answer):
    endpoint.default = lambda request: answer if "补给船" in request.prompt else Reply()
    await desk.write()
    assert desk.states == ["failed", "ready"]
    desk.assert_cannot_apply()


async def test_a_summary_that_is_not_smaller_is_left_out(desk, endpoint):
    endpoint.default = lambda request: Reply(request.prompt * 2 if "补给船" in request.prompt else NOTES)
    await desk.write()
    assert [operation.first for operation in desk.review.plan("plan").operations] == [desk.second.operation.first]


async def test_with_no_endpoint_the_summaries_are_digests(desk):
    await desk.writer.write(desk.review.proposals, None, False)
    assert [operation.writer for operation in desk.review.plan("plan").operations] == [DIGEST_WRITER] * 2
