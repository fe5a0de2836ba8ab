import random
from contextlib import suppress

import pytest

from dsh_workbench.demo import demo_environment
from dsh_workbench.engines.actions.apply import dry_run_plan
from dsh_workbench.engines.base.errors import Refusal
from dsh_workbench.engines.curation.draft import Draft, Summary
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.curation.review import Review
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.summary.digest import digest


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return demo_environment(tmp_path_factory.mktemp("demo"))


@pytest.fixture
def draft(demo):
    return Draft(Outline(read_session(demo.home.find("invoice-rounding"))))


@pytest.mark.parametrize("session_id", ["invoice-rounding", "release-notes", "lighthouse"])
@pytest.mark.parametrize("seed", range(12))
def test_any_marks_give_a_valid_plan_whose_result_is_what_was_reviewed(demo, session_id, seed):
    session, dice = read_session(demo.home.find(session_id)), random.Random(seed)
    draft = Draft(Outline(session))
    for _ in range(12):
        start = dice.randrange(len(draft.outline.nodes))
        positions = range(start, min(start + dice.choice([1, 1, 4, 15]), len(draft.outline.nodes)))
        with suppress(Refusal):
            match dice.choice(["keep", "summarise", "drop", "mask", "edit", "clear", "compact", "undo"]):
                case "edit":
                    draft.edit(start, {0: "changed"} if draft.outline.nodes[start].text else {})
                case "clear":
                    draft.clear(positions)
                case "compact":
                    draft.compact()
                case "undo":
                    draft.undo()
                case mark:
                    draft.mark(positions, mark)
    review = Review(draft)
    for proposal in review.unwritten:
        review.set_summary(proposal, digest(proposal.sources))
    outcome = dry_run_plan(demo, session, review.plan("p"), branch=False)
    assert [node.content for node in outcome.session.context] == [node.content for node in review.result()]
    assert outcome.tokens_after == review.tokens_after()


def test_the_meter_is_exact_without_summaries(demo, draft):
    turns = draft.outline.turns
    draft.mark(turns[0].positions, "mask")
    draft.mark(turns[1].positions, "drop")
    draft.edit(turns[2].positions[0], {0: "短"})
    assert (
        draft.tokens_after() == dry_run_plan(demo, draft.outline.session, Review(draft).plan("p"), False).tokens_after
    )


def test_a_mark_overrides_a_recent_turn_but_not_the_last_message(draft):
    last = draft.outline.turns[-1].positions
    draft.mark(last, "drop")
    assert (draft.effective_marks[last[0]], draft.effective_marks[last[-1]]) == ("drop", "fixed")


def test_keeping_one_masked_result_leaves_its_sibling_masked(draft):
    nodes = draft.outline.nodes
    call = next(position for position, node in enumerate(nodes) if len(node.calls) > 1)
    draft.mark([call], "mask")
    draft.mark([call + 1], "keep")
    assert draft.effective_marks[call : call + 3] == ["keep", "keep", "mask"]


def test_a_summary_reads_the_staged_edit_and_is_written_anew_when_that_changes(draft):
    turn = draft.outline.turns[0].positions
    draft.mark(turn, "summarise")
    review = Review(draft)
    review.set_summary(review.proposals[0], Summary("Short.", ("p", "m")))
    assert Review(draft).unwritten == []
    draft.edit(turn[0], {0: "A new question."})
    (proposal,) = Review(draft).unwritten
    assert proposal.sources[0].text == "A new question."


def test_a_summary_that_is_no_smaller_or_not_written_is_never_in_the_plan(draft):
    draft.mark(draft.outline.turns[2].positions, "summarise")
    review = Review(draft)
    with pytest.raises(Refusal, match="Not every summary is ready"):
        review.plan("p")
    review.set_summary(review.proposals[0], Summary("long " * 5000, ("p", "m")))
    assert review.plan("p").changes == ()
