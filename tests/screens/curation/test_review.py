import pytest

from dsh_workbench.engines.dsh.lock import locked
from tests.screens.driver import running
from tests.support.endpoint import KEY, NOTES, Failure, Reply, ScriptedEndpoint

CODING = "invoice-rounding"


@pytest.fixture
def endpoint():
    with ScriptedEndpoint() as endpoint:
        yield endpoint


def summaries(session):
    return [node.text for node in session.context if node.source == "compact-checkpoint"]


async def test_one_key_compacts_all_but_the_recent_turns_offline(demo):
    async with running(demo, CODING) as ui:
        await ui.press("C")
        await ui.sees("An offline digest")
        reviewed = [node.content for node in ui.screen.review.result()]
        await ui.press("a")
        context = ui.stored(CODING).context
        assert ui.screen.draft.marks.compacting is False
    assert [node.content for node in context] == reviewed
    assert "Extractive digest" in context[1].text
    assert {node.turn for node in context[2:]} == {13, 14}


async def test_leaving_the_review_writes_nothing(demo):
    before = demo.home.find(CODING).path.read_bytes()
    async with running(demo, CODING) as ui:
        await ui.press("D", "enter", "escape")
        assert "drop" in ui.row("▌")
    assert demo.home.find(CODING).path.read_bytes() == before


async def test_a_rejected_change_is_left_out(demo):
    async with running(demo, CODING) as ui:
        await ui.press("D", "j", "j", "D", "enter", "x", "a")
        assert [node.turn for node in ui.stored(CODING).context if node.effect == "drop"] == [3]


async def test_the_host_is_named_and_asked_about_once(demo, endpoint):
    async with running(endpoint.as_deepseek(demo), CODING) as ui:
        await ui.press("S", "enter")
        await ui.sees(endpoint.host)
        assert endpoint.requests == []
        await ui.press("1")
        await ui.sees(NOTES)
        endpoint.script(Reply("Second try."))
        await ui.press("r")
        await ui.sees("Written by deepseek-flash")
        await ui.sees("Second try.")
        await ui.press("a")
        (summary,) = summaries(ui.stored(CODING))
    assert "Second try." in summary


async def test_declining_sends_nothing(demo, endpoint):
    async with running(endpoint.as_deepseek(demo), CODING) as ui:
        await ui.press("S", "enter")
        await ui.sees(endpoint.host)
        await ui.press("escape", "a")
        assert "Not every summary is ready" in ui.notices
        await ui.press("r")
        await ui.sees(endpoint.host)
        await ui.press("enter")
        await ui.sees("An offline digest")
    assert endpoint.requests == []


async def test_a_summary_streams_and_half_of_one_is_never_applied(demo, endpoint):
    endpoint.script(Reply("First half. Other half.", gate=endpoint.gate()))
    async with running(endpoint.as_deepseek(demo), CODING) as ui:
        await ui.press("S", "enter")
        await ui.sees(endpoint.host)
        await ui.press("1")
        await ui.sees("First half")
        await ui.press("a", "s", "a")
        assert "Stopped before" in ui.text
        assert summaries(ui.stored(CODING)) == []


async def test_a_failure_is_shown_without_the_key_and_the_user_can_write_the_summary(demo, endpoint):
    endpoint.script(Failure(400, f"bad request from {KEY}"))
    async with running(endpoint.as_deepseek(demo), CODING) as ui:
        await ui.press("S", "enter")
        await ui.sees(endpoint.host)
        await ui.press("1")
        await ui.sees("No summary from")
        assert KEY not in ui.screen.pane.text
        await ui.press("e")
        await ui.type("Floats.")
        await ui.press("escape", "a")
        assert summaries(ui.stored(CODING)) == ["[Summary of earlier messages]\nFloats."]


async def test_a_written_summary_is_kept_with_the_draft(demo, endpoint):
    async with running(endpoint.as_deepseek(demo), CODING) as ui:
        await ui.press("S", "enter")
        await ui.sees(endpoint.host)
        await ui.press("1")
        await ui.sees("Written by")
    async with running(endpoint.as_deepseek(demo), CODING) as ui:
        await ui.press("enter")
        await ui.sees(NOTES)
    assert len(endpoint.requests) == 1


async def test_a_branch_opens_and_leaves_the_original_alone(demo):
    before = demo.home.find(CODING).path.read_bytes()
    async with running(demo, CODING) as ui:
        await ui.press("D", "enter", "b")
        await ui.sees("(branch)")
        assert "in the sidebar" in ui.text and "dsh headless --session-id" in ui.text
    assert demo.home.find(CODING).path.read_bytes() == before


async def test_a_held_session_keeps_the_draft_and_can_wait_for_dsh_to_exit(demo):
    log = demo.home.find(CODING)
    before = log.path.read_bytes()
    async with running(demo, CODING) as ui:
        with locked(log):
            await ui.press("D", "enter", "a")
            assert "DSH has this session open" in ui.text
            await ui.press("escape", "a", "w", "U")
            assert "waiting" in ui.row("queued")
            assert log.path.read_bytes() == before
        await ui.until(lambda: any(node.effect == "drop" for node in ui.stored(CODING).context))


async def test_a_queued_change_can_be_cancelled(demo):
    log = demo.home.find(CODING)
    async with running(demo, CODING) as ui:
        with locked(log):
            await ui.press("D", "enter", "a", "w", "U", "u", "y")
            assert ui.screen.listing.rows == []


async def test_a_rejection_holds_after_leaving_the_review(demo):
    async with running(demo, CODING) as ui:
        await ui.press("D", "j", "M", "j", "e", "x", "escape", "enter", "x", "j", "x", "j", "x", "escape")
        assert list(ui.screen.draft.changes()) == []
        await ui.press("u")
        assert len(list(ui.screen.draft.changes())) == 3


async def test_a_summary_that_the_user_edited_is_not_replaced_unasked(demo):
    async with running(demo, CODING) as ui:
        await ui.press("S", "enter")
        await ui.sees("An offline digest")
        await ui.press("e", "x", "escape", "o")
        await ui.sees("your text will be lost")
        await ui.press("n")
        assert "Written by you" in ui.text
