from dsh_workbench.engines.assembly.applied import applied_to
from dsh_workbench.engines.interlude.store import load_character
from dsh_workbench.engines.tavern.attached import attached_to
from dsh_workbench.engines.tavern.library import ResourceLibrary
from tests.engines.tavern.support import CARD_FILE, write_png
from tests.screens.driver import running

CODING = "invoice-rounding"


async def attach_everything(ui):
    await ui.press("3", "t", "space")
    await ui.until(lambda: ui.screen_name == "ChoiceScreen")  # offers the bridge
    await ui.press("escape", *["j", "space"] * 3)


async def test_attaching_applies_a_strategy_and_the_preview_explains_each_entry(demo):
    async with running(demo, CODING) as ui:
        await attach_everything(ui)
        assert len(attached_to(ui.stored(CODING)).resources) == 4
        assert applied_to(ui.stored(CODING)).library_id == "builtin-native-slots"
        await ui.press("escape", *"jjjj")
        assert "no key in the last 2 messages" in ui.row("✗ 补给船")
        await ui.press("i", "船", "escape")
        assert "found “船”" in ui.row("✓ 补给船")


async def test_positions_are_switched_and_moved(demo):
    async with running(demo, CODING) as ui:
        await attach_everything(ui)
        await ui.press("escape", "o")
        while ui.screen.listing.current.place != ("character", "description"):
            await ui.press("j")
        assert "placed by the slot" in ui.text
        at = ui.screen.listing.cursor
        await ui.press("K")
        assert (ui.screen.listing.cursor, "you" in ui.row("› description")) == (at - 1, True)
        await ui.press("a", "space")
        assert (ui.screen.listing.cursor, "off" in ui.row("› description")) == (at, True)
        await ui.press("p")
        assert "a slot › rule order › its own place" in ui.text
        await ui.press("escape")
        assert not any("六十八岁" in item.node.text for item in ui.screen.preview.messages)


async def test_a_card_is_imported_fills_in_the_story_and_is_deleted(demo, tmp_path):
    async with running(demo, CODING) as ui:
        await ui.press("3", "t", "i")
        await ui.paste(str(write_png(tmp_path / "photo.png")))
        await ui.press("enter")
        assert "inside" in ui.text
        await ui.press("ctrl+u")
        await ui.paste(f"'{write_png(tmp_path / 'card.png', chara=CARD_FILE)}'")
        await ui.press("enter")
        assert len(ResourceLibrary(demo).read()[0]) == 5
        await ui.press("c", "y")
        assert ui.screen_name == "InterludeScreen"
        assert load_character(ui.stored(CODING)).config.story.character.profile == "岑伯守着灯塔。"
        await ui.press("3", "t", "x", "y")
        assert len(ResourceLibrary(demo).read()[0]) == 4
