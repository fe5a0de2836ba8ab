from dsh_workbench.cli.character_report import character_report, report_lines
from dsh_workbench.engines.interlude import store
from dsh_workbench.engines.interlude.clock import DAY, HOUR, MINUTE
from dsh_workbench.engines.interlude.forecast import outlook
from dsh_workbench.engines.interlude.store import load_character
from dsh_workbench.engines.log.reader import read_session
from tests.screens.conftest import NOW
from tests.screens.driver import running

STORY = "lighthouse"


def stored(ui):
    return store.load_character(ui.stored(STORY))


async def go_to(ui, section, offset=0):
    ui.screen.listing.move_to([row.section for row in ui.screen.listing.rows].index(section) + offset)
    await ui.settle()


async def test_the_state_is_in_view_beside_the_exact_block(demo):
    async with running(demo, STORY) as ui:
        await ui.press("5")
        for expected in ("点灯值夜", "▲", "promises only: busy", "+4 / ±", ".35+", "起雾了"):
            assert expected in ui.text
        assert ui.screen.pane.text == stored(ui).block(NOW)


async def test_a_fact_is_added_checked_and_deleted(demo):
    async with running(demo, STORY) as ui:
        await ui.press("5")
        await go_to(ui, "facts")
        await ui.press("a")
        await ui.type("怕猫")
        await ui.press("tab", "tab", "7", "enter")
        assert "Importance, 0 to 1: the most is 1." in ui.text
        await ui.press("backspace", "1", "enter")
        assert "怕猫" in ui.screen.pane.text
        assert ui.screen.listing.current.item.content == "怕猫"
        await ui.press("x", "y")
        assert "怕猫" not in stored(ui).block(NOW)


async def test_moving_the_clock_says_what_would_happen_and_writes_nothing(demo):
    before = demo.home.interlude_file(STORY).read_bytes()
    async with running(demo, STORY) as ui:
        await ui.press("5", "l", "l")
        assert ui.screen.moment - NOW > HOUR
        for expected in ("comes due", "held back", "busy with something else", "wakes it"):
            assert expected in ui.screen.pane.text
        await ui.press("t")
        await ui.type("tomorrowish")
        await ui.press("enter")
        assert "is not a time" in ui.text
        await ui.press("ctrl+u")
        await ui.type("2031-05-04 12:45")
        await ui.press("enter")
        assert "12:30–14:30 午睡" in ui.screen.pane.text
        await ui.press("0")
        assert ui.screen.moment == NOW
    assert demo.home.interlude_file(STORY).read_bytes() == before


async def test_the_story_is_stored_for_this_session_and_reaches_the_assembly(demo):
    async with running(demo, STORY) as ui:
        await ui.press("5", "g", "enter")
        await ui.type("老岑")
        await ui.press("ctrl+s", "3")
        assert "老岑" in ui.screen.preview.messages[0].node.text
        assert ui.screen.preview.messages[-1].node.text.startswith("<幕间>")
        await ui.press("m", "G", "K")
        assert ui.screen.preview.messages[-2].node.text.startswith("<幕间>")


async def test_a_bad_setting_is_refused_by_name(demo):
    async with running(demo, STORY) as ui:
        await ui.press("5", "enter", "tab")
        await ui.type("Mars")
        await ui.press("enter")
        assert "Time zone: not a time zone" in ui.text
        assert stored(ui).config.time_zone == "Asia/Shanghai"


async def test_the_week_takes_a_block_on_several_days_and_refuses_an_overlap(demo):
    async with running(demo, STORY) as ui:
        await ui.press("5", "w", "a")
        await ui.type("钓鱼")
        await ui.press("enter")
        assert "overlaps “侍弄菜地”" in ui.text
        for text in ("4:00", "5:30", "sat-mon"):
            await ui.press("tab")
            await ui.type(text)
        await ui.press("enter")
        weekly = stored(ui).state.preplan.regimes[0].weekly
        assert {day for day, blocks in weekly.items() if blocks[0].label == "钓鱼"} == {"saturday", "sunday", "monday"}
        await ui.press("j", "x", "y")
        assert stored(ui).state.preplan.regimes[0].weekly["monday"][0].label != "钓鱼"


async def test_wake_ups_are_off_until_confirmed(demo):
    async with running(demo, STORY) as ui:
        await ui.press("5", "W", "enter")
        assert not stored(ui).wakes_up
        await ui.press("W", "y")
        await ui.sees("Install the bridge")
        assert stored(ui).wakes_up


async def test_a_session_without_state_offers_to_start_one(demo):
    async with running(demo, "release-notes") as ui:
        await ui.press("5")
        assert "a clock, a memory" in ui.text
        await ui.press("s")
        await ui.sees("Install the bridge")
        assert "does not run this character" in ui.text
        await ui.press("n")
        assert "Asia/Shanghai" in ui.text
        assert "Not written yet" in ui.text


async def test_what_dsh_changes_appears_and_an_unreadable_file_is_left_alone(demo):
    async with running(demo, STORY) as ui:
        await ui.press("5")
        with store.changing(demo, ui.stored(STORY)) as character:
            character.state.continuity = "来了新船。"
        await ui.sees("来了新船。")
        demo.home.interlude_file(STORY).write_text("{half")
        await ui.sees("cannot be read")
        assert str(demo.backup_folder / "interlude") in str(ui.screen.problem)
        await ui.press("s", "enter", "3")
        assert "INTERLUDE_STATE_UNREADABLE" in ui.text
    assert demo.home.interlude_file(STORY).read_text() == "{half"


def listed(ui, section):
    return ["".join(cell.text for cell in row.cells) for row in ui.screen.listing.rows if row.section == section]


async def test_the_list_and_the_command_agree_with_the_forecast(demo):
    async with running(demo, STORY) as ui:
        await ui.press("5", "]")
        pane = ui.screen.pane.text
        assert [row.endswith("delivered") for row in listed(ui, "todos")[1:]] == [True, True]
        assert "6 of 6" in listed(ui, "settings")[0]
        assert "quota is used up" in listed(ui, "agency")[1]
        assert pane.count("may speak") >= 6
        assert "Silent advances: " in pane
        report, _notes = character_report(demo, ui.stored(STORY), "+1d")
        text = "\n".join(report_lines(report))
        assert (text.count("delivered"), "6 of 6" in text, "起雾了" in text) == (2, True, True)
        await go_to(ui, "todos", 1)
        await ui.press("enter", "enter")
        assert {todo.status for todo in stored(ui).state.intents} == {"pending"}


async def test_a_to_do_counts_from_the_moved_clock(demo):
    async with running(demo, STORY) as ui:
        await ui.press("5", "]")
        await go_to(ui, "todos")
        await ui.press("a", "z", "enter")
        assert stored(ui).state.intents[-1].due_at == NOW - NOW % MINUTE + DAY + HOUR
        assert (ui.screen.listing.current.item.summary, ui.screen.listing.current.item.status) == ("z", "pending")


async def test_the_past_leaves_mood_and_agency_as_they_are(demo):
    async with running(demo, STORY) as ui:
        await ui.press("5")
        before = listed(ui, "mood"), listed(ui, "agency")
        await ui.press("[")
        assert (listed(ui, "mood"), listed(ui, "agency")) == before
        assert "not replayed" in ui.screen.pane.text


async def test_written_prose_takes_a_second_escape_to_discard(demo):
    async with running(demo, STORY) as ui:
        await ui.press("5")
        await go_to(ui, "continuity")
        await ui.press("enter", "escape")
        assert ui.screen_name == "InterludeScreen"
        await ui.press("enter", "z", "escape")
        assert "Esc again" in ui.text
        await ui.press("escape")
        assert (ui.screen_name, "z" in stored(ui).state.continuity) == ("InterludeScreen", False)


async def test_a_small_terminal_shows_to_dos_facts_and_a_signed_mood_history(demo):
    async with running(demo, STORY, size=(80, 24)) as ui:
        await ui.press("5")
        for expected in ("问问阿禾", "答应教阿禾", "w week", "z zoom"):
            assert expected in ui.text
        await go_to(ui, "mood")
        above, _zero, below = (passage.text[7] for passage in ui.screen.pane.passages)
        assert (above, below) == (" ", "▔")


async def test_the_week_asks_before_deleting_and_draws_a_night_on_both_days(demo):
    async with running(demo, STORY) as ui:
        await ui.press("5", "w", "j", "x", "enter")
        assert stored(ui).state.preplan.regimes[0].weekly["monday"][0].id == "lamp-off"
        await ui.press("a", "z", "tab", *"11pm", "tab", "2", "enter")
        assert ("┼┄┄┄" in ui.row("Monday")[:22], "━━━━┄" in ui.row("Tuesday")[:23]) == (True, True)


async def test_a_second_week_is_added_edited_on_all_its_days_and_deleted(demo):
    async with running(demo, STORY) as ui:
        await ui.press("5", "w", "n", "z", "tab", *"12-01", "enter")
        assert "not in force today" in ui.text
        await ui.press("j", "enter", "y", "enter")
        labels = [{day[0].label for day in week.weekly.values()} for week in stored(ui).state.preplan.regimes]
        assert labels == [{"熄灯擦镜"}, {"y"}]
        await ui.press("v")
        assert "平日" in ui.text
        await ui.press("v", "X", "y")
        assert [week.id for week in stored(ui).state.preplan.regimes] == ["usual"]


def test_a_forecast_made_hour_by_hour_equals_one_made_at_once(demo):
    character, now, found = load_character(read_session(demo.home.find("lighthouse"))), demo.now(), None
    for hours in range(1, 31):
        found = outlook(character, now, until := now - now % 60_000 + hours * 3_600_000, earlier=found)
    assert found == outlook(character, now, until)
    assert {"due", "advance"} <= {event.kind for event in found.happenings}
