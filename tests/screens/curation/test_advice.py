from dsh_workbench.engines.messages.describe import full_text
from tests.screens.driver import running

CODING = "invoice-rounding"


async def test_a_budget_gives_marks_with_reasons_and_the_review_prices_them(demo):
    async with running(demo, CODING) as ui:
        before = ui.screen.draft.outline.total
        await ui.press("b", "enter", "enter")
        assert "Suggested: " in ui.text
        await ui.sees("paid back by request")
        await ui.press("a")
        await ui.until(lambda: ui.screen_name == "CurationScreen" and ui.screen.draft.outline.total <= before * 0.6)


async def test_an_unreachable_budget_is_said_so(demo):
    async with running(demo, CODING) as ui:
        await ui.press("b", "ctrl+u", *"ten", "enter")
        assert "is not a budget" in ui.text
        await ui.press("ctrl+u", *"101", "enter")
        assert "cannot be reached" in ui.notices


async def test_bulk_marks_and_sorting_by_size(demo):
    async with running(demo, CODING) as ui:
        await ui.press("B", "down", "down", "down", *"20000", "enter")
        assert "Messages marked: 1" in ui.notices
        await ui.press("s")
        assert ui.notices == ""
        assert (ui.screen.turns.cursor, ui.screen.draft.effective_marks[ui.screen.turns.current.position]) == (
            0,
            "mask",
        )


async def test_the_usage_screen_jumps_to_a_turn(demo):
    async with running(demo, CODING) as ui:
        await ui.press("i")
        assert "cache hit rate" in ui.text
        assert "▲ chosen turn" in ui.text
        await ui.press("g", "j", "j", "enter")
        assert ui.screen.turns.current.turn.number == 3


async def test_redacting_opens_a_branch_without_the_text(demo):
    async with running(demo, CODING) as ui:
        await ui.press("R", *"ledger")
        assert "••••••" in ui.text
        await ui.press("enter")
        await ui.until(lambda: ui.screen.open_session.draft and ui.screen.open_session.log.id != CODING)
        assert "still hold the text" in ui.notices
        assert ui.screen.draft.outline.find("ledger") == []
        assert any("ledger" in full_text(node) for node in ui.stored(CODING).context)


async def test_export(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with running(demo, CODING) as ui:
        await ui.press("w", "enter")
        assert "## Turn 1" in next(tmp_path.glob("*.md")).read_text("utf-8")


async def test_a_search_of_every_session_jumps_to_the_message(demo):
    async with running(demo) as ui:
        await ui.press("ctrl+f", *"linter", "enter")
        await ui.sees("5 of 5 searched")
        await ui.press("enter")
        assert "linter" in ui.screen.draft.outline.nodes[ui.screen.turns.current.position].text


async def test_the_doctor_writes_only_after_a_confirmation(demo):
    path = demo.home.find("plugin-trial").path
    damaged = path.read_bytes()
    async with running(demo) as ui:
        await ui.press("f6")
        assert "unknown to this harness" in ui.text
        await ui.press("f", "escape")
        assert path.read_bytes() == damaged
        await ui.press("f", "y")
        await ui.sees("repaired")
        await ui.press("enter")
        assert ui.screen.draft.outline.turns


async def test_search_comes_back_with_its_results_and_cursor(demo):
    async with running(demo) as ui:
        await ui.press("ctrl+f", *"round", "enter")
        await ui.sees("5 of 5 searched")
        await ui.press("down", "down")
        chosen = ui.screen.listing.current
        await ui.press("enter")
        await ui.until(lambda: ui.screen_name == "CurationScreen")
        await ui.press("escape")
        await ui.until(lambda: ui.screen_name == "SessionsScreen")
        await ui.press("ctrl+f")
        await ui.sees("5 of 5 searched")
        assert (ui.screen.listing.cursor, ui.screen.listing.current) == (2, chosen)


async def test_repairing_all_names_the_sessions(demo):
    async with running(demo) as ui:
        await ui.press("f6")
        await ui.sees("5 of 5 examined")
        await ui.press("F")
        await ui.sees(" — Nothing.")
