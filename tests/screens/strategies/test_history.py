from dsh_workbench.engines.history.overview import SourceUse
from tests.screens.driver import running

CODING = "invoice-rounding"


async def go_to(ui, wanted):
    rows = [row.kind if isinstance(row, SourceUse) else row for row in ui.screen.settings.rows]
    await ui.press("g", *"j" * rows.index(wanted))


async def test_excluding_a_source_shows_reason_and_saving_and_off_brings_it_back(demo):
    async with running(demo, CODING) as ui:
        await ui.press("4")
        assert "Filtering is not erasing" in ui.text
        assert "upload: on" in ui.text
        await go_to(ui, "time-context")
        assert "14×" in ui.row("▌  time-context")
        await ui.press("space", "d")
        assert {decision.node.source for decision in ui.screen.messages.rows} == {"time-context"}
        assert "its source is excluded" in ui.text
        assert ui.screen.meter.after < ui.screen.meter.before
        await ui.press("g", "space")
        assert ui.screen.meter.after == ui.screen.meter.before


async def test_tool_output_is_protected_and_says_so(demo):
    async with running(demo, CODING) as ui:
        await ui.press("4")
        await go_to(ui, "tool")
        await ui.press("space")
        assert "protected" in ui.notices


async def test_a_fragment_is_edited_in_a_form_that_validates(demo):
    async with running(demo, "lighthouse") as ui:
        await ui.press("4", "f")
        await ui.paste("“")
        await ui.press("enter")
        assert ui.screen_name == "FormScreen"
        await ui.press("tab")
        await ui.paste("”")
        await ui.press("enter")
        cut = [decision for decision in ui.screen.messages.rows if decision.action == "cut"]
        assert cut and all("“" not in decision.result.text for decision in cut)
        assert all(block in d.result.content for d in cut for block in d.node.content if block["type"] == "reasoning")
        await ui.press("G", "x")
        assert ui.screen.strategy_draft.policy.fragments == []


async def test_the_exclusions_can_be_written_once_and_undone(demo):
    async with running(demo, CODING) as ui:
        original = [node.message for node in ui.stored(CODING).context]
        await ui.press("4")
        await go_to(ui, "time-context")
        await ui.press("space", "W", "y")
        assert all(node.source != "time-context" for node in ui.stored(CODING).context)
        await ui.press("U", "u", "y")
        assert [node.message for node in ui.stored(CODING).context] == original
