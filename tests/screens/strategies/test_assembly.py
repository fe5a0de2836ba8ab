from textual.events import Key

from dsh_workbench.engines.assembly.applied import applied_to
from tests.screens.driver import running

CODING = "invoice-rounding"


def tail(ui, count):
    return [(item.node.role, item.node.text) for item in ui.screen.preview.messages[-count:]]


async def test_the_request_follows_each_key_of_a_text_and_of_the_trial_input(demo):
    async with running(demo, CODING) as ui:
        await ui.press("3", "G", "a", "1")
        await ui.type("In {{ cwd }}")
        assert tail(ui, 1) == [("user", "In /projects/billing")]
        await ui.sees("In /projects/billing")
        await ui.press("escape", "i")
        await ui.type("Why?")
        assert tail(ui, 2) == [("user", "Why?"), ("user", "In /projects/billing")]
        await ui.press("escape", "K")
        assert tail(ui, 2) == [("user", "In /projects/billing"), ("user", "Why?")]
        await ui.press("u", "u")
        assert tail(ui, 1) == [("user", "Why?")]


async def test_an_error_is_shown_by_its_code_and_stops_applying(demo):
    async with running(demo, CODING) as ui:
        await ui.press("3", "a", "1")
        await ui.type("{{nope}}")
        assert "NATIVE_TEXT_VARIABLE_UNAVAILABLE" in ui.text
        await ui.press("escape", "A")
        assert "no variable “nope”" in ui.notices
        assert applied_to(ui.stored(CODING)) is None


async def test_modules_switch_off_and_a_standard_strategy_is_held_to_its_limits(demo):
    async with running(demo, CODING) as ui:
        await ui.press("3", "j", "space")
        assert "ASSEMBLY_NATIVE_UNSUPPORTED" in ui.text
        await ui.press("m", "j", "space")
        assert "ASSEMBLY_SYSTEM_ONLY" in ui.text
        await ui.press("g", "space")
        assert "ASSEMBLY_EMPTY" in ui.text


async def test_role_and_depth_move_a_text_and_the_cache_point_follows(demo):
    async with running(demo, CODING) as ui:
        await ui.press("3", "m", "G", "a", "1", "x", "escape")
        assert "cache is lost" not in ui.text
        await ui.press("r", "d", "z", "enter")
        assert ui.screen_name == "FormScreen"
        await ui.press("backspace", "5", "enter")
        assert tail(ui, 6)[0] == ("assistant", "x")
        assert ui.screen.preview.cache_lost_at == len(ui.screen.preview.messages) - 6
        assert "cache is lost" in ui.text


async def test_a_native_module_says_where_it_comes_from_and_cannot_be_edited(demo):
    async with running(demo, CODING) as ui:
        await ui.press("3")
        assert "DSH renders it at every step" in ui.screen.pane.text
        await ui.press("e")
        assert "can only be moved or switched off" in ui.notices


async def test_the_wire_json_is_one_key_away(demo):
    async with running(demo, CODING) as ui:
        await ui.press("3", "j", "w")
        assert '"role": "assistant"' in ui.screen.pane.text
        await ui.press("w")
        assert '"tool_use_id"' in ui.screen.pane.text


async def test_a_past_request_is_labelled_and_compared_with_the_preview(demo):
    async with running(demo, CODING) as ui:
        await ui.press("3", "p", "G")
        assert "Turn 1, step 1" in ui.row("▌")
        assert "Reconstructed" in ui.screen.pane.text
        assert "Finance says" in ui.screen.pane.text
        assert "reconcile" not in ui.screen.pane.text
        await ui.press("d")
        assert "+ user  There's a reconcile script" in ui.screen.pane.text


async def test_keys_that_arrive_together_reach_the_dialog_that_the_first_one_opens(demo):
    async with running(demo, CODING) as ui:
        await ui.press("3")
        for character in "a1hi":
            ui.app.post_message(Key(character, character))
        await ui.until(lambda: ui.screen_name == "AssemblyScreen" and "hi" in [r.text for r in ui.screen.rules.rows])
